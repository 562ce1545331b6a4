#include "postgres.h"

#include <float.h>

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "search/ranking.h"

/* Candidates pile up to twice the number wanted, and this many more, before they are thinned. */
constexpr int SPARE_CANDIDATES = 100;

typedef struct Ranking
{
    Collector base;
    Searcher *searcher;
    Order order;
    Size wanted;
    RankedHits candidates;

    /* The best priorities so far: a heap with the least on top, once there are enough. */
    ARRAY_OF(uint32) priorities;
    uint32 least_priority;

    /* With an order, what those priorities hold for. */
    View *view;
    int source;

    /* The worst hit that was kept when ties last had to be broken, and where its key is. */
    bool has_last;
    RankedHit last;
    MemoryContext identities;
} Ranking;

/* Keeps the bits that a real has, so that scores which look equal are a tie. */
static inline Score
round_score(Score score)
{
    int spare_bits = pg_leftmost_one_pos32(score | 1) + 1 - FLT_MANT_DIG;

    return spare_bits > 0 ? score >> spare_bits << spare_bits : score;
}

static int
compare_by_order(const RankedHit *a, const RankedHit *b, const Order *order)
{
    for (Size i = 0; i < order->count; i++)
    {
        const OrderKey *key = &order->items[i];
        int result = key->attributes      ? order_compare(key, &a->values[i], &b->values[i])
                     : key->is_descending ? COMPARE_NUMBERS(b->score, a->score)
                                          : COMPARE_NUMBERS(a->score, b->score);

        if (result != 0)
            return result;
    }
    return 0;
}

/* Shorter keys come first, which puts numbers in their order. */
static inline int
compare_hits(const RankedHit *a, const RankedHit *b, const Ranking *ranking)
{
    const ScopeSource *sources = ranking->searcher->scope->sources;
    int result = ranking->order.count > 0 ? compare_by_order(a, b, &ranking->order) : 0;

    if (result != 0)
        return result;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    if (a->source != b->source)
        return COMPARE_NUMBERS(sources[a->source].id, sources[b->source].id);
    if (a->key.length != b->key.length)
        return a->key.length < b->key.length ? -1 : 1;
    return key_compare(a->key, b->key);
}

#define ST_SORT sort_hits
#define ST_ELEMENT_TYPE RankedHit
#define ST_COMPARE_ARG_TYPE Ranking
#define ST_COMPARE(a, b, ranking) compare_hits(a, b, ranking)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static void
sift_down(uint32 *heap, Size count, Size at, uint32 priority)
{
    for (Size child; (child = 2 * at + 1) < count; at = child)
    {
        child += child + 1 < count && heap[child + 1] < heap[child];
        if (heap[child] >= priority)
            break;
        heap[at] = heap[child];
    }
    heap[at] = priority;
}

static void
note_priority(Ranking *ranking, uint32 priority)
{
    if (ranking->priorities.count == ranking->wanted)
        sift_down(ranking->priorities.items, ranking->wanted, 0, priority);
    else
    {
        *ARRAY_PUSH(ranking->priorities) = priority;
        if (ranking->priorities.count < ranking->wanted)
            return;
        for (Size at = ranking->wanted / 2; at-- > 0;)
            sift_down(ranking->priorities.items, ranking->wanted, at,
                      ranking->priorities.items[at]);
    }
    ranking->least_priority = ranking->priorities.items[0];
    if (ranking->order.count == 0)
        ranking->base.minimum = Max(ranking->base.minimum, ranking->least_priority);
}

/* Reads what compare_hits needs. The key lasts until the next read from the view. */
static void
identify(const Ranking *ranking, RankedHit *hit)
{
    hit->source = view_source(hit->view, hit->document);
    if (ranking->order.count > 0)
        hit->values = palloc(ranking->order.count * sizeof(SortValue));
    for (Size i = 0; i < ranking->order.count; i++)
        if (ranking->order.items[i].attributes)
            hit->values[i] =
                order_value(&ranking->order.items[i], hit->view, hit->source, hit->document);
    hit->key = view_key(hit->view, hit->document);
}

static void
drop_low_priorities(Ranking *ranking)
{
    RankedHit *hits = ranking->candidates.items;
    Size kept = 0;

    for (Size i = 0; i < ranking->candidates.count; i++)
        if (hits[i].priority >= ranking->least_priority)
            hits[kept++] = hits[i];
    ranking->candidates.count = kept;
}

/* Equal scores keep their order, which is often that of their keys, and is then only checked. */
static void
sort_by_score(Ranking *ranking)
{
    RankedHit *hits = ranking->candidates.items;
    Size count = ranking->candidates.count;
    RankedHit *unsorted = allocate_array(count, sizeof(RankedHit));
    Pair *places = allocate_array(count, sizeof(Pair));

    memcpy(unsorted, hits, count * sizeof(RankedHit));
    for (Size i = 0; i < count; i++)
        places[i] = pair_of(~hits[i].score, i);
    pairs_sort_by_first(places, count);
    for (Size i = 0; i < count; i++)
        hits[i] = unsorted[pair_second(places[i])];
    for (Size first = 0, end; first < count; first = end)
    {
        for (end = first + 1; end < count && hits[end].score == hits[first].score;)
            end++;
        if (end - first > 1)
            sort_hits(hits + first, end - first, ranking);
    }
    pfree(unsorted);
    pfree(places);
}

/* Sorts the candidates, and keeps only as many as are wanted. Their keys go in `context`. */
static void
break_ties(Ranking *ranking, MemoryContext context)
{
    RankedHits *candidates = &ranking->candidates;
    MemoryContext caller = MemoryContextSwitchTo(context);

    for (Size i = 0; i < Min(RECORDS_AHEAD, candidates->count); i++)
        records_prefetch_offset(&candidates->items[i].view->documents,
                                candidates->items[i].document);
    for (Size i = 0, ahead = 0; i < candidates->count; i++)
    {
        RankedHit *hit = &candidates->items[i];

        CHECK_FOR_INTERRUPTS();
        for (; ahead < Min(i + RECORDS_AHEAD, candidates->count); ahead++)
            records_prefetch(&candidates->items[ahead].view->documents,
                             candidates->items[ahead].document);
        identify(ranking, hit);
        hit->key = key_copy(hit->key);
    }
    if (ranking->order.count > 0)
        sort_hits(candidates->items, candidates->count, ranking);
    else
        sort_by_score(ranking);
    candidates->count = Min(candidates->count, ranking->wanted);
    MemoryContextSwitchTo(caller);
}

static void
thin_candidates(Ranking *ranking)
{
    drop_low_priorities(ranking);
    if (ranking->candidates.count <= (ranking->wanted * 3 + SPARE_CANDIDATES) / 2)
        return;
    if (ranking->identities)
        MemoryContextReset(ranking->identities);
    else
        ranking->identities =
            AllocSetContextCreate(CurrentMemoryContext, "sync_index ties", ALLOCSET_DEFAULT_SIZES);
    break_ties(ranking, ranking->identities);
    ranking->has_last = true;
    ranking->last = ranking->candidates.items[ranking->wanted - 1];
}

static bool
loses_to_last(const Ranking *ranking, RankedHit hit)
{
    MemoryContext caller = MemoryContextSwitchTo(searcher_scratch(ranking->searcher));

    identify(ranking, &hit);

    bool loses = compare_hits(&hit, &ranking->last, ranking) > 0;

    MemoryContextSwitchTo(caller);
    return loses;
}

static void
offer(Ranking *ranking, RankedHit hit)
{
    if (hit.priority < ranking->least_priority ||
        (ranking->has_last && hit.priority == ranking->least_priority &&
         loses_to_last(ranking, hit)))
        return;
    if (ranking->wanted < ranking->searcher->documents)
        note_priority(ranking, hit.priority);
    *ARRAY_PUSH(ranking->candidates) = hit;
    if (ranking->candidates.count >= ranking->wanted * 2 + SPARE_CANDIDATES)
        thin_candidates(ranking);
}

static void
take_by_score(Collector *base, View *view, const Hits *hits)
{
    for (int i = 0; i < hits->count; i++)
    {
        if (hits->scores[i] < base->minimum)
            continue;

        Score score = round_score(hits->scores[i]);

        offer((Ranking *) base, (RankedHit){view, hits->documents[i], score, score});
    }
}

/* Priorities from another column say nothing here, so what they have left in must stay in. */
static void
change_column(Ranking *ranking, View *view, int source)
{
    if (ranking->priorities.count > 0)
    {
        drop_low_priorities(ranking);
        for (Size i = 0; i < ranking->candidates.count; i++)
            ranking->candidates.items[i].priority = PG_UINT32_MAX;
    }
    ranking->priorities.count = 0;
    ranking->least_priority = 0;
    ranking->view = view;
    ranking->source = source;
}

static void
take_by_order(Collector *base, View *view, const Hits *hits)
{
    Ranking *ranking = (Ranking *) base;
    const OrderKey *key = &ranking->order.items[0];

    for (int i = 0, source; i < hits->count;)
    {
        int end = hits_of_source(view, hits, i, &source);

        if (view != ranking->view || source != ranking->source)
            change_column(ranking, view, source);
        if (key->attributes)
            attribute_prefetch(&key->attributes[source], view, hits->documents + i, end - i);
        for (; i < end; i++)
        {
            uint32 priority = order_priority(key, view, source, hits->documents[i]);

            if (priority >= ranking->least_priority)
                offer(ranking, (RankedHit){view, hits->documents[i], round_score(hits->scores[i]),
                                           priority});
        }
    }
}

RankedHits
rank_hits(const Search *search, Order order, int64 wanted)
{
    Ranking ranking = {.base.take = order.count > 0 ? take_by_order : take_by_score,
                       .base.needs_scores = true,
                       .searcher = search->searcher,
                       .order = order,
                       .wanted = Min((uint64) wanted, search->searcher->documents)};

    ranking.base.raises_minimum = order.count == 0 && ranking.wanted < search->searcher->documents;
    ARRAY_RESERVE(ranking.candidates, SPARE_CANDIDATES);
    if (ranking.wanted > 0)
        scan_views(search, &ranking.base);
    drop_low_priorities(&ranking);
    if (order.count == 0)
        store_expect_one_pass(search->searcher->store, true);
    break_ties(&ranking, CurrentMemoryContext);
    return ranking.candidates;
}
