/* Applies the options `sources` and `filter` to hits. */
#ifndef SYNC_INDEX_SEARCH_FILTER_H
#define SYNC_INDEX_SEARCH_FILTER_H

#include "search/condition.h"
#include "search/scorer.h"

/* Both arrays are by the scope's sources. */
typedef struct Filter
{
    bool *is_chosen;
    Condition *conditions; /* NULL for none */
} Filter;

/* Keeps the hits that are visible and pass the filter, which may be NULL. */
extern void filter_hits(const Filter *filter, View *view, Hits *hits);

/* The end of the stretch of hits from `first` that have the same source. */
extern int hits_of_source(View *view, const Hits *hits, int first, int *source);

#endif
