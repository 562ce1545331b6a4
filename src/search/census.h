/* Counts the visible documents that have a term, or one of its words. */
#ifndef SYNC_INDEX_SEARCH_CENSUS_H
#define SYNC_INDEX_SEARCH_CENSUS_H

#include "index/postings.h"
#include "search/searcher.h"
#include "search/vocabulary.h"

/* Some of one view's visible documents, both in order and as a bitmap. */
typedef struct Sample
{
    ARRAY_OF(uint32) documents;
    uint64 *bitmap;
} Sample;

/* Each array is by view. */
typedef struct Census
{
    Searcher *searcher;
    Postings **postings;
    WordCursor *words;
    TermEntry *entries; /* of the current term */
    Key term;
} Census;

extern Census census_create(Searcher *searcher);

/* Makes a term the current one. Returns in how many documents it is stored, visible or not. */
extern uint64 census_find_term(Census *census, Key term);

/* The same for the term that a walk over the views' dictionaries is at. */
extern uint64 census_take_term(Census *census, const RecordUnion *walk);

/* `samples` has one for each view. If it is NULL, all documents count. */
extern uint64 census_count_term(Census *census, const Sample *samples);
extern uint64 census_count_word(Census *census, Key word, const Sample *samples);

/* The documents that count for the term's rarity, as they do in a search. */
extern uint64 census_rarity_count(Census *census);

/* The term's visible frequency in one document. */
extern uint32 census_frequency(Census *census, View *view, uint32 document);

#endif
