/*
 * The best few postings of a long list, stored again beside it with a bound on all the others. The
 * top hits for one word are nearly always among them, and the bound shows when they are.
 */
#ifndef SYNC_INDEX_INDEX_CHAMPIONS_H
#define SYNC_INDEX_INDEX_CHAMPIONS_H

#include "index/postings.h"

typedef struct Champions
{
    int count;
    BlockBound others;
    uint32 documents[2 * RUN_VALUES];
    uint32 frequencies[2 * RUN_VALUES];
    ShortFloat dampings[2 * RUN_VALUES]; /* only while they are being chosen */
} Champions;

extern void champions_start(Champions *champions);

/* Takes each block of the list in turn. */
extern void champions_offer(Champions *champions, const uint32 *documents,
                            const uint32 *frequencies, const ShortFloat *dampings, int count,
                            BlockBound bound);

/* `documents` is the length of the whole list. */
extern void champions_append(Champions *champions, uint32 documents, StringInfo buffer);

/* Where they are, in a list of several blocks. */
static inline uint64
champions_offset(const TermEntry *entry)
{
    return entry->postings + (uint64) term_block_count(entry) * SKIP_ENTRY_BYTES;
}

static inline bool
champions_exist(const Segment *segment, const TermEntry *entry)
{
    return segment->has_champions && term_block_count(entry) > 1;
}

extern void champions_read(Champions *champions, Segment *segment, const TermEntry *entry);

#endif
