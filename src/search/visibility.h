/* Works out which stored documents, and which parts of them, a scope lets the caller see. */
#ifndef SYNC_INDEX_SEARCH_VISIBILITY_H
#define SYNC_INDEX_SEARCH_VISIBILITY_H

#include "search/searcher.h"

/* Gives each view its visible documents, and counts only those. */
extern void visibility_restrict(Searcher *searcher);

extern bool visibility_hides_spans(const ScopeSource *source);

/* Reads the layout at view->documents, and sets the weights of its hidden spans to 0. */
extern void visibility_read_layout(View *view, int source);

#endif
