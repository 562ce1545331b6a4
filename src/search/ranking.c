#include "postgres.h"

#include <float.h>

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "search/ranking.h"

/* Candidates pile up to twice the number wanted, and this many more, before they are thinned. */
#define SPARE_CANDIDATES 100

typedef struct Ranking
{
    Collector base;
    Size wanted;
    ARRAY_OF(Score) best_scores; /* a heap with the least on top, once there are enough */
    RankedHits candidates;
    bool has_last;
    RankedHit last; /* the worst that was kept when ties last had to be broken */
} Ranking;

/* Keeps the bits that a real has, so that scores which look equal are a tie. */
static inline Score
round_score(Score score)
{
    int spare_bits = pg_leftmost_one_pos32(score | 1) + 1 - FLT_MANT_DIG;

    return spare_bits > 0 ? score >> spare_bits << spare_bits : score;
}

/* Shorter keys come first, which puts numbers in their order. */
static inline int
compare_hits(const RankedHit *a, const RankedHit *b)
{
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    if (a->source != b->source)
        return COMPARE_NUMBERS(a->view->searcher->scope->sources[a->source].id,
                               b->view->searcher->scope->sources[b->source].id);
    if (a->key.length != b->key.length)
        return a->key.length < b->key.length ? -1 : 1;
    return key_compare(a->key, b->key);
}

#define ST_SORT sort_hits
#define ST_ELEMENT_TYPE RankedHit
#define ST_COMPARE(a, b) compare_hits(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static void
sift_down(Score *heap, Size count, Size at, Score score)
{
    for (Size child; (child = 2 * at + 1) < count; at = child)
    {
        child += child + 1 < count && heap[child + 1] < heap[child];
        if (heap[child] >= score)
            break;
        heap[at] = heap[child];
    }
    heap[at] = score;
}

static void
note_score(Ranking *ranking, Score score)
{
    if (ranking->best_scores.count == ranking->wanted)
        sift_down(ranking->best_scores.items, ranking->wanted, 0, score);
    else
    {
        *ARRAY_PUSH(ranking->best_scores) = score;
        if (ranking->best_scores.count < ranking->wanted)
            return;
        for (Size at = ranking->wanted / 2; at-- > 0;)
            sift_down(ranking->best_scores.items, ranking->wanted, at,
                      ranking->best_scores.items[at]);
    }
    ranking->base.minimum = ranking->best_scores.items[0];
}

/* The key lasts until the next read from the view. */
static void
identify(RankedHit *hit)
{
    hit->source = view_source(hit->view, hit->document);
    hit->key = view_key(hit->view, hit->document);
}

static void
forget_key(RankedHit *hit)
{
    if (hit->key.bytes)
        pfree(unconstify(char *, hit->key.bytes));
}

static void
drop_low_scores(Ranking *ranking)
{
    RankedHit *hits = ranking->candidates.items;
    Size kept = 0;

    for (Size i = 0; i < ranking->candidates.count; i++)
        if (hits[i].score >= ranking->base.minimum)
            hits[kept++] = hits[i];
        else
            forget_key(&hits[i]);
    ranking->candidates.count = kept;
    ranking->has_last &= ranking->last.score >= ranking->base.minimum;
}

/* Reads keys, sorts the candidates, and keeps only as many as are wanted. */
static void
break_ties(Ranking *ranking)
{
    RankedHits *candidates = &ranking->candidates;

    for (RankedHit *hit = candidates->items; hit < candidates->items + candidates->count; hit++)
    {
        CHECK_FOR_INTERRUPTS();
        if (hit->key.bytes)
            continue;
        identify(hit);
        hit->key = key_copy(hit->key);
    }
    sort_hits(candidates->items, candidates->count);
    while (candidates->count > ranking->wanted)
        forget_key(&candidates->items[--candidates->count]);
    ranking->has_last = candidates->count == ranking->wanted;
    if (ranking->has_last)
        ranking->last = candidates->items[candidates->count - 1];
}

static bool
loses_tie(const Ranking *ranking, RankedHit hit)
{
    if (!ranking->has_last || hit.score != ranking->last.score)
        return false;
    identify(&hit);
    return compare_hits(&hit, &ranking->last) > 0;
}

static void
take_hits(Collector *base, View *view, const Hits *hits)
{
    Ranking *ranking = (Ranking *) base;

    for (int i = 0; i < hits->count; i++)
    {
        if (hits->scores[i] < base->minimum)
            continue;

        RankedHit hit = {round_score(hits->scores[i]), hits->documents[i], view};

        if (loses_tie(ranking, hit))
            continue;
        if (base->may_raise_minimum)
            note_score(ranking, hit.score);
        *ARRAY_PUSH(ranking->candidates) = hit;
        if (ranking->candidates.count / 2 < ranking->wanted + SPARE_CANDIDATES / 2)
            continue;
        drop_low_scores(ranking);
        if (ranking->candidates.count > (ranking->wanted * 3 + SPARE_CANDIDATES) / 2)
            break_ties(ranking);
    }
}

RankedHits
rank_hits(Searcher *searcher, const QueryPlan *plan, int64 wanted)
{
    Ranking ranking = {{take_hits, 0, (uint64) wanted < searcher->documents},
                       Min((uint64) wanted, searcher->documents)};

    ARRAY_RESERVE(ranking.candidates, SPARE_CANDIDATES);
    if (ranking.wanted > 0)
        scan_views(searcher, plan, &ranking.base);
    drop_low_scores(&ranking);
    if (ranking.candidates.count > 0)
        break_ties(&ranking);
    return ranking.candidates;
}
