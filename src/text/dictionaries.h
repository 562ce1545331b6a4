/* Asks a text search configuration's dictionaries about single words. */
#ifndef SYNC_INDEX_TEXT_DICTIONARIES_H
#define SYNC_INDEX_TEXT_DICTIONARIES_H

#include "nodes/pg_list.h"
#include "tsearch/ts_public.h"

#include "text/encoding.h"

/* The token types of PostgreSQL's parser that our words can have. */
typedef enum WordType
{
    TYPE_ASCIIWORD,
    TYPE_WORD,
    TYPE_NUMWORD,
    TYPE_UINT,
    TYPE_FLOAT,
    TYPE_VERSION
} WordType;

constexpr int WORD_TYPES = TYPE_VERSION + 1;

typedef struct Dictionaries
{
    List *chains[WORD_TYPES]; /* the OIDs of each type's dictionaries, in order */
} Dictionaries;

/* Reads the configuration's mapping. A dictionary itself is loaded when it is first asked. */
extern Dictionaries dictionaries_of(Oid language);

/*
 * The lexemes of a lower-case UTF-8 word, in the server's encoding: none for a stop word, and NULL
 * if no dictionary knows it.
 */
extern const TSLexeme *dictionaries_lexize(const Dictionaries *dictionaries, Slice word);

#endif
