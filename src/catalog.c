#include "postgres.h"

#include "access/genam.h"
#include "access/heaptoast.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_extension.h"
#include "commands/sequence.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog.h"
#include "compat.h"

bool
catalog_exists(void)
{
    return OidIsValid(
        get_relname_relid("domain_definition", get_namespace_oid(EXTENSION_NAME, true)));
}

Oid
catalog_namespace(void)
{
    return get_namespace_oid(EXTENSION_NAME, false);
}

Oid
catalog_table(const char *name)
{
    Oid table = get_relname_relid(name, catalog_namespace());

    if (!OidIsValid(table))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation \"%s.%s\" does not exist", EXTENSION_NAME, name),
                errhint("The extension's own tables must not be renamed or moved."));
    return table;
}

Relation
catalog_open(KnownTable *known, LOCKMODE lock)
{
    Relation table = OidIsValid(known->relation) ? try_table_open(known->relation, lock) : nullptr;

    if (table && RelationGetNamespace(table) == known->namespace &&
        strcmp(RelationGetRelationName(table), known->name) == 0)
        return table;
    if (table)
        table_close(table, lock);
    table = table_open(catalog_table(known->name), lock);
    known->relation = RelationGetRelid(table);
    known->namespace = RelationGetNamespace(table);
    return table;
}

static List *
read_rows(const char *name, const int32 *keys, int key_count, Snapshot snapshot)
{
    Relation table = table_open(catalog_table(name), AccessShareLock);
    TupleDesc columns = RelationGetDescr(table);
    const Row *model = row_of_type(columns);
    ScanKeyData conditions[2];
    List *rows = NIL;
    HeapTuple tuple;

    for (int i = 0; i < key_count; i++)
        ScanKeyInit(&conditions[i], i + 1, BTEqualStrategyNumber, F_INT4EQ, Int32GetDatum(keys[i]));
    snapshot = RegisterSnapshot(snapshot == LATEST ? GetLatestSnapshot() : snapshot);
    list_free(RelationGetIndexList(table)); /* fills in rd_pkindex */

    SysScanDesc scan =
        systable_beginscan(table, table->rd_pkindex, true, snapshot, key_count, conditions);

    while ((tuple = systable_getnext(scan)) != nullptr)
    {
        Row *row = row_like(model);

        row->table = RelationGetRelid(table);
        row->tid = tuple->t_self;
        tuple = HeapTupleHasExternal(tuple) ? toast_flatten_tuple(tuple, columns)
                                            : heap_copytuple(tuple);
        heap_deform_tuple(tuple, columns, row->values, row->nulls);
        rows = lappend(rows, row);
    }
    systable_endscan(scan);
    UnregisterSnapshot(snapshot);
    /* The lock stays, so that VACUUM FULL cannot move the rows from under their tuple ids. */
    table_close(table, NoLock);
    return rows;
}

List *
catalog_read_all(const char *table, Snapshot snapshot)
{
    return read_rows(table, nullptr, 0, snapshot);
}

List *
catalog_read(const char *table, int32 key, Snapshot snapshot)
{
    return read_rows(table, &key, 1, snapshot);
}

List *
catalog_read_within(const char *table, int32 key, int32 second_key, Snapshot snapshot)
{
    return read_rows(table, (int32[]){key, second_key}, 2, snapshot);
}

Row *
catalog_first(const char *table, int32 key, Snapshot snapshot)
{
    List *rows = catalog_read(table, key, snapshot);

    return rows ? linitial(rows) : nullptr;
}

Row *
catalog_find(const char *table, int32 key, int32 second_key, Snapshot snapshot)
{
    List *rows = catalog_read_within(table, key, second_key, snapshot);

    return rows ? linitial(rows) : nullptr;
}

Row *
catalog_new_row(const char *name)
{
    Relation table = table_open(catalog_table(name), AccessShareLock);
    Row *row = row_of_type(RelationGetDescr(table));

    row->table = RelationGetRelid(table);
    table_close(table, NoLock);
    return row;
}

void
catalog_store(Row *row)
{
    Relation table = table_open(row->table, RowExclusiveLock);
    HeapTuple tuple = heap_form_tuple(RelationGetDescr(table), row->values, row->nulls);

    if (ItemPointerIsValid(&row->tid))
        CatalogTupleUpdate(table, &row->tid, tuple);
    else
        CatalogTupleInsert(table, tuple);
    row->tid = tuple->t_self;
    table_close(table, NoLock);
    CommandCounterIncrement();
}

void
catalog_delete(const Row *row)
{
    Relation table = table_open(row->table, RowExclusiveLock);
    ItemPointerData tid = row->tid;

    CatalogTupleDelete(table, &tid);
    table_close(table, NoLock);
    CommandCounterIncrement();
}

void
catalog_delete_all(const char *table, int32 key)
{
    foreach_ptr (Row, row, catalog_read(table, key, LATEST))
        catalog_delete(row);
}

int64
catalog_next_value(const char *sequence)
{
    return nextval_internal(catalog_table(sequence), false);
}

int64
catalog_random_id(void)
{
    int64 id;

    if (!pg_strong_random(&id, sizeof(id)))
        elog(ERROR, "could not generate a random identifier");
    return id | 1;
}

static LOCKTAG
lock_tag(LockKind kind, int32 id)
{
    LOCKTAG tag;

    /* The server locks extensions only as whole objects, with a sub-identifier of 0. */
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, ExtensionRelationId, id, 0x5100 + kind);
    return tag;
}

bool
catalog_lock(LockKind kind, int32 id, bool wait)
{
    LOCKTAG tag = lock_tag(kind, id);

    if (LockAcquire(&tag, ExclusiveLock, false, !wait) == LOCKACQUIRE_NOT_AVAIL)
        return false;
    AcceptInvalidationMessages();
    return true;
}

void
catalog_unlock(LockKind kind, int32 id)
{
    LOCKTAG tag = lock_tag(kind, id);

    LockRelease(&tag, ExclusiveLock, false);
}
