/* One call's view of a domain: its segments, and what of them the caller may see. */
#ifndef SYNC_INDEX_SEARCH_SEARCHER_H
#define SYNC_INDEX_SEARCH_SEARCHER_H

#include "domain/scope.h"
#include "index/documents.h"
#include "index/layout.h"

typedef struct Searcher Searcher;

/* A segment, as the caller may see it. */
typedef struct View
{
    Searcher *searcher;
    int number; /* among the searcher's */
    Segment segment;
    RecordCursor dictionary;
    RecordCursor documents;
    uint64 *visible; /* NULL if every live document is */

    /* NULL, or a filter that so few hits pass that it is worth trying before they are scored. */
    const struct Filter *early_filter;

    SourceRun run;
    int run_source; /* in the scope's sources, or -1 */

    /* The document whose spans were read last. A hidden span's weight is 0. */
    uint32 layout_document;
    Layout layout;
} View;

struct Searcher
{
    const Scope *scope;
    Store *store;
    View *views;
    int view_count;
    MemoryContext context;
    MemoryContext caller;
    MemoryContext scratch;

    bool hides_documents;
    bool hides_spans;
    struct ReadableRows_hash *readable_rows; /* of the joins whose rows are checked */
    uint64 stored_documents;
    uint64 documents; /* among which a term's rarity is measured */
    float mean_length;
};

/* Switches to a memory context that lasts until searcher_close. */
extern Searcher *searcher_open(const text *domain);
extern void searcher_close(Searcher *searcher);

/* A context that is emptied by the next call of this. */
extern MemoryContext searcher_scratch(Searcher *searcher);

static inline bool
searcher_hides(const Searcher *searcher)
{
    return searcher->hides_documents || searcher->hides_spans;
}

/* The source's place in the scope, or -1. */
extern int searcher_find_source(const Searcher *searcher, int32 id);

#define foreach_view(view, searcher)                                                               \
    for (View *view = (searcher)->views; view < (searcher)->views + (searcher)->view_count; view++)

/* Whether the document is live and the caller may read it. */
extern bool view_shows(View *view, uint32 document);

/* The place of a visible document's source in the scope. */
extern int view_source(View *view, uint32 document);

/* Valid until the next call on the view. */
extern Key view_key(View *view, uint32 document);

/* Whether part of a visible document can be hidden. */
extern bool view_hides_spans(View *view, uint32 document);

/* Needs a source that hides joined rows. */
extern bool view_shows_row(View *view, uint32 document, int32 row);

/* The length of what is visible of a document. */
extern float view_length(View *view, uint32 document);

typedef struct Weighing
{
    bool is_visible;  /* at least one of the positions is */
    uint32 frequency; /* the weight of those that are, and are in the field */
} Weighing;

/* `fields` has a field's number for each of the scope's sources. It is NULL for any field. */
extern Weighing view_weigh(View *view, uint32 document, const int *fields, const uint32 *positions,
                           Size count);

#endif
