#include "postgres.h"

#include <xxhash.h>

#include "access/genam.h"
#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/indexing.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/buf_internals.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog.h"
#include "cpu.h"
#include "index/store.h"
#include "sighting.h"

enum
{
    COLUMN_INDEX = 1,
    COLUMN_NUMBER,
    COLUMN_SEGMENT,
    COLUMN_CHECKSUM,
    COLUMN_DATA,
    COLUMN_COUNT = COLUMN_DATA
};

typedef struct ChunkRow
{
    int32 index;
    int32 number;
    uint64 segment;
    uint64 checksum;
    char data[FLEXIBLE_ARRAY_MEMBER]; /* a bytea */
} ChunkRow;

static_assert(MAXALIGN(SizeofHeapTupleHeader) + offsetof(ChunkRow, data) + VARHDRSZ + CHUNK_BYTES <=
                  MaxHeapTupleSize,
              "a chunk must fit in a page");

/* PostgreSQL tracks a backend's pins in a hash table once it has more than eight. */
constexpr int FEW_PINS = 4;

/* Enough for 8 GB of segments. Only the part that is used takes memory. */
constexpr int SIGHTINGS = 1024 * 1024;
constexpr int FIRST_SIGHTINGS = 256;

/* Where this backend last saw each chunk, and found its checksum right. */
static Sighting sightings[SIGHTINGS];

/* A short connection keeps to the table's start: each page of it that is touched costs a fault. */
static uint32 sighting_mask = FIRST_SIGHTINGS - 1;

static Store *
open_with_lock(int32 index, Snapshot snapshot, LOCKMODE lock)
{
    static KnownTable chunks = {"chunks"};
    Store *store = palloc0(sizeof(Store));

    store->index = index;
    store->snapshot = snapshot;
    store->context = CurrentMemoryContext;
    store->owner = CurrentResourceOwner;
    store->table = catalog_open(&chunks, lock);
    initStringInfo(&store->scratch);
    store_expect_one_pass(store, false);
    return store;
}

Store *
store_open(int32 index, Snapshot snapshot)
{
    return open_with_lock(index, snapshot, AccessShareLock);
}

Store *
store_open_for_writing(int32 index)
{
    Store *store = open_with_lock(index, SnapshotSelf, RowExclusiveLock);

    store->primary_key = index_open(catalog_table("chunks_pkey"), RowExclusiveLock);
    store->primary_key_info = BuildIndexInfo(store->primary_key);
    return store;
}

/* A writer is called from within portals, whose resources end before the store's. */
static ResourceOwner
switch_owner(ResourceOwner owner)
{
    ResourceOwner previous = CurrentResourceOwner;

    CurrentResourceOwner = owner;
    return previous;
}

static void
unpin(Store *store, Pin *pin)
{
    if (!BufferIsValid(pin->buffer))
        return;

    ResourceOwner previous = switch_owner(store->owner);

    ReleaseBuffer(pin->buffer);
    *pin = (Pin){};
    switch_owner(previous);
}

static void
unpin_all(Store *store)
{
    for (; store->used_pins != 0; store->used_pins &= store->used_pins - 1)
        unpin(store, &store->pins[pg_rightmost_one_pos64(store->used_pins)]);
}

void
store_expect_one_pass(Store *store, bool is_one_pass)
{
    uint32 pins = is_one_pass ? FEW_PINS : MAX_PINS;

    /* All backends together leave half of the buffers unpinned. */
    while (pins > 1 && pins * MaxBackends > (uint32) NBuffers / 2)
        pins /= 2;
    unpin_all(store);
    store->pin_mask = pins - 1;
}

void
store_close(Store *store)
{
    ResourceOwner previous = switch_owner(store->owner);

    unpin_all(store);
    if (store->primary_key)
        index_close(store->primary_key, NoLock);
    table_close(store->table, NoLock);
    switch_owner(previous);
}

/* Scans by the first `key_count` columns of the primary key. */
static SysScanDesc
begin_scan(Store *store, int key_count, uint64 segment, int32 number)
{
    ScanKeyData keys[3];

    ScanKeyInit(&keys[0], COLUMN_INDEX, BTEqualStrategyNumber, F_INT4EQ,
                Int32GetDatum(store->index));
    ScanKeyInit(&keys[1], COLUMN_SEGMENT, BTEqualStrategyNumber, F_INT8EQ, UInt64GetDatum(segment));
    ScanKeyInit(&keys[2], COLUMN_NUMBER, BTEqualStrategyNumber, F_INT4EQ, Int32GetDatum(number));
    return systable_beginscan(store->table, catalog_table("chunks_pkey"), true, store->snapshot,
                              key_count, keys);
}

static uint64
checksum_of(uint64 segment, int32 number, const void *data, Size length)
{
    return XXH3_64bits(data, length) ^ (segment + (uint64) (int64) number);
}

/* Returns NULL unless the tuple has the table's shape, with its data in line. */
static const ChunkRow *
row_of(HeapTuple tuple)
{
    Size data_offset = tuple->t_data->t_hoff + offsetof(ChunkRow, data);

    if (HeapTupleHasNulls(tuple) || tuple->t_len <= data_offset)
        return nullptr;

    const ChunkRow *row = (const ChunkRow *) GETSTRUCT(tuple);

    if (VARATT_IS_EXTERNAL(row->data) || VARATT_IS_COMPRESSED(row->data) ||
        VARSIZE_ANY(row->data) > tuple->t_len - data_offset ||
        VARSIZE_ANY_EXHDR(row->data) > CHUNK_BYTES)
        return nullptr;
    return row;
}

static bool
row_is_sound(const ChunkRow *row)
{
    return row && row->checksum == checksum_of(row->segment, row->number, VARDATA_ANY(row->data),
                                               VARSIZE_ANY_EXHDR(row->data));
}

static Pin
pin_of(const ChunkRow *row, Buffer buffer)
{
    return (Pin){row->segment, row->number, VARSIZE_ANY_EXHDR(row->data),
                 (const uint8 *) VARDATA_ANY(row->data), buffer};
}

static bool
pin_as_sighted(Store *store, Sighting *sighting, uint64 segment, int32 number, Pin *pin)
{
    HeapTupleData tuple;

    if (!sighting_pin(sighting, store->table, store->snapshot, &tuple))
        return false;

    const ChunkRow *row = row_of(&tuple);

    if (!row || row->index != store->index || row->segment != segment || row->number != number)
    {
        ReleaseBuffer(sighting->buffer);
        return false;
    }
    *pin = pin_of(row, sighting->buffer);
    return true;
}

static bool
pin_by_key(Store *store, Sighting *sighting, uint64 segment, int32 number, Pin *pin)
{
    static uint32 look_ups;
    SysScanDesc scan = begin_scan(store, 3, segment, number);
    HeapTuple tuple = systable_getnext(scan);

    if (++look_ups == FIRST_SIGHTINGS)
        sighting_mask = SIGHTINGS - 1;
    if (tuple)
    {
        const ChunkRow *row = row_of(tuple);
        Buffer buffer = ((BufferHeapTupleTableSlot *) scan->slot)->buffer;

        if (!row_is_sound(row))
            store_report_damage(store, segment, "a chunk fails its checksum");
        IncrBufferRefCount(buffer);
        *pin = pin_of(row, buffer);
        *sighting = sighting_of(tuple, buffer);
    }
    systable_endscan(scan);
    return tuple != nullptr;
}

static inline Sighting *
sighting_for(const Store *store, uint64 segment, uint64 number)
{
    return &sightings[(segment + store->index + number) & sighting_mask];
}

void
store_prefetch(Store *store, uint64 segment, uint64 offset, uint32 length)
{
    uint64 number = offset / CHUNK_BYTES;
    const Pin *pin = store_slot(store, segment, number);
    const uint8 *data = pin->data;

    if (!pin_holds(pin, segment, number))
    {
        Buffer buffer = sighting_for(store, segment, number)->buffer;

        if (!BufferIsValid(buffer))
            return;

        const uint8 *page = (const uint8 *) BufferGetPage(buffer);

        PREFETCH(GetBufferDescriptor(buffer - 1));
        PREFETCH(page);
        PREFETCH(page + PREFETCH_BYTES);

        /* A whole chunk ends where its page does. Any other is small, or its segment's last. */
        data = page + BLCKSZ - CHUNK_BYTES;
    }

    uint32 start = offset % CHUNK_BYTES;

    for (uint32 at = start; at < Min(start + length + PREFETCH_BYTES, CHUNK_BYTES);
         at += PREFETCH_BYTES)
        PREFETCH(data + at);
}

const Pin *
store_pin(Store *store, uint64 segment, int32 number)
{
    Pin *pin = store_slot(store, segment, number);
    Sighting *sighting = sighting_for(store, segment, number);

    if (BufferIsValid(pin->buffer) && pin_holds(pin, segment, number))
        return pin;
    unpin(store, pin);

    ResourceOwner previous = switch_owner(store->owner);
    bool found = pin_as_sighted(store, sighting, segment, number, pin) ||
                 pin_by_key(store, sighting, segment, number, pin);

    switch_owner(previous);
    store->used_pins |= UINT64CONST(1) << (pin - store->pins);
    return found ? pin : nullptr;
}

const char *
store_examine(Store *store, uint64 segment, int32 number, StringInfo data)
{
    SysScanDesc scan = begin_scan(store, 3, segment, number);
    HeapTuple tuple = systable_getnext(scan);
    const ChunkRow *row = tuple ? row_of(tuple) : nullptr;
    const char *problem = nullptr;

    resetStringInfo(data);
    if (row_is_sound(row))
        append_bytes(data, VARDATA_ANY(row->data), VARSIZE_ANY_EXHDR(row->data));
    else
        problem = tuple ? "a chunk fails its checksum" : "a chunk is missing";
    systable_endscan(scan);
    return problem;
}

bool
store_is_empty(Store *store)
{
    SysScanDesc scan = begin_scan(store, 1, 0, 0);
    bool is_empty = systable_getnext(scan) == nullptr;

    systable_endscan(scan);
    return is_empty;
}

static HeapTuple
form_row(Store *store, uint64 segment, int32 number, const void *data, int length)
{
    PGAlignedBlock value;
    Datum values[COLUMN_COUNT] = {
        Int32GetDatum(store->index), Int32GetDatum(number), UInt64GetDatum(segment),
        UInt64GetDatum(checksum_of(segment, number, data, length)), PointerGetDatum(value.data)};
    bool nulls[COLUMN_COUNT] = {false};

    Assert(length <= CHUNK_BYTES);
    SET_VARSIZE(value.data, VARHDRSZ + length);
    memcpy(VARDATA(value.data), data, length);
    return heap_form_tuple(RelationGetDescr(store->table), values, nulls);
}

void
store_insert(Store *store, uint64 segment, int32 number, const void *data, int length)
{
    if (store->send)
    {
        store->send(segment, number, data, length);
        return;
    }

    HeapTuple tuple = form_row(store, segment, number, data, length);
    Datum key[] = {Int32GetDatum(store->index), UInt64GetDatum(segment), Int32GetDatum(number)};
    bool nulls[lengthof(key)] = {false};

    CHECK_FOR_INTERRUPTS();

    /* Logical decoding, ours included, would otherwise have to reassemble every segment. */
    heap_insert(store->table, tuple, GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL, nullptr);
    index_insert(store->primary_key, key, nulls, &tuple->t_self, store->table, UNIQUE_CHECK_YES,
                 false, store->primary_key_info);
    heap_freetuple(tuple);
}

void
store_replace(Store *store, uint64 segment, int32 number, const void *data, int length)
{
    SysScanDesc scan = begin_scan(store, 3, segment, number);
    HeapTuple old = systable_getnext(scan);

    if (old)
    {
        HeapTuple tuple = form_row(store, segment, number, data, length);

        CatalogTupleUpdate(store->table, &old->t_self, tuple);
        heap_freetuple(tuple);
    }
    else
        store_insert(store, segment, number, data, length);
    systable_endscan(scan);
    unpin(store, store_slot(store, segment, number));
}

static void
remove_rows(Store *store, int key_count, uint64 segment)
{
    /* A command cannot delete the rows that it has written itself. */
    CommandCounterIncrement();

    SysScanDesc scan = begin_scan(store, key_count, segment, 0);

    for (HeapTuple tuple; (tuple = systable_getnext(scan)) != nullptr;)
    {
        CHECK_FOR_INTERRUPTS();
        simple_heap_delete(store->table, &tuple->t_self);
    }
    systable_endscan(scan);
}

void
store_remove_segment(Store *store, uint64 segment)
{
    remove_rows(store, 2, segment);
}

void
store_remove_all(Store *store)
{
    remove_rows(store, 1, 0);
}

uint64
store_random_id(void)
{
    uint64 id;

    if (!pg_strong_random(&id, sizeof(id)))
        ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR),
                errmsg("could not generate a random segment id"));
    return Max(id >> 1, 1);
}

void
store_report_damage(const Store *store, uint64 segment, const char *problem)
{
    ereport(
        ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("the search index is damaged"),
        errdetail("In segment " UINT64_FORMAT " of index %d, %s.", segment, store->index, problem),
        errhint("Run sync_index.build() on the domain to make its index again."));
}
