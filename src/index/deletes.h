/* A segment's bitmap of deleted documents. Each of its pages is a chunk with a negative number. */
#ifndef SYNC_INDEX_INDEX_DELETES_H
#define SYNC_INDEX_INDEX_DELETES_H

#include "index/segment.h"

constexpr int DOCUMENTS_PER_DELETES_PAGE = CACHED_PAGE_BYTES * 8;

static inline uint32
deletes_page_count(const SegmentInfo *info)
{
    return (info->documents - 1) / DOCUMENTS_PER_DELETES_PAGE + 1;
}

static inline int32
deletes_chunk_number(uint32 page)
{
    return -1 - (int32) page;
}

/* Points at a whole page of the bitmap, until the next read from any segment. */
extern const uint8 *deletes_page(Segment *segment, uint32 page);

static inline bool
segment_is_deleted(Segment *segment, uint32 document)
{
    uint32 bit = document % DOCUMENTS_PER_DELETES_PAGE;

    return segment->info.deleted > 0 &&
           (deletes_page(segment, document / DOCUMENTS_PER_DELETES_PAGE)[bit / 8] >> (bit % 8) & 1);
}

/* The deleted ones among the 64 documents from 64 * `word`. */
extern uint64 deletes_word(Segment *segment, uint32 word);

/* Writes an empty bitmap, so that a missing page always means damage. */
extern void deletes_create(Store *store, const SegmentInfo *info);

/* Deletes more documents, given as a bitmap for each page, or NULL. Updates segment->info. */
extern void deletes_add(Segment *segment, uint64 *const *pages);

#endif
