/* Finds the words, as they were written, that fit a prefix or are close to a misspelt word. */
#ifndef SYNC_INDEX_SEARCH_VOCABULARY_H
#define SYNC_INDEX_SEARCH_VOCABULARY_H

#include "index/dictionary.h"

constexpr int PREFIX_PATTERN = -1;

typedef struct Pattern
{
    Key word;
    int max_edits; /* or PREFIX_PATTERN */

    /* If given, terms in fewer documents can be passed over. The visitor may raise it. */
    const uint32 *min_documents;
} Pattern;

typedef struct FoundWord
{
    Key word;
    uint32 variant;
    uint32 documents; /* counting deleted and hidden ones */
    int edits;
} FoundWord;

/* A term, with those of its words that fit. */
typedef struct FoundTerm
{
    Key term;
    TermEntry entry;
    FoundWord *words; /* in order of variant */
    int word_count;
    bool is_complete; /* all its words fit */
} FoundTerm;

typedef void (*TermVisitor)(const FoundTerm *found, void *context);

/* Visits each such term once. What it is given lasts only for the call. */
extern void vocabulary_walk(Segment *segment, Pattern pattern, TermVisitor visit, void *context);

/* The word of this variant, or NULL if it is not among those found. */
extern const FoundWord *found_term_word(const FoundTerm *found, uint32 variant);

#endif
