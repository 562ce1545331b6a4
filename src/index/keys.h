/* Finds a segment's document by its source and key. */
#ifndef SYNC_INDEX_INDEX_KEYS_H
#define SYNC_INDEX_INDEX_KEYS_H

#include "index/documents.h"
#include "index/pairs.h"

extern uint32 key_hash(int32 source, Key key);

/* The section of key hashes holds pairs of a hash and a document, in ascending order. */
extern Pair segment_key_hash_entry(Segment *segment, uint32 number);

typedef struct KeyFinder
{
    Segment *segment;
    RecordCursor documents; /* at the document last found */
    SourceRun run;
    uint32 expected; /* the document after that one */
} KeyFinder;

extern void key_finder_open(KeyFinder *finder, Segment *segment);

/*
 * Looks for a live document in the segments of `count` finders. Keys tend to come in the order in
 * which they were stored, so it first tries each segment's next document. Returns the number of
 * the finder whose cursor is at the document, or -1.
 */
extern int key_finders_find(KeyFinder *finders, int count, int32 source, Key key);

/*
 * Sets the bit of each live document that has one of the keys, in one pass over the segment.
 * `hashes` pairs each key's hash with its number, and is sorted.
 */
extern void segment_mark_keys(Segment *segment, int32 source, const Key *keys, const Pairs *hashes,
                              uint64 *bitmap);

#endif
