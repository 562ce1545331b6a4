/*
 * The callbacks run under a historic snapshot, so they write no table and call no code of a user's:
 * keys are copied as they are stored, not turned into text.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "replication/logical.h"
#include "storage/lmgr.h"
#include "utils/datum.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "capture/plugin.h"
#include "capture/queue.h"
#include "compat.h"

/* The entry being filled for one watch. */
typedef struct Batch
{
    Watch *watch;
    StringInfoData keys;
    bool is_open;      /* the current transaction has changed a watched row */
    bool needs_rescan; /* ... in a way that keys cannot tell */
    int64 bytes;       /* in all its entries */
} Batch;

typedef struct Listener
{
    Batch *batch;
    const AttrNumber *key_columns;
} Listener;

typedef struct WatchedTable
{
    Oid relation;
    List *listeners;
} WatchedTable;

struct Collector
{
    HTAB *tables;
    List *batches;
    List *open_batches;
    TupleDesc entry_type;
    Tuplestorestate *entries;
    FullTransactionId next_xid;
    MemoryContext memory;
    MemoryContext change_memory;
};

PGDLLEXPORT void _PG_output_plugin_init(OutputPluginCallbacks *callbacks);

static void
listen_to_leaves(Collector *collector, Batch *batch)
{
    const Watch *watch = batch->watch;

    for (int leaf = 0; leaf < watch->leaf_count; leaf++)
    {
        Listener *listener = palloc(sizeof(Listener));
        bool found;
        WatchedTable *table =
            hash_search(collector->tables, &watch->leaves[leaf], HASH_ENTER, &found);

        listener->batch = batch;
        listener->key_columns = &watch->key_columns[leaf * watch->key_count];
        table->listeners = lappend(found ? table->listeners : NIL, listener);
    }
}

Collector *
collector_create(List *watches)
{
    Collector *collector = palloc0(sizeof(Collector));
    HASHCTL options = {
        .keysize = sizeof(Oid), .entrysize = sizeof(WatchedTable), .hcxt = CurrentMemoryContext};

    collector->memory = CurrentMemoryContext;
    collector->change_memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index change", ALLOCSET_DEFAULT_SIZES);
    collector->tables =
        hash_create("sync_index tables", 16, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    collector->entry_type = queue_entry_type();
    collector->entries = tuplestore_begin_heap(false, false, Max(maintenance_work_mem / 8, 64));
    collector->next_xid = ReadNextFullTransactionId();
    foreach_ptr (Watch, watch, watches)
    {
        Batch *batch = palloc0(sizeof(Batch));

        batch->watch = watch;
        initStringInfo(&batch->keys);
        collector->batches = lappend(collector->batches, batch);
        listen_to_leaves(collector, batch);
    }
    return collector;
}

Tuplestorestate *
collector_entries(Collector *collector)
{
    return collector->entries;
}

static bool
has_overflowed(const Batch *batch)
{
    return batch->bytes > queue_limit();
}

List *
collector_overflowed(const Collector *collector)
{
    List *watches = NIL;

    foreach_ptr (Batch, batch, collector->batches)
        if (has_overflowed(batch))
            watches = lappend(watches, batch->watch);
    return watches;
}

static void
emit_entry(Collector *collector, Batch *batch, TransactionId xid)
{
    QueueEntry entry = {
        .watch = batch->watch->id,
        .xid = xid_widen(xid, collector->next_xid),
        .keys = batch->needs_rescan ? nullptr : batch->keys.data,
        .length = batch->needs_rescan ? 0 : batch->keys.len,
    };
    HeapTuple tuple = queue_form_entry(collector->entry_type, &entry);

    tuplestore_puttuple(collector->entries, tuple);
    batch->bytes += tuple->t_len;
    resetStringInfo(&batch->keys);
}

/* Returns whether the batch still wants this transaction's keys. */
static bool
open_batch(Collector *collector, Batch *batch, const ReorderBufferTXN *transaction)
{
    if (transaction->final_lsn < batch->watch->decoded_to || has_overflowed(batch))
        return false;
    if (!batch->is_open)
    {
        MemoryContext caller = MemoryContextSwitchTo(collector->memory);

        collector->open_batches = lappend(collector->open_batches, batch);
        batch->is_open = true;
        MemoryContextSwitchTo(caller);
    }
    return !batch->needs_rescan;
}

/*
 * Whether the change's keys can be read. A table that this backend has open, or has altered, keeps
 * today's row type during decoding, which may not be the one that the WAL was written with.
 */
static bool
keys_are_readable(Relation relation, const Listener *listener, const ReorderBufferChange *change)
{
    const Watch *watch = listener->batch->watch;
    TupleDesc columns = RelationGetDescr(relation);

    if (relation->rd_refcnt > 1 || CheckRelationLockedByMe(relation, AccessExclusiveLock, false))
        return false;
    for (int i = 0; i < watch->key_count; i++)
        if (listener->key_columns[i] > columns->natts ||
            TupleDescAttr(columns, listener->key_columns[i] - 1)->atttypid != watch->key_types[i])
            return false;
    return change->action == REORDER_BUFFER_CHANGE_INSERT ||
           watch_identity_covers(relation, listener->key_columns, watch->key_count);
}

typedef enum KeyState
{
    KEY_READ,
    KEY_NULL, /* such a row is not a document, or is an error that a rescan will report */
    KEY_UNKNOWN
} KeyState;

/* An unchanged TOASTed value is a pointer that must not be followed; the old tuple has it. */
static KeyState
read_key(const Listener *listener, TupleDesc columns, HeapTuple tuple, HeapTuple old_tuple,
         StringInfo key)
{
    for (int i = 0; i < listener->batch->watch->key_count; i++)
    {
        Form_pg_attribute column = TupleDescAttr(columns, listener->key_columns[i] - 1);
        bool is_null;
        Datum value = heap_getattr(tuple, column->attnum, columns, &is_null);

        if (is_null)
            return KEY_NULL;
        if (column->attlen == -1)
        {
            if (VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value)) && old_tuple)
                value = heap_getattr(old_tuple, column->attnum, columns, &is_null);
            if (is_null || VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value)))
                return KEY_UNKNOWN;
            value = PointerGetDatum(PG_DETOAST_DATUM(value));
        }

        Size size = datumEstimateSpace(value, false, column->attbyval, column->attlen);

        if (key->len + size > MAX_ENTRY_KEY_BYTES)
            return KEY_UNKNOWN;
        enlargeStringInfo(key, (int) size);

        char *end = key->data + key->len;

        datumSerialize(value, false, column->attbyval, column->attlen, &end);
        key->len += (int) size;
    }
    return KEY_READ;
}

/* `new_key` is NULL unless the change is a move. */
static void
append_key(Collector *collector, Batch *batch, const ReorderBufferChange *change,
           const StringInfoData *key, const StringInfoData *new_key, TransactionId xid)
{
    XLogRecPtr moved_at = new_key ? change->lsn : InvalidXLogRecPtr;
    int prefix = batch->watch->wants_moves ? sizeof(moved_at) : 0;
    int length = prefix + key->len + (new_key ? new_key->len : 0);

    batch->needs_rescan |= length > MAX_ENTRY_KEY_BYTES;
    if (batch->needs_rescan)
        return;
    if (batch->keys.len + length > MAX_ENTRY_KEY_BYTES)
        emit_entry(collector, batch, xid);
    appendBinaryStringInfo(&batch->keys, (char *) &moved_at, prefix);
    appendBinaryStringInfo(&batch->keys, key->data, key->len);
    if (new_key)
        appendBinaryStringInfo(&batch->keys, new_key->data, new_key->len);
}

/* Returns whether there is a key to queue. */
static bool
take_key(const Listener *listener, TupleDesc columns, HeapTuple tuple, HeapTuple old_tuple,
         StringInfo key)
{
    if (tuple == nullptr)
        return false;
    initStringInfo(key);

    KeyState state = read_key(listener, columns, tuple, old_tuple, key);

    if (state == KEY_UNKNOWN || (state == KEY_NULL && tuple != old_tuple))
        listener->batch->needs_rescan = true;
    return state == KEY_READ;
}

static void
collect_keys(Collector *collector, const Listener *listener, TupleDesc columns,
             const ReorderBufferChange *change, TransactionId xid)
{
    Batch *batch = listener->batch;
    HeapTuple old_tuple = DECODED_TUPLE(change->data.tp.oldtuple);
    HeapTuple new_tuple = DECODED_TUPLE(change->data.tp.newtuple);
    StringInfoData old_key;
    StringInfoData new_key;
    bool has_old = take_key(listener, columns, old_tuple, old_tuple, &old_key);
    bool has_new = take_key(listener, columns, new_tuple, old_tuple, &new_key);

    if (has_old && has_new && old_key.len == new_key.len &&
        memcmp(old_key.data, new_key.data, old_key.len) == 0)
        has_old = false;

    bool is_move = has_old && has_new && batch->watch->wants_moves;

    if (has_old)
        append_key(collector, batch, change, &old_key, is_move ? &new_key : nullptr, xid);
    if (has_new && !is_move)
        append_key(collector, batch, change, &new_key, nullptr, xid);
}

static List *
listeners_of(const Collector *collector, Relation relation)
{
    Oid oid = RelationGetRelid(relation);

    /* A client that reads the slot by hand has no collector, and gets nothing. */
    WatchedTable *table =
        collector ? hash_search(collector->tables, &oid, HASH_FIND, nullptr) : nullptr;

    return table ? table->listeners : NIL;
}

static void
on_change(LogicalDecodingContext *context, ReorderBufferTXN *transaction, Relation relation,
          ReorderBufferChange *change)
{
    Collector *collector = context->output_plugin_private;
    List *listeners = listeners_of(collector, relation);

    if (listeners == NIL)
        return;

    MemoryContext caller = MemoryContextSwitchTo(collector->change_memory);
    bool has_tuple = change->data.tp.oldtuple || change->data.tp.newtuple;

    foreach_ptr (Listener, listener, listeners)
    {
        if (!open_batch(collector, listener->batch, transaction))
            continue;
        if (has_tuple && keys_are_readable(relation, listener, change))
            collect_keys(collector, listener, RelationGetDescr(relation), change, transaction->xid);
        else
            listener->batch->needs_rescan = true;
    }
    MemoryContextSwitchTo(caller);
    MemoryContextReset(collector->change_memory);
}

static void
on_truncate(LogicalDecodingContext *context, ReorderBufferTXN *transaction, int relation_count,
            Relation relations[], ReorderBufferChange *change)
{
    Collector *collector = context->output_plugin_private;

    for (int i = 0; i < relation_count; i++)
        foreach_ptr (Listener, listener, listeners_of(collector, relations[i]))
            if (open_batch(collector, listener->batch, transaction))
                listener->batch->needs_rescan = true;
}

static void
on_begin(LogicalDecodingContext *context, ReorderBufferTXN *transaction)
{
    /* The server requires this callback; a batch opens with its first change. */
}

static void
on_commit(LogicalDecodingContext *context, ReorderBufferTXN *transaction, XLogRecPtr commit_lsn)
{
    Collector *collector = context->output_plugin_private;

    if (collector == nullptr)
        return;

    MemoryContext caller = MemoryContextSwitchTo(collector->change_memory);

    foreach_ptr (Batch, batch, collector->open_batches)
    {
        emit_entry(collector, batch, transaction->xid);
        batch->is_open = batch->needs_rescan = false;
    }
    list_free(collector->open_batches);
    collector->open_batches = NIL;
    MemoryContextSwitchTo(caller);
    MemoryContextReset(collector->change_memory);
}

static void
on_startup(LogicalDecodingContext *context, OutputPluginOptions *options, bool is_new_slot)
{
    options->output_type = OUTPUT_PLUGIN_TEXTUAL_OUTPUT;
}

void
_PG_output_plugin_init(OutputPluginCallbacks *callbacks)
{
    callbacks->startup_cb = on_startup;
    callbacks->begin_cb = on_begin;
    callbacks->change_cb = on_change;
    callbacks->truncate_cb = on_truncate;
    callbacks->commit_cb = on_commit;
}
