/* Runs a plan over every view, and hands the visible hits to a collector. */
#ifndef SYNC_INDEX_SEARCH_SCAN_H
#define SYNC_INDEX_SEARCH_SCAN_H

#include "search/filter.h"

typedef struct Search
{
    Searcher *searcher;
    QueryPlan plan;
    const Filter *filter; /* NULL for none */
} Search;

typedef struct Collector Collector;

struct Collector
{
    /* Takes one window's hits. It must run no search itself. */
    void (*take)(Collector *collector, View *view, const Hits *hits);

    /* Lower scores are of no use to it. It may raise this at any time. */
    Score minimum;
    bool raises_minimum; /* false if it never does */
    bool needs_scores;
};

extern void scan_views(const Search *search, Collector *collector);

#endif
