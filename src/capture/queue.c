#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/heap.h"
#include "catalog/pg_am.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/xid8.h"

#include "capture/queue.h"
#include "catalog.h"
#include "compat.h"

enum
{
    ENTRY_WATCH,
    ENTRY_XID,
    ENTRY_KEYS,
    ENTRY_COLUMNS
};

int queue_max_size;

TupleDesc
queue_entry_type(void)
{
    TupleDesc type = CreateTemplateTupleDesc(ENTRY_COLUMNS);

    TupleDescInitEntry(type, ENTRY_WATCH + 1, "watch", INT8OID, -1, 0);
    TupleDescInitEntry(type, ENTRY_XID + 1, "xid", XID8OID, -1, 0);
    TupleDescInitEntry(type, ENTRY_KEYS + 1, "keys", BYTEAOID, -1, 0);
    return type;
}

HeapTuple
queue_form_entry(TupleDesc type, const QueueEntry *entry)
{
    Datum values[ENTRY_COLUMNS] = {Int64GetDatum(entry->watch),
                                   FullTransactionIdGetDatum(entry->xid)};
    bool nulls[ENTRY_COLUMNS] = {[ENTRY_KEYS] = entry->keys == nullptr};

    if (entry->keys)
        values[ENTRY_KEYS] = PointerGetDatum(cstring_to_text_with_len(entry->keys, entry->length));
    return heap_form_tuple(type, values, nulls);
}

QueueEntry
queue_read_entry(TupleDesc type, HeapTuple tuple)
{
    Datum values[ENTRY_COLUMNS];
    bool nulls[ENTRY_COLUMNS];

    heap_deform_tuple(tuple, type, values, nulls);

    QueueEntry entry = {.watch = DatumGetInt64(values[ENTRY_WATCH]),
                        .xid = DatumGetFullTransactionId(values[ENTRY_XID])};

    if (!nulls[ENTRY_KEYS])
    {
        bytea *keys = DatumGetByteaPP(values[ENTRY_KEYS]);

        entry.keys = VARDATA_ANY(keys);
        entry.length = VARSIZE_ANY_EXHDR(keys);
    }
    return entry;
}

static void
restore_key(char **next, int count, Datum *key)
{
    bool is_null;

    for (int i = 0; i < count; i++)
        key[i] = datumRestore(next, &is_null);
}

void
queue_visit_keys(const QueueEntry *entry, int key_count, ChangedKeyVisitor visit, void *context)
{
    Datum key[INDEX_MAX_KEYS];

    for (char *next = entry->keys; next && next < entry->keys + entry->length;)
    {
        restore_key(&next, key_count, key);
        visit(key, context);
    }
}

void
queue_entry_changes(const QueueEntry *entry, const Watch *watch, QueuedChangeVisitor visit,
                    void *context)
{
    QueuedChange change = {.xid = entry->xid};

    for (char *next = entry->keys; next && next < entry->keys + entry->length;)
    {
        memcpy(&change.moved_at, next, sizeof(XLogRecPtr));
        next += sizeof(XLogRecPtr);
        restore_key(&next, watch->key_count, change.key);
        if (change.moved_at != InvalidXLogRecPtr)
            restore_key(&next, watch->key_count, change.new_key);
        visit(&change, context);
    }
}

static char *
queue_name(int32 domain)
{
    return psprintf("queue_%d", domain);
}

static Oid
queue_oid(int32 domain)
{
    return get_relname_relid(queue_name(domain), catalog_namespace());
}

Relation
queue_open(int32 domain, bool wait)
{
    Oid oid = queue_oid(domain);

    if (!OidIsValid(oid))
        return nullptr;
    if (wait)
        LockRelationOid(oid, RowExclusiveLock);
    else if (!ConditionalLockRelationOid(oid, RowExclusiveLock))
        return nullptr;
    return try_table_open(oid, NoLock);
}

void
queue_close(Relation queue)
{
    /* The lock goes now, so that one domain's long run does not keep another from being dropped. */
    table_close(queue, RowExclusiveLock);
    CommandCounterIncrement();
}

void
queue_create(int32 domain)
{
    Relation model = table_open(catalog_table("capture_watch"), AccessShareLock);
    TupleDesc type = queue_entry_type();
    ObjectAddress queue;
    ObjectAddress extension;

    TupleDescAttr(type, ENTRY_KEYS)->attstorage = TYPSTORAGE_PLAIN;

    Oid oid = heap_create_with_catalog(
        queue_name(domain), catalog_namespace(), model->rd_rel->reltablespace, InvalidOid,
        InvalidOid, InvalidOid, model->rd_rel->relowner, HEAP_TABLE_AM_OID, type, NIL,
        RELKIND_RELATION, RELPERSISTENCE_UNLOGGED, false, false, ONCOMMIT_NOOP, (Datum) 0, false,
        false, true, InvalidOid, nullptr);

    /* As a member of the extension it is dropped with it, and left out of dumps. */
    ObjectAddressSet(queue, RelationRelationId, oid);
    ObjectAddressSet(extension, ExtensionRelationId, get_extension_oid(EXTENSION_NAME, false));
    recordDependencyOn(&queue, &extension, DEPENDENCY_EXTENSION);
    table_close(model, NoLock);
    CommandCounterIncrement();
}

void
queue_drop(int32 domain)
{
    ObjectAddress queue;

    ObjectAddressSet(queue, RelationRelationId, queue_oid(domain));
    if (OidIsValid(queue.objectId))
        performDeletion(&queue, DROP_RESTRICT,
                        PERFORM_DELETION_INTERNAL | PERFORM_DELETION_SKIP_EXTENSIONS);
}

void
queue_append(Relation queue, HeapTuple entry)
{
    simple_heap_insert(queue, entry);
}

void
queue_scan(Relation queue, Snapshot snapshot, EntryVisitor visit, void *context)
{
    MemoryContext entry_memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index entry", ALLOCSET_DEFAULT_SIZES);
    HeapTuple tuple;

    snapshot = RegisterSnapshot(snapshot == LATEST ? GetLatestSnapshot() : snapshot);

    TableScanDesc scan = table_beginscan(queue, snapshot, 0, nullptr);

    while ((tuple = heap_getnext(scan, ForwardScanDirection)) != nullptr)
    {
        MemoryContext caller = MemoryContextSwitchTo(entry_memory);
        QueueEntry entry = queue_read_entry(RelationGetDescr(queue), tuple);
        TM_FailureData failure;

        if (visit(&entry, context))
            (void) table_tuple_delete(queue, &tuple->t_self, GetCurrentCommandId(true), snapshot,
                                      InvalidSnapshot, false, &failure, false);
        MemoryContextSwitchTo(caller);
        MemoryContextReset(entry_memory);
    }
    table_endscan(scan);
    UnregisterSnapshot(snapshot);
    MemoryContextDelete(entry_memory);
}

static bool
add_entry_size(const QueueEntry *entry, void *size)
{
    *(int64 *) size += MAXALIGN(SizeofHeapTupleHeader) + sizeof(QueueEntry) + entry->length;
    return false;
}

int64
queue_size(Relation queue)
{
    int64 size = (int64) RelationGetNumberOfBlocks(queue) * BLCKSZ;

    if (size > queue_limit() / 8)
    {
        size = 0;
        queue_scan(queue, LATEST, add_entry_size, &size);
    }
    return size;
}

static bool
is_of_watch(const QueueEntry *entry, void *watch)
{
    return entry->watch == *(int64 *) watch;
}

void
queue_collapse(Relation queue, int64 watch)
{
    QueueEntry marker = {.watch = watch, .xid = InvalidFullTransactionId};

    CommandCounterIncrement();
    queue_scan(queue, LATEST, is_of_watch, &watch);
    queue_append(queue, queue_form_entry(RelationGetDescr(queue), &marker));
}
