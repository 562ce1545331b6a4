/* The SQL function search. */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"

#include "search/query_fields.h"
#include "search/ranking.h"
#include "text/encoding.h"

PG_FUNCTION_INFO_V1(sync_index_search);

static int64
count_argument(FunctionCallInfo fcinfo, int number, const char *name, int64 if_null)
{
    if (PG_ARGISNULL(number))
        return if_null;
    if (PG_GETARG_INT32(number) < 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s must not be negative", name),
                errhint("Give 0 or more. With top => NULL, every hit is returned."));
    return PG_GETARG_INT32(number);
}

Datum
sync_index_search(PG_FUNCTION_ARGS)
{
    ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
    int64 top = count_argument(fcinfo, 2, "top", ALL_HITS);
    int64 skip = count_argument(fcinfo, 3, "skip", 0);
    QueryOptions options = {.match_all =
                                !PG_ARGISNULL(4) && query_match_is_all(PG_GETARG_TEXT_PP(4))};

    InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
    if (PG_ARGISNULL(0))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("domain must not be NULL"));

    Searcher *searcher = searcher_open(PG_GETARG_TEXT_PP(0));

    if (!PG_ARGISNULL(1))
    {
        text *words = PG_GETARG_TEXT_PP(1);

        query_name_fields(&options, searcher->scope);

        Clause *query = query_parse(analyzer_for_queries(searcher->scope->language),
                                    VARDATA_ANY(words), VARSIZE_ANY_EXHDR(words), &options);
        QueryPlan plan = plan_query(searcher, query, &options);
        RankedHits hits = rank_hits(searcher, &plan, top == ALL_HITS ? top : top + skip);

        for (Size i = skip; i < hits.count; i++)
        {
            const RankedHit *hit = &hits.items[i];
            Datum values[] = {PointerGetDatum(searcher->scope->sources[hit->source].name),
                              PointerGetDatum(utf8_to_text(hit->key.bytes, hit->key.length)),
                              Float4GetDatum(score_as_real(&plan, hit->score))};
            bool nulls[lengthof(values)] = {false};

            tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
        }
    }
    searcher_close(searcher);
    return (Datum) 0;
}
