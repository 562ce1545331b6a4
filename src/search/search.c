/* The SQL functions search and count_hits, and the planner's estimate of a search's rows. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"

#include "compat.h"
#include "search/request.h"

/* For top => NULL, as for any function that returns a set. */
constexpr int UNLIMITED_ROWS_ESTIMATE = 1000;

PG_FUNCTION_INFO_V1(sync_index_search);
PG_FUNCTION_INFO_V1(sync_index_count_hits);
PG_FUNCTION_INFO_V1(sync_index_estimate_rows);

Datum
sync_index_search(PG_FUNCTION_ARGS)
{
    Arguments places = {.query = 1,
                        .top = 2,
                        .skip = 3,
                        .match = 4,
                        .filter = 5,
                        .sources = 6,
                        .order_by = 7,
                        .fuzzy = 8};

    request_start_rows(fcinfo);

    Request request = request_read(fcinfo, places, InvalidOid);
    RankedHits hits = request_rank(&request);

    for (Size i = request.skip; i < hits.count; i++)
        request_return_hit(fcinfo, &request.search, &hits.items[i]);
    searcher_close(request.search.searcher);
    return (Datum) 0;
}

typedef struct Counter
{
    Collector base;
    int64 count;
} Counter;

static void
count_hits(Collector *counter, View *view, const Hits *hits)
{
    ((Counter *) counter)->count += hits->count;
}

Datum
sync_index_count_hits(PG_FUNCTION_ARGS)
{
    Arguments places = {.query = 1, .match = 2, .filter = 3, .sources = 4, .fuzzy = 5};
    Request request = request_read(fcinfo, places, InvalidOid);
    Counter counter = {.base.take = count_hits};

    scan_views(&request.search, &counter.base);
    searcher_close(request.search.searcher);
    PG_RETURN_INT64(counter.count);
}

/* `top` is each function's first integer argument. */
Datum
sync_index_estimate_rows(PG_FUNCTION_ARGS)
{
    SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);

    if (!IsA(request, SupportRequestRows) || !request->node || !IsA(request->node, FuncExpr))
        PG_RETURN_POINTER(NULL);
    foreach_ptr (Node, argument, ((FuncExpr *) request->node)->args)
    {
        if (exprType(argument) != INT4OID)
            continue;

        Const *top = (Const *) estimate_expression_value(request->root, argument);

        if (!IsA(top, Const))
            break;
        request->rows =
            top->constisnull ? UNLIMITED_ROWS_ESTIMATE : Max(1, DatumGetInt32(top->constvalue));
        PG_RETURN_POINTER(request);
    }
    PG_RETURN_POINTER(NULL);
}
