/*
 * Finds which of some documents a term has. The blocks that they fall in are looked up first, so
 * that the waits for those overlap.
 */
#ifndef SYNC_INDEX_INDEX_PROBE_H
#define SYNC_INDEX_INDEX_PROBE_H

#include "index/postings.h"

/* This many targets can be read past the last. */
constexpr int PROBE_SLACK = 16;

constexpr int TARGETS_PER_VISIT = 64;
constexpr int VISITS_AHEAD = 12;

typedef struct BlockVisit
{
    PostingsBlock block;
    int first; /* target */
    int count;
} BlockVisit;

typedef struct Probe
{
    Postings *postings;
    const uint32 *targets;
    int target_count;
    int planned; /* targets */
    int visit_count;
    int visited;

    /* The matches in the cursor's block: which target each is, and its place in the block. */
    int count;
    int matches[TARGETS_PER_VISIT];
    uint8 places[TARGETS_PER_VISIT];

    BlockVisit visits[VISITS_AHEAD];
} Probe;

/* The targets ascend, from the cursor's block on. */
static inline void
probe_begin(Probe *probe, Postings *postings, const uint32 *targets, int count)
{
    probe->postings = postings;
    probe->targets = targets;
    probe->target_count = count;
    probe->planned = probe->visit_count = probe->visited = 0;
}

/*
 * Moves the cursor to the next matches, and reads their frequencies. Returns false at the end. The
 * caller may overwrite targets up to the last match.
 */
extern bool probe_next(Probe *probe);

#endif
