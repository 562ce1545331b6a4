/* A parsed query. Its words and terms are UTF-8, as the analyzer gives them. */
#ifndef SYNC_INDEX_SEARCH_QUERY_H
#define SYNC_INDEX_SEARCH_QUERY_H

#include "nodes/pg_list.h"

#include "text/analyzer.h"

typedef enum ClauseKind
{
    CLAUSE_NOTHING,
    CLAUSE_EVERYTHING,
    CLAUSE_TERM,
    CLAUSE_PHRASE,
    CLAUSE_GROUP
} ClauseKind;

typedef struct Clause
{
    ClauseKind kind;
    float boost; /* multiplies the score; a repeated word is one clause with a larger boost */

    /* CLAUSE_TERM */
    Form form;

    /* CLAUSE_PHRASE: two or more CLAUSE_TERMs, at consecutive positions */
    List *terms;

    /* CLAUSE_GROUP: every required clause or, if there is none, any optional one; no excluded one
     */
    List *required;
    List *optional;
    List *excluded;
} Clause;

typedef struct QueryOptions
{
    bool match_all;
} QueryOptions;

/* `text` is in the server's encoding. No text is a syntax error. */
extern Clause *query_parse(Analyzer *analyzer, const char *text, size_t length,
                           const QueryOptions *options);

#endif
