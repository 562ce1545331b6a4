/*
 * Keeps a search's best hits: by the order asked for, then by score, source and key. Nothing in
 * that depends on the segments.
 */
#ifndef SYNC_INDEX_SEARCH_RANKING_H
#define SYNC_INDEX_SEARCH_RANKING_H

#include "search/order.h"
#include "search/scan.h"

constexpr int64 ALL_HITS = PG_INT64_MAX;

typedef struct RankedHit
{
    View *view;
    uint32 document;
    Score score;
    uint32 priority; /* enough to rule out most hits: the score, or order_priority */

    /* These are read only when they are needed. */
    int source; /* in the scope */
    Key key;
    SortValue *values;
} RankedHit;

typedef ARRAY_OF(RankedHit) RankedHits;

/* Returns the best `wanted` hits, best first. The order may be empty. */
extern RankedHits rank_hits(const Search *search, Order order, int64 wanted);

#endif
