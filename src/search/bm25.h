/* BM25 for one step in one view, and what a term's stored bounds say of its scores. */
#ifndef SYNC_INDEX_SEARCH_BM25_H
#define SYNC_INDEX_SEARCH_BM25_H

#include "search/hits.h"
#include "search/plan.h"

/* Frequencies are in hundredths. */
typedef struct Bm25
{
    float weight;
    float base;
    float slope;
    BoundFactors factors;
} Bm25;

extern Bm25 bm25_for(const View *view, const Step *step, double scale);

static inline Score
bm25_score(const Bm25 *bm25, uint32 frequency, float length)
{
    float count = (float) (int32) frequency;

    return (Score) (int32) (bm25->weight * count / (count + (bm25->base + bm25->slope * length))) +
           1;
}

/* By the documents' stored lengths. It reads and writes whole groups of eight, in place or not. */
extern void bm25_score_many(const Bm25 *bm25, const Segment *segment, const uint32 *documents,
                            const uint32 *frequencies, int count, Score *scores);

/* The margin is far above what rounding can add to a score. */
static inline Score
bm25_bound(const Bm25 *bm25, float least_damping)
{
    return (Score) (int32) (bm25->weight * 1.00001f / (1 + (float) BM25_K1 * least_damping)) + 2;
}

static inline Score
bm25_block_bound(const Bm25 *bm25, BlockBound bound)
{
    return bm25_bound(bm25, bound_least_damping(bound, &bm25->factors));
}

/* For the current block. A list of one block stores no bound. */
static inline Score
postings_block_bound(const Postings *postings, const Bm25 *bm25)
{
    return postings->block_count == 1 ? bm25_bound(bm25, 0)
                                      : bm25_block_bound(bm25, postings->block.skip.bound);
}

/* With a lower frequency, no document of the current block reaches `minimum`, however short. */
static inline uint32
postings_least_frequency(const Postings *postings, const Bm25 *bm25, Score minimum)
{
    if (minimum <= 2)
        return 0;

    float length =
        short_float_decode(postings->block.skip.bound.length_per_frequency) / UNIT_WEIGHT;
    float score = (float) (int32) (minimum - 2);
    float room = bm25->weight * 1.0001f - score * (1 + bm25->slope * length);

    return room > score / 1000 ? (uint32) (score * bm25->base / room) : 0;
}

#endif
