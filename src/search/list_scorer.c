/* Scorers that read no postings: for matches that were gathered, and for every document. */
#include "postgres.h"

#include "search/scorer.h"

typedef struct ListScorer
{
    Scorer base;
    View *view;
    Bm25 bm25;
    const Pairs *matches;
    Size at;
} ListScorer;

static uint32
list_next(Scorer *base, uint32 from)
{
    ListScorer *scorer = (ListScorer *) base;

    return pairs_seek(scorer->matches, &scorer->at, from);
}

static Score
list_bound(Scorer *base, Window window)
{
    return list_next(base, window.from) < window.to ? bm25_bound(&((ListScorer *) base)->bm25, 0)
                                                    : 0;
}

static Score
score_current(const ListScorer *scorer)
{
    Pair match = scorer->matches->items[scorer->at];

    return bm25_score(&scorer->bm25, pair_second(match),
                      view_length(scorer->view, pair_first(match)));
}

static void
list_collect(Scorer *base, Window window, Score minimum, Hits *hits)
{
    ListScorer *scorer = (ListScorer *) base;

    hits->count = 0;
    for (uint32 document; (document = list_next(base, window.from)) < window.to; scorer->at++)
    {
        Score score = score_current(scorer);

        hits_add_if(hits, &hits->count, document, score, score >= minimum);
    }
}

static void
list_probe(Scorer *base, const Hits *candidates, Score *scores)
{
    for (int i = 0; i < candidates->count; i++)
        scores[i] = list_next(base, candidates->documents[i]) == candidates->documents[i]
                        ? score_current((ListScorer *) base)
                        : 0;
}

Scorer *
list_scorer_create(View *view, const Step *step, double scale)
{
    const Pairs *matches = &step->words[0].matches[view->number];

    if (matches->count == 0)
        return nullptr;

    ListScorer *scorer = palloc(sizeof(ListScorer));

    *scorer = (ListScorer){{list_next, list_bound, list_collect, list_probe, matches->count},
                           view,
                           bm25_for(view, step, scale),
                           matches};
    return &scorer->base;
}

typedef struct EverythingScorer
{
    Scorer base;
    Score score;
} EverythingScorer;

static uint32
everything_next(Scorer *base, uint32 from)
{
    return from;
}

static Score
everything_bound(Scorer *base, Window window)
{
    return ((EverythingScorer *) base)->score;
}

static void
everything_collect(Scorer *base, Window window, Score minimum, Hits *hits)
{
    Score score = ((EverythingScorer *) base)->score;
    int count = 0;

    for (uint32 document = window.from; document < window.to; document++)
        hits_add_if(hits, &count, document, score, score >= minimum);
    hits->count = count;
}

static void
everything_probe(Scorer *base, const Hits *candidates, Score *scores)
{
    for (int i = 0; i < candidates->count; i++)
        scores[i] = ((EverythingScorer *) base)->score;
}

Scorer *
everything_scorer_create(View *view, const Step *step, double scale)
{
    EverythingScorer *scorer = palloc(sizeof(EverythingScorer));

    *scorer = (EverythingScorer){{everything_next, everything_bound, everything_collect,
                                  everything_probe, view->segment.info.documents},
                                 Max(1, (Score) (step->weight * scale))};
    return &scorer->base;
}
