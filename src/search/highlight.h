/* The steps of highlighting: find the matches, then choose the fragments that show them best. */
#ifndef SYNC_INDEX_SEARCH_HIGHLIGHT_H
#define SYNC_INDEX_SEARCH_HIGHLIGHT_H

#include "search/query.h"

constexpr int MAX_FRAGMENTS = 20;

/* Byte offsets in a UTF-8 document. */
typedef struct Extent
{
    uint32 start;
    uint32 end;
} Extent;

typedef struct Match
{
    Extent extent;
    uint32 target; /* which word or phrase of the query it is */
} Match;

typedef struct Matches
{
    Match *items; /* in order, and never overlapping */
    uint32 count;
    float *weights; /* by target */
    int target_count;
} Matches;

/*
 * Finds the words and phrases that the query asks for, other than to exclude them. Unless `field`
 * is ANY_FIELD, those for other fields are left out.
 */
extern Matches highlight_find_matches(Analyzer *analyzer, const Clause *query, int field,
                                      Slice document);

/* Chooses fragments of at most `max_length` characters in all, in order. Returns how many. */
extern int highlight_choose_fragments(Slice document, const Matches *matches, int max_length,
                                      int max_fragments, Extent fragments[MAX_FRAGMENTS]);

#endif
