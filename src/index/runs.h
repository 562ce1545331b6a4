/* Reads packed runs from a segment, whose bytes are not trusted. */
#ifndef SYNC_INDEX_INDEX_RUNS_H
#define SYNC_INDEX_INDEX_RUNS_H

#include "index/packing.h"
#include "index/segment.h"

/* A run of values this narrow cannot overflow 31 bits when it is added up. */
constexpr int MAX_SAFE_RUN_WIDTH = 23;

static inline uint32
segment_run_size(Segment *segment, uint64 offset, int count)
{
    uint32 size = run_size(segment_bytes(segment, offset, 0), count);

    if (unlikely(size == 0))
        segment_damaged(segment, "a run of numbers is invalid");
    return size;
}

/* Moves `offset` past the run. Returns the most bits that a value can have. */
static inline int
segment_read_run(Segment *segment, uint64 *offset, int count, uint32 *values)
{
    uint32 size = segment_run_size(segment, *offset, count);
    const uint8 *run = segment_bytes(segment, *offset, size);

    *offset += size;
    return run_decode(run, count, values);
}

static inline uint64
run_sum(const uint32 *values, int count)
{
    uint64 sum = 0;

    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

/* Writes ascending documents, none below `first`, as their gaps. */
static inline void
append_document_run(StringInfo buffer, const uint32 *documents, int count, uint32 first)
{
    uint32 gaps[RUN_VALUES];

    gaps[0] = documents[0] - first;
    for (int i = 1; i < count; i++)
        gaps[i] = documents[i] - documents[i - 1] - 1;
    run_append(buffer, gaps, count);
}

static inline void
segment_read_document_run(Segment *segment, uint64 *offset, int count, uint32 first,
                          uint32 *documents)
{
    bool overflows = segment_read_run(segment, offset, count, documents) > MAX_SAFE_RUN_WIDTH &&
                     run_sum(documents, count) > MAX_DOCUMENTS;

    run_accumulate(documents, count, first, documents);
    if (unlikely(overflows || documents[count - 1] >= segment->info.documents))
        segment_damaged(segment, "a term's documents are invalid");
}

#endif
