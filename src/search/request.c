#include "postgres.h"

#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "search/query_fields.h"
#include "search/request.h"
#include "text/encoding.h"

constexpr int MAX_RESULT_COLUMNS = 3;

/* As search.sql has it, for the declaration that leaves the options out. */
constexpr int DEFAULT_TOP = 10;

static inline bool
is_given(FunctionCallInfo fcinfo, int place)
{
    return place > 0 && place < PG_NARGS() && !PG_ARGISNULL(place);
}

text *
request_text(FunctionCallInfo fcinfo, int place, const char *name)
{
    if (PG_ARGISNULL(place))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("%s must not be null", name),
                errhint("Give the %s's name.", name));
    return PG_GETARG_TEXT_PP(place);
}

static int64
read_count(FunctionCallInfo fcinfo, int place, const char *name, int64 if_null)
{
    if (!is_given(fcinfo, place))
        return if_null;
    if (PG_GETARG_INT32(place) < 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s must not be negative", name), errhint("Give 0 or more, or NULL."));
    return PG_GETARG_INT32(place);
}

static Key
key_of_text(const text *string)
{
    return (Key){VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string)};
}

int
request_source(const Searcher *searcher, const text *name)
{
    for (int i = 0; i < searcher->scope->source_count; i++)
        if (key_equals(key_of_text(searcher->scope->sources[i].name), key_of_text(name)))
            return i;
    ereport(
        ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
        errmsg("source \"%s\" does not exist, or cannot be searched", text_to_cstring(name)),
        errhint("A source can be searched once a run has indexed it, by those who may read it."));
}

static void
choose_by_name(const Searcher *searcher, ArrayType *names, bool *is_chosen)
{
    ArrayIterator elements = array_create_iterator(names, 0, nullptr);
    Datum name;
    bool is_null;

    memset(is_chosen, false, searcher->scope->source_count);
    while (array_iterate(elements, &name, &is_null))
    {
        if (is_null)
            ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                    errmsg("sources must not contain a null"),
                    errhint("Leave sources out to search them all."));
        is_chosen[request_source(searcher, DatumGetTextPP(name))] = true;
    }
}

static void
choose_by_relation(const Scope *scope, Oid relation, bool *is_chosen)
{
    bool exists = false;

    for (int i = 0; i < scope->source_count; i++)
    {
        exists |= scope->sources[i].relation == relation;
        is_chosen[i] &= scope->sources[i].relation == relation;
    }
    if (!exists && scope->source_count > 0)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("no searchable source of the domain reads \"%s\"", get_rel_name(relation)),
                errhint("Give the row type of a source's own relation."));
}

static Filter *
read_filter(FunctionCallInfo fcinfo, Arguments places, const Searcher *searcher, Oid relation)
{
    Filter *filter = palloc0(sizeof(Filter));
    int count = searcher->scope->source_count;

    filter->is_chosen = memset(palloc(count), true, count);
    if (is_given(fcinfo, places.sources) && count > 0)
        choose_by_name(searcher, PG_GETARG_ARRAYTYPE_P(places.sources), filter->is_chosen);
    if (OidIsValid(relation))
        choose_by_relation(searcher->scope, relation, filter->is_chosen);
    if (is_given(fcinfo, places.filter))
        filter->conditions =
            conditions_parse(searcher, PG_GETARG_JSONB_P(places.filter), filter->is_chosen);
    return filter;
}

Request
request_read(FunctionCallInfo fcinfo, Arguments places, Oid relation)
{
    Request request = {.top = read_count(fcinfo, places.top, "top",
                                         places.top < PG_NARGS() ? ALL_HITS : DEFAULT_TOP),
                       .skip = read_count(fcinfo, places.skip, "skip", 0)};

    request.options.match_all =
        is_given(fcinfo, places.match) && query_match_is_all(PG_GETARG_TEXT_PP(places.match));
    request.options.fuzzy = is_given(fcinfo, places.fuzzy) && PG_GETARG_BOOL(places.fuzzy);

    Searcher *searcher = searcher_open(request_text(fcinfo, places.domain, "domain"));
    Filter *filter = read_filter(fcinfo, places, searcher, relation);

    request.search.searcher = searcher;
    if (filter->conditions || memchr(filter->is_chosen, 0, searcher->scope->source_count))
        request.search.filter = filter;
    if (is_given(fcinfo, places.order_by))
        request.order = order_parse(searcher, text_to_cstring(PG_GETARG_TEXT_PP(places.order_by)),
                                    filter->is_chosen);
    if (is_given(fcinfo, places.query))
    {
        Key query = key_of_text(PG_GETARG_TEXT_PP(places.query));

        query_name_fields(&request.options, searcher->scope);
        request.query = query_parse(analyzer_for_queries(searcher->scope->language), query.bytes,
                                    query.length, &request.options);
        request.search.plan = plan_query(searcher, request.query, &request.options);
    }
    return request;
}

void
request_start_rows(FunctionCallInfo fcinfo)
{
    InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
}

void
request_return_row(FunctionCallInfo fcinfo, Datum *values, bool first_is_null)
{
    ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
    bool nulls[MAX_RESULT_COLUMNS] = {first_is_null};

    tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

void
request_return_hit(FunctionCallInfo fcinfo, const Search *search, const RankedHit *hit)
{
    text *key = utf8_to_text(hit->key.bytes, hit->key.length);
    Datum values[] = {PointerGetDatum(search->searcher->scope->sources[hit->source].name),
                      PointerGetDatum(key), Float4GetDatum(hit->score / search->plan.scale)};

    request_return_row(fcinfo, values, false);
    pfree(key);
}

RankedHits
request_rank(const Request *request)
{
    return rank_hits(&request->search, request->order,
                     request->top == ALL_HITS ? ALL_HITS : request->top + request->skip);
}
