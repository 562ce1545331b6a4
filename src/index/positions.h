/* Reads where a term stands in its documents, which must be asked for in order. */
#ifndef SYNC_INDEX_INDEX_POSITIONS_H
#define SYNC_INDEX_INDEX_POSITIONS_H

#include "index/postings.h"

/* Where one posting's positions are. It holds after the cursor has left the block. */
typedef struct PositionRange
{
    uint64 offset; /* of the block's positions */
    uint64 total;  /* their number */
    uint64 start;  /* among those */
    uint64 count;
} PositionRange;

typedef struct PositionReader
{
    /* Of the posting that was read last. */
    ARRAY_OF(uint32) positions;
    ARRAY_OF(uint32) variants;

    /* The block that is being read, and its last run that was decoded. */
    uint64 block_offset;
    uint64 next_run; /* the number of the run at `offset` */
    uint64 offset;
    uint32 gaps[RUN_CAPACITY];
    uint32 run_variants[RUN_CAPACITY];

    /* The cursor's block, which can be a later one. */
    PositionRange whole;
    uint32 lasts[RUN_CAPACITY]; /* the index of each posting's last position, modulo 2^32 */
} PositionReader;

extern void position_reader_destroy(PositionReader *reader);

static inline void
position_reader_forget(PositionReader *reader)
{
    reader->block_offset = PG_UINT64_MAX;
}

extern void postings_count_positions(Postings *postings);

/* Needs the block's documents to have been read. */
static inline PositionRange
postings_locate(Postings *postings, int place)
{
    if (postings->state < BLOCK_WITH_POSITIONS)
        postings_count_positions(postings);

    PositionRange range = postings->reader->whole;
    uint32 extra = postings->extra_counts[place];

    range.count = (uint64) extra + 1;
    range.start = likely(range.total <= PG_UINT32_MAX)
                      ? postings->reader->lasts[place] - extra
                      : run_sum(postings->extra_counts, place) + place;
    return range;
}

/* Each posting can be read once. Variants are read only if always asked for. */
extern PositionReader *postings_read_range(Postings *postings, const PositionRange *range,
                                           bool with_variants);

/* The same for the current document. */
static inline PositionReader *
postings_positions(Postings *postings, bool with_variants)
{
    PositionRange range = postings_locate(postings, postings->at);

    return postings_read_range(postings, &range, with_variants);
}

#endif
