/* Works out which stored documents, and which parts of them, a scope lets the caller see. */
#ifndef SYNC_INDEX_SEARCH_VISIBILITY_H
#define SYNC_INDEX_SEARCH_VISIBILITY_H

#include "search/searcher.h"

/* Gives each view its visible documents, and counts only those. It runs the caller's policies. */
extern void visibility_restrict(Searcher *searcher);

extern bool visibility_hides_joined_rows(const ScopeSource *source);
extern bool visibility_hides_spans(const ScopeSource *source);

/* Reads the layout at view->documents. Hidden spans get a weight of 0, and hidden rows no key. */
extern void visibility_read_layout(View *view, int source);

static inline bool
layout_shows_row(const Layout *layout, int32 row)
{
    return row == OWN_ROW ||
           ((uint32) row < layout->rows.count && layout->rows.items[row].key.bytes != nullptr);
}

#endif
