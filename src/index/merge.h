/* Copies the live documents of several segments into a new one, as a stream. */
#ifndef SYNC_INDEX_INDEX_MERGE_H
#define SYNC_INDEX_INDEX_MERGE_H

#include "port/pg_bitutils.h"

#include "index/output.h"

/* Removes the old segments. */
extern SegmentInfo merge_segments(Store *store, const SegmentInfo *segments, int count,
                                  Size memory);

/* The rest is for the files that each merge one part. */

typedef struct MergeInput
{
    Segment segment;
    uint32 first;        /* the new number of its first live document */
    uint64 *deleted;     /* NULL if there are none */
    uint32 *live_before; /* each word of that bitmap */
} MergeInput;

/* A document's new number, or NO_DOCUMENT if it is deleted. */
static inline uint32
merge_renumber(const MergeInput *input, uint32 document)
{
    if (!input->deleted)
        return input->first + document;
    if (bitmap_test(input->deleted, document))
        return NO_DOCUMENT;

    uint64 below = (UINT64CONST(1) << (document % 64)) - 1;

    return input->first + input->live_before[document / 64] +
           pg_popcount64(~input->deleted[document / 64] & below);
}

extern void merge_columns(MergeInput *inputs, int count, Output *output);
extern void merge_terms(MergeInput *inputs, int count, Output *output);

#endif
