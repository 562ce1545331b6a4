#include "postgres.h"

#include "miscadmin.h"

#include "search/scan.h"

/* The minimum is raised only between windows, so they start small. */
constexpr int FIRST_WINDOW = 1024;

typedef struct Scan
{
    const Search *search;
    Collector *collector;
    uint32 window_size;
} Scan;

static Hits hits;

static void
drop_invisible(View *view)
{
    int kept = 0;

    if (!view->visible && view->segment.info.deleted == 0)
        return;
    for (int i = 0; i < hits.count; i++)
        hits_add_if(&hits, &kept, hits.documents[i], hits.scores[i],
                    view_shows(view, hits.documents[i]));
    hits.count = kept;
}

static void
drop_from(Score ceiling)
{
    int kept = 0;

    for (int i = 0; i < hits.count; i++)
        hits_add_if(&hits, &kept, hits.documents[i], hits.scores[i], hits.scores[i] < ceiling);
    hits.count = kept;
}

/* Hands over the hits that score from `least` up to but not `ceiling`, which is 0 for none. */
static void
scan_scores(Scan *scan, View *view, Scorer *scorer, Score least, Score ceiling)
{
    Collector *collector = scan->collector;
    uint32 end = view->segment.info.documents;

    for (Window window = {0, 0}; (window.from = scorer->next(scorer, window.to)) < end;)
    {
        CHECK_FOR_INTERRUPTS();
        window.to = Min(window.from + scan->window_size, end);
        scan->window_size = Min(scan->window_size * 2, MAX_WINDOW);
        scorer->collect(scorer, window, Max(collector->minimum, least), &hits);
        if (ceiling > 0)
            drop_from(ceiling);
        drop_invisible(view);
        if (scan->search->filter)
            filter_hits(scan->search->filter, view, &hits);
        if (hits.count > 0)
            collector->take(collector, view, &hits);
    }
}

/* A few more are asked for, where some of the best may have been deleted. */
static Score
guess_minimum(const Scan *scan, const View *view, Scorer *scorer)
{
    const SegmentInfo *info = &view->segment.info;
    uint64 count = scan->collector->wanted;

    if (count == 0 || scan->collector->minimum > 0 || !scorer->guess || scan->search->filter ||
        view->visible)
        return 0;
    if (info->deleted > 0)
        count += 2 + 3 * count * info->deleted / info->documents;
    return count <= MAX_GUESSED ? scorer->guess(scorer, (int) count) : 0;
}

/* A guess saves finding the minimum step by step. One that proves too high costs a second scan. */
static void
scan_view(Scan *scan, View *view)
{
    const QueryPlan *plan = &scan->search->plan;
    double scale = scan->collector->needs_scores ? plan->scale : 0;
    Scorer *scorer = scorer_create(view, plan->root, scale, 0);

    if (!scorer)
        return;

    Score guess = guess_minimum(scan, view, scorer);

    if (guess > 0)
        scan->window_size = MAX_WINDOW;
    scan_scores(scan, view, scorer, guess, 0);
    if (scan->collector->minimum < guess)
        scan_scores(scan, view, scorer_create(view, plan->root, scale, 0), 0, guess);
}

void
scan_views(const Search *search, Collector *collector)
{
    Scan scan = {search, collector, collector->wanted > 0 ? FIRST_WINDOW : MAX_WINDOW};

    if (!search->plan.root)
        return;
    foreach_view (view, search->searcher)
        scan_view(&scan, view);
}
