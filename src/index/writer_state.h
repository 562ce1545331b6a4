/* The inside of an IndexWriter, for writer.c and remote.c. */
#ifndef SYNC_INDEX_INDEX_WRITER_STATE_H
#define SYNC_INDEX_INDEX_WRITER_STATE_H

#include "index/batch.h"
#include "index/keys.h"
#include "index/writer.h"

/* Open segments, with the means to find their documents. */
typedef struct SegmentSet
{
    int count;
    Segment *segments;
    KeyFinder *finders;
} SegmentSet;

/* A set of a segment's documents, whose pages are allocated as they are needed. */
typedef uint64 **Marks;

struct IndexWriter
{
    MemoryContext context;
    Store *store;
    Analyzer *analyzer;
    Size memory;

    /* What was stored before the writer began, with marks for each segment. */
    SegmentSet stored;
    Marks *seen;
    Marks *deleted;
    bool has_deleted;

    /* What it has added. All of that is seen, so none of it is ever deleted. */
    Batch *batch;
    Manifest written;
    uint64
        written_bytes; /* not counting workers', since merging in one process undoes their gain */
    MemoryContext written_context;
    SegmentSet written_set; /* opened when first needed */
    List *received;         /* segments from workers, not yet among the written */
};

/* `stored` is NULL for the index's own manifest. */
extern IndexWriter *writer_begin(int32 index, Analyzer *analyzer, Size memory,
                                 const Manifest *stored);
extern void writer_write_batch(IndexWriter *writer);
extern void writer_add_segment(IndexWriter *writer, SegmentInfo info);
extern void writer_make_room(IndexWriter *writer);

#endif
