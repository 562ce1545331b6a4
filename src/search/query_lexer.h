/* Cuts query text into operators and the text between them. */
#ifndef SYNC_INDEX_SEARCH_QUERY_LEXER_H
#define SYNC_INDEX_SEARCH_QUERY_LEXER_H

#include "search/query.h"

constexpr double MIN_BOOST = 0.001;
constexpr double MAX_BOOST = 1000.0;

/* In Suffixes.edits */
constexpr int EDITS_NOT_GIVEN = -1;
constexpr int EDITS_BY_LENGTH = -2;

typedef enum LexemeKind
{
    LEXEME_END,
    LEXEME_TEXT, /* has no spaces */
    LEXEME_QUOTED,
    LEXEME_OPEN,
    LEXEME_CLOSE, /* always has its OPEN; the reverse need not hold */
    LEXEME_AND,   /* AND and OR always stand between two operands, and NOT before one */
    LEXEME_OR,
    LEXEME_NOT,
    LEXEME_IDLE_OPERATOR, /* one of those three that lacks an operand */
    LEXEME_PLUS,
    LEXEME_MINUS,
    LEXEME_FIELD
} LexemeKind;

/* What follows a TEXT, a QUOTED or a CLOSE: *, ~ and ^. */
typedef struct Suffixes
{
    bool is_prefix;
    int edits;
    float boost;
} Suffixes;

typedef struct Lexeme
{
    LexemeKind kind;
    int field;
    Slice text;
    Suffixes suffixes;
} Lexeme;

/* `text` is UTF-8. The array ends with a LEXEME_END. */
extern const Lexeme *query_lex(Slice text, const QueryOptions *options);

#endif
