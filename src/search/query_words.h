/* Turns the text between a query's operators into clauses. */
#ifndef SYNC_INDEX_SEARCH_QUERY_WORDS_H
#define SYNC_INDEX_SEARCH_QUERY_WORDS_H

#include "search/query_clauses.h"
#include "search/query_lexer.h"

/* What is the same for, or counted over, a whole query. */
typedef struct QueryState
{
    Analyzer *analyzer;
    const QueryOptions *options;
    int word_count;
    int pattern_count;
} QueryState;

/* What the operators around a text ask of it. */
typedef struct Setting
{
    int field;
    bool is_negated;
    bool is_exact; /* several words in it, as in e-mail, are one phrase */
} Setting;

/* For a LEXEME_TEXT or a LEXEME_QUOTED. The boost is left to the caller. */
extern Item query_words(QueryState *state, const Lexeme *lexeme, Setting setting);

/* Raises if `amount` is past the limit. `what` is a plural, such as "words". */
extern void query_check_limit(size_t amount, int limit, const char *what);

#endif
