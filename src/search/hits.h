/* Documents with their scores, as scorers pass them on. */
#ifndef SYNC_INDEX_SEARCH_HITS_H
#define SYNC_INDEX_SEARCH_HITS_H

#include "index/probe.h"

constexpr int MAX_HITS = 16384;

/* In parts of QueryPlan.scale. A match scores at least 1. */
typedef uint32 Score;

/* In order of document. */
typedef struct Hits
{
    int count;
    uint32 documents[MAX_HITS + PROBE_SLACK];
    Score scores[MAX_HITS + PROBE_SLACK];
} Hits;

static inline void
hits_add_if(Hits *hits, int *count, uint32 document, Score score, bool is_wanted)
{
    hits->documents[*count] = document;
    hits->scores[*count] = score;
    *count += is_wanted;
}

/*
 * Adds the documents whose scores are at least `least`. The two arrays are read in whole groups of
 * eight, and may be the hits' own, from hits->count on.
 */
extern void hits_add_at_least(Hits *hits, const uint32 *documents, const Score *scores, int count,
                              Score least);

static inline void
hits_keep_at_least(Hits *hits, Score least)
{
    int count = hits->count;

    hits->count = 0;
    hits_add_at_least(hits, hits->documents, hits->scores, count, least);
}

#endif
