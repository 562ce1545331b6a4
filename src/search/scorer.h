/*
 * Matches one step of a plan in one view. Scorers work on a window of documents at a time, and
 * windows only move forward. See README.md.
 */
#ifndef SYNC_INDEX_SEARCH_SCORER_H
#define SYNC_INDEX_SEARCH_SCORER_H

#include "search/bm25.h"

typedef struct Window
{
    uint32 from;
    uint32 to;
} Window;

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

    /* Its candidates all fit in one Hits. If not, a window may span only MAX_HITS documents. */
    bool is_sparse;

    /*
     * NULL, or the two halves of `collect`. The first lists candidates, with a number of its own in
     * place of each score. Some may be dropped before the second, which costs more.
     */
    void (*list)(Scorer *scorer, Window window, Score minimum, Hits *hits);
    void (*score)(Scorer *scorer, Score minimum, Hits *hits);

    /*
     * NULL, or a short cut that comes before the rest. It lists every match in the view that scores
     * at least the result, which is 0 if it has listed nothing.
     */
    Score (*shortlist)(Scorer *scorer, Hits *hits);
};

/* Returns NULL if nothing in the view can match. With a `scale` of 0, each word scores 1. */
extern Scorer *scorer_create(View *view, const Step *step, double scale, int depth);

extern Scorer *term_scorer_create(View *view, const Step *step, double scale);
extern Scorer *phrase_scorer_create(View *view, const Step *step, double scale);
extern Scorer *list_scorer_create(View *view, const Step *step, double scale);
extern Scorer *everything_scorer_create(View *view, const Step *step, double scale);
extern Scorer *group_scorer_create(View *view, const Step *step, double scale, int depth);

/* The place in the cursor's block, which has been read, after its last document in the window. */
static inline int
postings_end_of_window(const Postings *postings, Window window)
{
    return postings->block.skip.last < window.to ? postings->size
                                                 : postings_place(postings, window.to);
}

/* Moves `at` to the first pair whose document is `target` or later, and returns that document. */
static inline uint32
pairs_seek(const Pairs *pairs, Size *at, uint32 target)
{
    while (*at < pairs->count && pair_first(pairs->items[*at]) < target)
        ++*at;
    return *at < pairs->count ? pair_first(pairs->items[*at]) : NO_DOCUMENT;
}

/* These two serve Scorer.next and Scorer.bound for a list of postings. */
extern uint32 postings_next_possible(Postings *postings, uint32 from);
extern Score postings_bound(Postings *postings, const Bm25 *bm25, Window window);

#endif
