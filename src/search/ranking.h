/* Keeps a search's best hits. Ties go by source and key, so they do not depend on the segments. */
#ifndef SYNC_INDEX_SEARCH_RANKING_H
#define SYNC_INDEX_SEARCH_RANKING_H

#include "search/scan.h"

#define ALL_HITS PG_INT64_MAX

typedef struct RankedHit
{
    Score score;
    uint32 document;
    View *view;
    int source; /* in the scope */
    Key key;    /* its bytes are NULL until they are needed */
} RankedHit;

typedef ARRAY_OF(RankedHit) RankedHits;

/* Returns the best `wanted` hits, best first, with their sources and keys. */
extern RankedHits rank_hits(Searcher *searcher, const QueryPlan *plan, int64 wanted);

static inline float
score_as_real(const QueryPlan *plan, Score score)
{
    return (float) (score / plan->scale);
}

#endif
