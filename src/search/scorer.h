/*
 * Matches one step of a plan in one view. Scorers work on a window of documents at a time, and
 * windows only move forward. See README.md.
 */
#ifndef SYNC_INDEX_SEARCH_SCORER_H
#define SYNC_INDEX_SEARCH_SCORER_H

#include "index/postings.h"
#include "search/plan.h"

constexpr int MAX_WINDOW = 16384;
constexpr int MAX_GUESSED = 64;

/* In parts of QueryPlan.scale. A match scores at least 1. */
typedef uint32 Score;

typedef struct Window
{
    uint32 from;
    uint32 to;
} Window;

/* Documents of one window, in order. */
typedef struct Hits
{
    int count;
    uint32 documents[MAX_WINDOW + 8];
    Score scores[MAX_WINDOW + 8];
} Hits;

typedef struct Scorer Scorer;

struct Scorer
{
    /* No document from `from` up to the result matches. It can be NO_DOCUMENT. */
    uint32 (*next)(Scorer *scorer, uint32 from);

    /* No score in the window is higher. It is 0 only if nothing there matches. */
    Score (*bound)(Scorer *scorer, Window window);

    /* Lists the matches that score at least `minimum`. */
    void (*collect)(Scorer *scorer, Window window, Score minimum, Hits *hits);

    /* Gives each candidate's score, or 0. It takes the place of `collect` for their window. */
    void (*probe)(Scorer *scorer, const Hits *candidates, Score *scores);

    uint64 cost; /* about how many documents match */

    /*
     * NULL, or the two halves of `collect`. The first lists candidates, with a number of its own in
     * place of each score. Some may be dropped before the second, which costs more.
     */
    void (*list)(Scorer *scorer, Window window, Score minimum, Hits *hits);
    void (*score)(Scorer *scorer, Score minimum, Hits *hits);

    /* NULL, or gives a score that `count` matches probably reach, or 0. It comes before the rest.
     */
    Score (*guess)(Scorer *scorer, int count);
};

/* Returns NULL if nothing in the view can match. With a `scale` of 0, each word scores 1. */
extern Scorer *scorer_create(View *view, const Step *step, double scale, int depth);

extern Scorer *term_scorer_create(View *view, const Step *step, double scale);
extern Scorer *phrase_scorer_create(View *view, const Step *step, double scale);
extern Scorer *list_scorer_create(View *view, const Step *step, double scale);
extern Scorer *everything_scorer_create(View *view, const Step *step, double scale);
extern Scorer *group_scorer_create(View *view, const Step *step, double scale, int depth);

static inline void
hits_add_if(Hits *hits, int *count, uint32 document, Score score, bool is_wanted)
{
    hits->documents[*count] = document;
    hits->scores[*count] = score;
    *count += is_wanted;
}

/* BM25 for one step, with frequencies in hundredths. */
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

/* The margin is far above what rounding can add to a score. */
static inline Score
bm25_bound(const Bm25 *bm25, float least_damping)
{
    return (Score) (int32) (bm25->weight * 1.00001f / (1 + (float) BM25_K1 * least_damping)) + 2;
}

/* For the current block. A list of one block stores no bound. */
static inline Score
postings_block_bound(const Postings *postings, const Bm25 *bm25)
{
    return bm25_bound(bm25, postings->block_count == 1
                                ? 0
                                : bound_least_damping(postings->skip.bound, &bm25->factors));
}

/* With a lower frequency, no document of the current block reaches `minimum`, however short. */
static inline uint32
postings_least_frequency(const Postings *postings, const Bm25 *bm25, Score minimum)
{
    if (minimum <= 2)
        return 0;

    float length = short_float_decode(postings->skip.bound.length_per_frequency) / UNIT_WEIGHT;
    float score = (float) (int32) (minimum - 2);
    float room = bm25->weight * 1.0001f - score * (1 + bm25->slope * length);

    return room > score / 1000 ? (uint32) (score * bm25->base / room) : 0;
}

/* These two serve Scorer.next and Scorer.bound for a list of postings. */
extern uint32 postings_next_possible(Postings *postings, uint32 from);
extern Score postings_bound(Postings *postings, const Bm25 *bm25, Window window);

#endif
