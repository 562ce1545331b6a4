#include "postgres.h"

#include "miscadmin.h"

#include "search/scan.h"

/* The minimum is raised only between windows, so they start small. */
#define FIRST_WINDOW 1024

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
scan_view(const Search *search, View *view, Collector *collector, uint32 *size)
{
    Scorer *scorer = scorer_create(view, search->plan.root, search->plan.scale, 0);
    uint32 end = view->segment.info.documents;

    for (Window window = {0, 0}; scorer && (window.from = scorer->next(scorer, window.to)) < end;)
    {
        CHECK_FOR_INTERRUPTS();
        window.to = Min(window.from + *size, end);
        *size = Min(*size * 2, MAX_WINDOW);
        scorer->collect(scorer, window, collector->minimum, &hits);
        drop_invisible(view);
        if (search->filter)
            filter_hits(search->filter, view, &hits);
        if (hits.count > 0)
            collector->take(collector, view, &hits);
    }
}

void
scan_views(const Search *search, Collector *collector)
{
    uint32 size = collector->may_raise_minimum ? FIRST_WINDOW : MAX_WINDOW;

    if (!search->plan.root)
        return;
    foreach_view (view, search->searcher)
        scan_view(search, view, collector, &size);
}
