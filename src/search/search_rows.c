/* The SQL function search_rows, which reads the hits' current rows as the caller. */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "index/batch.h"
#include "search/request.h"

constexpr int HITS_PER_READ = 1000;

PG_FUNCTION_INFO_V1(sync_index_search_rows);

typedef struct RowRead
{
    MemoryContext context;
    SortedKeys keys; /* of one source, with the places of their hits */
    Datum rows[HITS_PER_READ];
} RowRead;

static int
compare_with_sorted(const void *key, const void *sorted)
{
    return key_compare(*(const Key *) key, key_of_sorted(sorted));
}

static void
keep_row(Key key, Datum row, void *context)
{
    RowRead *read = context;
    const SortedKey *found =
        bsearch(&key, read->keys.items, read->keys.count, sizeof(SortedKey), compare_with_sorted);
    MemoryContext caller = MemoryContextSwitchTo(read->context);

    if (found)
        read->rows[found->number] = PointerGetDatum(DatumGetHeapTupleHeaderCopy(row));
    MemoryContextSwitchTo(caller);
}

static void
read_source(RowRead *read, const Scope *scope, int source, const RankedHit *hits, int count)
{
    Key *keys = palloc(count * sizeof(Key));

    read->keys.count = 0;
    for (int i = 0; i < count; i++)
        if (hits[i].source == source)
        {
            keys[read->keys.count] = hits[i].key;
            *ARRAY_PUSH(read->keys) = sorted_key(hits[i].key, i);
        }
    if (read->keys.count == 0)
        return;
    sort_keys(read->keys.items, read->keys.count);
    scope_visit_rows(&scope->sources[source], keys, read->keys.count, keep_row, read);
}

static void
return_rows(ReturnSetInfo *result, const Scope *scope, const RankedHit *hits, int count)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index rows", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    RowRead *read = palloc0(sizeof(RowRead));

    read->context = context;
    for (int source = 0; source < scope->source_count; source++)
        read_source(read, scope, source, hits, count);
    for (int i = 0; i < count; i++)
    {
        /* The row can have gone since the last sync. */
        if (read->rows[i] == 0)
            continue;

        HeapTupleHeader row = DatumGetHeapTupleHeader(read->rows[i]);
        HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(row), .t_data = row};

        tuplestore_puttuple(result->setResult, &tuple);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(context);
}

Datum
sync_index_search_rows(PG_FUNCTION_ARGS)
{
    Arguments places = {.domain = 1,
                        .query = 2,
                        .top = 3,
                        .skip = 4,
                        .match = 5,
                        .filter = 6,
                        .sources = 7,
                        .order_by = 8,
                        .fuzzy = 9};
    Oid type = get_fn_expr_argtype(fcinfo->flinfo, 0);
    Oid relation = get_typ_typrelid(type);

    if (!OidIsValid(relation))
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("type %s is not the row type of a relation", format_type_be(type)),
                errhint("Name the table as in search_rows(NULL::tickets, ...)."));
    InitMaterializedSRF(fcinfo, 0);

    Request request = request_read(fcinfo, places, relation);
    RankedHits hits = request_rank(&request);

    for (Size first = request.skip; first < hits.count; first += HITS_PER_READ)
        return_rows((ReturnSetInfo *) fcinfo->resultinfo, request.search.searcher->scope,
                    hits.items + first, Min(HITS_PER_READ, hits.count - first));
    searcher_close(request.search.searcher);
    return (Datum) 0;
}
