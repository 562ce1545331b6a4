#include "postgres.h"

#include "miscadmin.h"

#include "search/scan.h"

/* The minimum is raised only between windows, so they start small. */
constexpr int FIRST_WINDOW = 1024;

/* Where candidates are rarer than this, windows stretch to hold as many. */
constexpr int DOCUMENTS_PER_CANDIDATE = 16;

/* A filter is tried early once fewer than one in this many hits have passed, by a margin. */
constexpr int HITS_PER_RARE_PASS = 8;

typedef struct Scan
{
    const Search *search;
    Collector *collector;
    uint32 window_size;
    uint64 filtered; /* hits, before the filter was tried early */
    uint64 passed;
} Scan;

static Hits hits;

static void
drop_from(Score ceiling)
{
    int kept = 0;

    for (int i = 0; i < hits.count; i++)
        hits_add_if(&hits, &kept, hits.documents[i], hits.scores[i], hits.scores[i] < ceiling);
    hits.count = kept;
}

static void
hand_over(Scan *scan, View *view)
{
    int count = hits.count;

    filter_hits(scan->search->filter, view, &hits);
    if (!view->early_filter)
    {
        scan->filtered += count;
        scan->passed += hits.count;
    }
    if (scan->filtered > (scan->passed + 4) * HITS_PER_RARE_PASS)
        view->early_filter = scan->search->filter;
    if (hits.count > 0)
        scan->collector->take(scan->collector, view, &hits);
}

/* Hands over the hits that score below `ceiling`, which is 0 for none. */
static void
scan_windows(Scan *scan, View *view, Scorer *scorer, Score ceiling)
{
    uint32 end = view->segment.info.documents;
    uint64 stretch = scorer->is_sparse ? Max(1, end / (scorer->cost * DOCUMENTS_PER_CANDIDATE)) : 1;

    for (Window window = {0, 0}; (window.from = scorer->next(scorer, window.to)) < end;)
    {
        CHECK_FOR_INTERRUPTS();
        window.to = Min(window.from + scan->window_size * stretch, end);
        scan->window_size = Min(scan->window_size * 2, MAX_HITS);
        scorer->collect(scorer, window, scan->collector->minimum, &hits);
        if (ceiling > 0)
            drop_from(ceiling);
        hand_over(scan, view);
    }
}

static void
scan_view(Scan *scan, View *view)
{
    const Collector *collector = scan->collector;
    const QueryPlan *plan = &scan->search->plan;
    Scorer *scorer = scorer_create(view, plan->root, collector->needs_scores ? plan->scale : 0, 0);

    if (!scorer)
        return;

    Score listed =
        scorer->shortlist && collector->raises_minimum ? scorer->shortlist(scorer, &hits) : 0;

    if (listed > 0)
        hand_over(scan, view);
    if (listed == 0 || collector->minimum < listed)
        scan_windows(scan, view, scorer, listed);
    view->early_filter = nullptr;
}

void
scan_views(const Search *search, Collector *collector)
{
    Scan scan = {search, collector, collector->raises_minimum ? FIRST_WINDOW : MAX_HITS};

    if (!search->plan.root)
        return;
    foreach_view (view, search->searcher)
        scan_view(&scan, view);
}
