/* A parsed query. Its words and terms are UTF-8, as the analyzer gives them. */
#ifndef SYNC_INDEX_SEARCH_QUERY_H
#define SYNC_INDEX_SEARCH_QUERY_H

#include "nodes/pg_list.h"

#include "text/analyzer.h"

/* Past these, query_parse raises program_limit_exceeded. */
constexpr int MAX_QUERY_BYTES = 256 * 1024;
constexpr int MAX_QUERY_WORDS = 4096;
constexpr int MAX_QUERY_DEPTH = 64;
constexpr int MAX_QUERY_PATTERNS = 256; /* prefixes and words with typos */

constexpr int ANY_FIELD = -1;

typedef enum ClauseKind
{
    CLAUSE_NOTHING, /* only ever the whole query */
    CLAUSE_EVERYTHING,
    CLAUSE_TERM,   /* form.term or an alternative's term; the best of them scores */
    CLAUSE_PREFIX, /* the words that begin with form.word */
    CLAUSE_TYPO,   /* as CLAUSE_TERM or, ranked lower, the words within max_edits of form.word */
    CLAUSE_PHRASE,
    CLAUSE_GROUP
} ClauseKind;

typedef struct Clause
{
    ClauseKind kind;
    float boost; /* positive; multiplies the score. A repeated word is one clause with the sum */

    /* In QueryOptions.field_names, or ANY_FIELD. A phrase's terms share it; a group has none. */
    int field;

    /* CLAUSE_TERM, CLAUSE_PREFIX, CLAUSE_TYPO */
    Form form;
    List *alternatives; /* of Form *: the word's other terms. Nearly always NIL */
    int max_edits;      /* 1 or 2, as text/edits.h counts them */

    /* CLAUSE_PHRASE: two or more CLAUSE_TERMs at consecutive positions; the last may be a prefix */
    List *terms;

    /*
     * CLAUSE_GROUP: every required clause or, if there is none, any optional one; and no excluded
     * one. It always has a required or an optional clause.
     */
    List *required;
    List *optional;
    List *excluded;
} Clause;

typedef struct QueryOptions
{
    bool match_all;
    bool fuzzy;

    /* The names that `name:word` may use, in the server's encoding. Of equal ones, the first. */
    const char *const *field_names;
    int field_count;
} QueryOptions;

/* Reads the SQL option `match`. Raises unless it is any or all. */
extern bool query_match_is_all(const text *match);

/*
 * `text` is in the server's encoding. No text is a syntax error. The result is wholly in the
 * current memory context.
 */
extern Clause *query_parse(Analyzer *analyzer, const char *text, size_t length,
                           const QueryOptions *options);

#endif
