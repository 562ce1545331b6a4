/* Scores a term straight from its postings, a block at a time. */
#include "postgres.h"

#include "index/champions.h"
#include "search/filter.h"

typedef struct TermScorer
{
    Scorer base;
    Bm25 bm25;
    View *view;
    const TermEntry *entry;
    Postings *postings; /* NULL until it is needed */
} TermScorer;

static Postings *
postings_of(TermScorer *scorer)
{
    if (unlikely(!scorer->postings))
    {
        scorer->postings = postings_create(&scorer->view->segment);
        postings_start(scorer->postings, scorer->entry);
    }
    return scorer->postings;
}

static uint32
term_next(Scorer *base, uint32 from)
{
    return postings_next_possible(postings_of((TermScorer *) base), from);
}

static Score
term_bound(Scorer *base, Window window)
{
    TermScorer *scorer = (TermScorer *) base;

    return postings_bound(postings_of(scorer), &scorer->bm25, window);
}

/* Lists the block's postings, from the cursor up to `end`, that are frequent enough. */
static void
list_block(Postings *postings, int end, uint32 least_frequency, Hits *hits)
{
    int first = hits->count;

    postings_need_frequencies(postings);

    uint32 unit = postings->unit;

    hits_add_at_least(hits, postings->documents + postings->at,
                      postings->extra_units + postings->at, end - postings->at,
                      least_frequency > unit && unit > 0 ? (least_frequency - 1) / unit : 0);
    for (int i = first, count = hits->count; i < count; i++)
        hits->scores[i] = frequency_of_units(hits->scores[i], unit);
    postings->at = Min(end, postings->size - 1);
}

static void
term_list(Scorer *base, Window window, Score minimum, Hits *hits)
{
    TermScorer *scorer = (TermScorer *) base;
    Postings *postings = postings_of(scorer);

    hits->count = 0;
    for (uint32 from = window.from; from < window.to && postings_find_block(postings, from);
         from = postings->block.skip.last + 1)
    {
        if (postings_block_bound(postings, &scorer->bm25) < minimum)
            continue;
        if (postings_seek(postings, from) >= window.to)
            break;
        list_block(postings, postings_end_of_window(postings, window),
                   postings_least_frequency(postings, &scorer->bm25, minimum), hits);
    }
}

static void
term_score(Scorer *base, Score minimum, Hits *hits)
{
    const TermScorer *scorer = (TermScorer *) base;

    bm25_score_many(&scorer->bm25, &scorer->view->segment, hits->documents, hits->scores,
                    hits->count, hits->scores);
    if (minimum > 1)
        hits_keep_at_least(hits, minimum);
}

static void
term_collect(Scorer *base, Window window, Score minimum, Hits *hits)
{
    View *view = ((TermScorer *) base)->view;

    term_list(base, window, minimum, hits);
    if (view->early_filter)
        filter_hits(view->early_filter, view, hits);
    term_score(base, minimum, hits);
}

/* Matches that wait to be scored together, so that the waits for their lengths overlap. */
typedef struct Unscored
{
    int count;
    int candidates[RUN_CAPACITY];
    uint32 documents[RUN_CAPACITY];
    uint32 frequencies[RUN_CAPACITY];
} Unscored;

static void
score_waiting(const TermScorer *scorer, Unscored *waiting, Score *scores)
{
    bm25_score_many(&scorer->bm25, &scorer->view->segment, waiting->documents, waiting->frequencies,
                    waiting->count, waiting->frequencies);
    for (int i = 0; i < waiting->count; i++)
        scores[waiting->candidates[i]] = waiting->frequencies[i];
    waiting->count = 0;
}

static void
term_probe(Scorer *base, const Hits *candidates, Score *scores)
{
    TermScorer *scorer = (TermScorer *) base;
    Postings *postings = postings_of(scorer);
    Unscored waiting;
    Probe probe;

    memset(scores, 0, candidates->count * sizeof(Score));
    waiting.count = 0;
    for (probe_begin(&probe, postings, candidates->documents, candidates->count);
         probe_next(&probe);)
    {
        if (waiting.count + probe.count > RUN_VALUES)
            score_waiting(scorer, &waiting, scores);
        for (int i = 0, at = waiting.count; i < probe.count; i++, at++)
        {
            waiting.candidates[at] = probe.matches[i];
            waiting.documents[at] = candidates->documents[probe.matches[i]];
            waiting.frequencies[at] = postings_frequency_at(postings, probe.places[i]);
        }
        waiting.count += probe.count;
    }
    score_waiting(scorer, &waiting, scores);
}

static Score
term_shortlist(Scorer *base, Hits *hits)
{
    const TermScorer *scorer = (TermScorer *) base;
    Champions champions;

    if (!champions_exist(&scorer->view->segment, scorer->entry))
        return 0;
    champions_read(&champions, &scorer->view->segment, scorer->entry);
    bm25_score_many(&scorer->bm25, &scorer->view->segment, champions.documents,
                    champions.frequencies, champions.count, champions.frequencies);

    Score least = bm25_block_bound(&scorer->bm25, champions.others) + 1;

    hits->count = 0;
    hits_add_at_least(hits, champions.documents, champions.frequencies, champions.count, least);
    return least;
}

Scorer *
term_scorer_create(View *view, const Step *step, double scale)
{
    const TermEntry *entry = &step->words[0].entries[view->number];

    if (entry->documents == 0)
        return nullptr;

    TermScorer *scorer = palloc(sizeof(TermScorer));

    *scorer =
        (TermScorer){.base = {term_next, term_bound, term_collect, term_probe, entry->documents,
                              entry->documents <= MAX_HITS, term_list, term_score, term_shortlist},
                     .bm25 = bm25_for(view, step, scale),
                     .view = view,
                     .entry = entry};
    return &scorer->base;
}
