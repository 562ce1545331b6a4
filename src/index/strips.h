/*
 * Regroups a batch's tokens, in place, so that a pass over some of the forms reads only theirs.
 *
 * Forms are *ranked* in the dictionary's order, and each pass takes the next ranks. The tokens are
 * cut into strips, short enough that a rank and a word's place in its strip fit in 32 bits.
 */
#ifndef SYNC_INDEX_INDEX_STRIPS_H
#define SYNC_INDEX_INDEX_STRIPS_H

#include "index/batch.h"
#include "index/term_writer.h"

constexpr int MAX_STRIP_BITS = 12;
constexpr int MAX_STRIP_TOKENS = 1 << MAX_STRIP_BITS;

/* The pass of the tokens that no pass reads. */
constexpr int NO_PASS = PG_UINT8_MAX;

typedef struct Strips
{
    const Batch *batch;
    int bits; /* of a place in a strip */
    Size count;
    struct Strip *items;
    struct SpanStarts *span_starts;
} Strips;

extern Size strips_memory(const Batch *batch);

/* `ranks` and `passes` go by token, and no rank is above `last_rank`. It overwrites the tokens. */
extern Strips strips_cut(Batch *batch, const uint32 *ranks, const uint8 *passes, uint32 last_rank);

/*
 * Takes what a strip has left of the ranks below `end_rank`, with which a pass must end. Each
 * occurrence has its form's rank for a variant. Returns how many there are.
 */
extern int strips_take(Strips *strips, Size number, uint32 end_rank, Occurrence *found);

#endif
