#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "index/deletes.h"
#include "search/visibility.h"

static void
show_whole_sources(View *view)
{
    Segment *segment = &view->segment;

    for (SourceRun run = {0}; run.to < segment->info.documents;)
    {
        CHECK_FOR_INTERRUPTS();
        run = segment_source_run(segment, run.to);
        if (searcher_find_source(view->searcher, run.source) >= 0)
            bitmap_set_range(view->visible, run.from, run.to);
    }
}

/* Returns how many documents stay visible. */
static uint64
hide_deleted(View *view)
{
    Size words = BITMAP_WORDS(view->segment.info.documents);

    for (uint32 word = 0; word < words && view->segment.info.deleted > 0; word++)
        view->visible[word] &= ~deletes_word(&view->segment, word);
    return pg_popcount((const char *) view->visible, words * sizeof(uint64));
}

void
visibility_restrict(Searcher *searcher)
{
    const Scope *scope = searcher->scope;

    searcher->hides_documents = true;
    for (int i = 0; i < scope->source_count; i++)
        searcher->hides_spans |= visibility_hides_spans(&scope->sources[i]);
    searcher->documents = 0;
    foreach_view (view, searcher)
    {
        view->visible = bitmap_create(view->segment.info.documents);
        show_whole_sources(view);
        searcher->documents += hide_deleted(view);
    }
}

bool
visibility_hides_spans(const ScopeSource *source)
{
    return source->hidden_fields != NULL;
}

void
visibility_read_layout(View *view, int source_number)
{
    const ScopeSource *source = &view->searcher->scope->sources[source_number];
    Layout *layout = &view->layout;

    layout_read(layout, &view->documents, false);
    for (StoredSpan *span = layout->spans.items; span < layout->spans.items + layout->spans.count;
         span++)
        if (span->field >= source->field_count || bms_is_member(span->field, source->hidden_fields))
            span->weight = 0;
}
