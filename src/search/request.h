/* Reads the arguments that the searching functions share. */
#ifndef SYNC_INDEX_SEARCH_REQUEST_H
#define SYNC_INDEX_SEARCH_REQUEST_H

#include "fmgr.h"

#include "search/ranking.h"

/* Where a function has each argument. All but the domain are 0 if it has none. */
typedef struct Arguments
{
    int domain;
    int query;
    int top;
    int skip;
    int match;
    int filter;
    int sources;
    int order_by;
    int fuzzy;
} Arguments;

typedef struct Request
{
    Search search;
    QueryOptions options;
    const Clause *query; /* NULL for none */
    Order order;
    int64 top;
    int64 skip;
} Request;

/*
 * Opens a searcher, which the caller closes, and plans the query. A `relation` leaves only the
 * sources that read it. A function that returns a set calls request_start_rows first.
 */
extern Request request_read(FunctionCallInfo fcinfo, Arguments places, Oid relation);

extern text *request_text(FunctionCallInfo fcinfo, int place, const char *name);

/* The source's place in the scope. Raises if the caller can search none of that name. */
extern int request_source(const Searcher *searcher, const text *name);

extern void request_start_rows(FunctionCallInfo fcinfo);

/* With `first_is_null`, the first value is NULL. */
extern void request_return_row(FunctionCallInfo fcinfo, Datum *values, bool first_is_null);

extern void request_return_hit(FunctionCallInfo fcinfo, const Search *search, const RankedHit *hit);

/* The best hits, including those to be skipped. */
extern RankedHits request_rank(const Request *request);

#endif
