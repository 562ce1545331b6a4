#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog.h"
#include "exchange/ledger.h"

constexpr int MAX_SCAN_KEYS = 3;

struct Ledger
{
    int32 domain;
    Relation table;
    CatalogIndexState indexes;
    const Row *model;
    Snapshot snapshot;
    ScanKeyData (*equalities)[MAX_SCAN_KEYS]; /* for each index; ready but for their values */
};

struct LedgerStream
{
    Ledger *ledger;
    SysScanDesc scan;
};

static void
make_scan_key(ScanKey key, Relation index, int column, StrategyNumber strategy)
{
    Oid type = index->rd_opcintype[column];
    Oid comparison = get_opfamily_member(index->rd_opfamily[column], type, type, strategy);

    ScanKeyInit(key, index->rd_index->indkey.values[column], strategy, get_opcode(comparison), 0);
    key->sk_collation = index->rd_indcollation[column];
}

Ledger *
ledger_open(const char *table, int32 domain)
{
    Ledger *ledger = palloc(sizeof(Ledger));

    ledger->domain = domain;
    ledger->table = table_open(catalog_table(table), RowExclusiveLock);
    ledger->indexes = CatalogOpenIndexes(ledger->table);
    ledger->model = row_of_type(RelationGetDescr(ledger->table));
    ledger->snapshot = SnapshotSelf;
    ledger->equalities = palloc0(ledger->indexes->ri_NumIndices * sizeof(*ledger->equalities));
    for (int i = 0; i < ledger->indexes->ri_NumIndices; i++)
    {
        Relation index = ledger->indexes->ri_IndexRelationDescs[i];

        for (int column = 0; column < Min(index->rd_index->indnkeyatts, MAX_SCAN_KEYS); column++)
            make_scan_key(&ledger->equalities[i][column], index, column, BTEqualStrategyNumber);
    }
    return ledger;
}

void
ledger_close(Ledger *ledger)
{
    CatalogCloseIndexes(ledger->indexes);
    table_close(ledger->table, NoLock);
    CommandCounterIncrement();
}

static SysScanDesc
begin_scan(const Ledger *ledger, const LedgerRange *range)
{
    for (int i = 0; i < ledger->indexes->ri_NumIndices; i++)
    {
        Relation index = ledger->indexes->ri_IndexRelationDescs[i];
        ScanKeyData keys[MAX_SCAN_KEYS];

        if (range->index ? strcmp(range->index, RelationGetRelationName(index)) != 0
                         : !index->rd_index->indisprimary)
            continue;
        memcpy(keys, ledger->equalities[i], sizeof(keys));
        if (range->is_after)
            make_scan_key(&keys[range->count], index, range->count, BTGreaterStrategyNumber);
        keys[0].sk_argument = Int32GetDatum(ledger->domain);
        for (int column = 0; column < range->count; column++)
            keys[column + 1].sk_argument = range->values[column];
        return systable_beginscan_ordered(ledger->table, index, ledger->snapshot, range->count + 1,
                                          keys);
    }
    elog(ERROR, "an index of %s is missing", RelationGetRelationName(ledger->table));
}

static HeapTuple
next_tuple(SysScanDesc scan)
{
    CHECK_FOR_INTERRUPTS();
    return systable_getnext_ordered(scan, ForwardScanDirection);
}

static Row *
row_of_tuple(const Ledger *ledger, HeapTuple tuple)
{
    Row *row = row_like(ledger->model);

    row->tid = tuple->t_self;
    heap_deform_tuple(tuple, RelationGetDescr(ledger->table), row->values, row->nulls);
    return row;
}

static List *
read_rows(Ledger *ledger, const LedgerRange *range, int limit)
{
    SysScanDesc scan = begin_scan(ledger, range);
    List *rows = NIL;
    HeapTuple tuple;

    while (list_length(rows) < limit && (tuple = next_tuple(scan)) != nullptr)
        rows = lappend(rows, row_of_tuple(ledger, heap_copytuple(tuple)));
    systable_endscan_ordered(scan);
    return rows;
}

List *
ledger_read(Ledger *ledger, LedgerRange range)
{
    return read_rows(ledger, &range, INT_MAX);
}

Row *
ledger_first(Ledger *ledger, LedgerRange range)
{
    const List *rows = read_rows(ledger, &range, 1);

    return rows ? linitial(rows) : nullptr;
}

void
ledger_visit(Ledger *ledger, LedgerRange range, LedgerVisitor visit, void *context)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index ledger", ALLOCSET_DEFAULT_SIZES);
    SysScanDesc scan = begin_scan(ledger, &range);
    HeapTuple tuple;

    while ((tuple = next_tuple(scan)) != nullptr)
    {
        MemoryContext caller = MemoryContextSwitchTo(memory);

        visit(row_of_tuple(ledger, tuple), context);
        MemoryContextSwitchTo(caller);
        MemoryContextReset(memory);
    }
    systable_endscan_ordered(scan);
    MemoryContextDelete(memory);
}

int64
ledger_count(Ledger *ledger, LedgerRange range)
{
    SysScanDesc scan = begin_scan(ledger, &range);
    int64 count = 0;

    while (next_tuple(scan))
        count++;
    systable_endscan_ordered(scan);
    return count;
}

LedgerStream *
ledger_stream_open(const char *table, int32 domain, LedgerRange range)
{
    LedgerStream *stream = palloc(sizeof(LedgerStream));

    CommandCounterIncrement();
    stream->ledger = ledger_open(table, domain);
    stream->ledger->snapshot = RegisterSnapshot(GetLatestSnapshot());
    stream->scan = begin_scan(stream->ledger, &range);
    return stream;
}

Row *
ledger_stream_next(LedgerStream *stream)
{
    /* A scan allocates as it goes. */
    MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(stream));
    HeapTuple tuple = next_tuple(stream->scan);

    MemoryContextSwitchTo(caller);
    return tuple ? row_of_tuple(stream->ledger, tuple) : nullptr;
}

void
ledger_stream_close(LedgerStream *stream)
{
    systable_endscan_ordered(stream->scan);
    UnregisterSnapshot(stream->ledger->snapshot);
    ledger_close(stream->ledger);
}

Row *
ledger_new_row(const Ledger *ledger)
{
    Row *row = row_like(ledger->model);

    row_set(row, "domain_id", Int32GetDatum(ledger->domain));
    return row;
}

void
ledger_store(Ledger *ledger, Row *row)
{
    HeapTuple tuple = heap_form_tuple(RelationGetDescr(ledger->table), row->values, row->nulls);

    if (ItemPointerIsValid(&row->tid))
    {
        CommandCounterIncrement(); /* a command cannot change what it wrote itself */
        CatalogTupleUpdateWithInfo(ledger->table, &row->tid, tuple, ledger->indexes);
    }
    else
        CatalogTupleInsertWithInfo(ledger->table, tuple, ledger->indexes);
    row->tid = tuple->t_self;
    heap_freetuple(tuple);
}

void
ledger_delete(Ledger *ledger, const Row *row)
{
    ItemPointerData tid = row->tid;

    CommandCounterIncrement();
    CatalogTupleDelete(ledger->table, &tid);
}
