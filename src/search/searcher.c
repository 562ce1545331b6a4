#include "postgres.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "index/deletes.h"
#include "index/postings.h"
#include "search/searcher.h"
#include "search/visibility.h"

/* Enough for most searches, which then never call malloc. */
constexpr int FIRST_BLOCK_BYTES = 128 * 1024;

/* The context of the last search that ended well. One that fails goes with its parent. */
static MemoryContext spare_context;

static MemoryContext
take_context(void)
{
    MemoryContext context = spare_context;

    spare_context = nullptr;
    if (!context)
        return AllocSetContextCreate(CurrentMemoryContext, "sync_index search", FIRST_BLOCK_BYTES,
                                     FIRST_BLOCK_BYTES, ALLOCSET_DEFAULT_MAXSIZE);
    MemoryContextSetParent(context, CurrentMemoryContext);
    return context;
}

static void
return_context(MemoryContext context)
{
    if (spare_context)
        MemoryContextDelete(spare_context);
    MemoryContextReset(context);
    MemoryContextSetParent(context, TopMemoryContext);
    spare_context = context;
}

static void
open_views(Searcher *searcher)
{
    Manifest manifest = manifest_read(searcher->store);
    double total_length = 0;

    searcher->view_count = manifest.count;
    searcher->views = palloc0(manifest.count * sizeof(View));
    foreach_view (view, searcher)
    {
        view->searcher = searcher;
        view->number = view - searcher->views;
        view->layout_document = NO_DOCUMENT;
        segment_open(&view->segment, searcher->store, &manifest.segments[view->number]);
        dictionary_open(&view->dictionary, &view->segment);
        documents_open(&view->documents, &view->segment);
        searcher->stored_documents += view->segment.info.documents;
        total_length += view->segment.info.total_length;
    }
    searcher->documents = searcher->stored_documents;
    searcher->mean_length = total_length > 0 ? total_length / searcher->documents : 1;
}

Searcher *
searcher_open(const text *domain)
{
    const Scope *scope = scope_of_domain(domain);
    MemoryContext context = take_context();
    MemoryContext caller = MemoryContextSwitchTo(context);
    Searcher *searcher = palloc0(sizeof(Searcher));

    searcher->scope = scope;
    searcher->context = context;
    searcher->caller = caller;
    searcher->store = store_open(scope->index, GetActiveSnapshot());
    open_views(searcher);
    if (!scope->is_whole)
        visibility_restrict(searcher);
    return searcher;
}

void
searcher_close(Searcher *searcher)
{
    store_close(searcher->store);
    MemoryContextSwitchTo(searcher->caller);
    return_context(searcher->context);
}

MemoryContext
searcher_scratch(Searcher *searcher)
{
    if (searcher->scratch)
        MemoryContextReset(searcher->scratch);
    else
        searcher->scratch =
            AllocSetContextCreate(searcher->context, "sync_index scratch", ALLOCSET_DEFAULT_SIZES);
    return searcher->scratch;
}

int
searcher_find_source(const Searcher *searcher, int32 id)
{
    for (int i = 0; i < searcher->scope->source_count; i++)
        if (searcher->scope->sources[i].id == id)
            return i;
    return -1;
}

bool
view_shows(View *view, uint32 document)
{
    return view->visible ? bitmap_test(view->visible, document)
                         : !segment_is_deleted(&view->segment, document);
}

int
view_source(View *view, uint32 document)
{
    if (document < view->run.from || document >= view->run.to)
    {
        view->run = segment_source_run(&view->segment, document);
        view->run_source = searcher_find_source(view->searcher, view->run.source);
    }
    if (view->run_source < 0)
        segment_damaged(&view->segment, "a document's source is unknown");
    return view->run_source;
}

Key
view_key(View *view, uint32 document)
{
    records_move_to(&view->documents, document);
    return records_key(&view->documents);
}

bool
view_hides_spans(View *view, uint32 document)
{
    return view->searcher->hides_spans &&
           visibility_hides_spans(&view->searcher->scope->sources[view_source(view, document)]);
}

static const Layout *
view_layout(View *view, uint32 document)
{
    if (view->layout_document == document)
        return &view->layout;

    MemoryContext caller = MemoryContextSwitchTo(view->searcher->context);

    if (view->layout_document == NO_DOCUMENT)
        layout_init(&view->layout);
    view->layout_document = document;
    records_move_to(&view->documents, document);
    if (view_hides_spans(view, document))
        visibility_read_layout(view, view_source(view, document));
    else
        layout_read(&view->layout, &view->documents, false);
    MemoryContextSwitchTo(caller);
    return &view->layout;
}

bool
view_shows_row(View *view, uint32 document, int32 row)
{
    return row == OWN_ROW || layout_shows_row(view_layout(view, document), row);
}

float
view_length(View *view, uint32 document)
{
    const Layout *layout = view_hides_spans(view, document) ? view_layout(view, document) : nullptr;
    uint64 weight = 0;

    /* A document's only span is visible, or nothing would have matched. */
    if (!layout || layout->spans.count <= 1)
        return short_float_decode(segment_document_length(&view->segment, document));
    for (Size i = 0; i < layout->spans.count; i++)
        weight += (uint64) layout->spans.items[i].words * layout->spans.items[i].weight;
    return short_float_decode(length_of_weight(weight));
}

Weighing
view_weigh(View *view, uint32 document, const int *fields, const uint32 *positions, Size count)
{
    if (count == 0 || (!fields && !view->segment.has_weights && !view_hides_spans(view, document)))
        return (Weighing){count > 0, Min(count * UNIT_WEIGHT, MAX_FREQUENCY)};

    const Layout *layout = view_layout(view, document);
    int field = fields ? fields[view_source(view, document)] : 0;
    bool is_visible = false;
    uint64 frequency = 0;
    uint64 span_end = 0;

    for (Size i = 0, at = 0; i < layout->spans.count && at < count; i++)
    {
        const StoredSpan *span = &layout->spans.items[i];

        for (span_end += span->words + 1; at < count && positions[at] < span_end; at++)
        {
            is_visible |= span->weight > 0;
            frequency += !fields || span->field == field ? span->weight : 0;
        }
    }
    return (Weighing){is_visible, Min(frequency, MAX_FREQUENCY)};
}
