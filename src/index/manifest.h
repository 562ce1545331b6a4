/* The list of an index's live segments, kept in one chunk. */
#ifndef SYNC_INDEX_INDEX_MANIFEST_H
#define SYNC_INDEX_INDEX_MANIFEST_H

#include "index/store.h"

constexpr int FORMAT_VERSION = 1;
constexpr int MANIFEST_SEGMENT = 0;
constexpr int MAX_SEGMENTS = 200;

/* In an index, counting deleted documents. It leaves room for arithmetic in 32 bits. */
constexpr int MAX_DOCUMENTS = 2000000000;

typedef struct SegmentInfo
{
    uint64 id;
    uint64 bytes;
    uint32 documents; /* counting deleted ones */
    uint32 deleted;
    uint64 deletes_version; /* random, and new whenever a document is deleted */
    double total_length;    /* of all its documents */
} SegmentInfo;

typedef struct Manifest
{
    SegmentInfo *segments;
    int count;
} Manifest;

/* An index that was never written has no segments. */
extern Manifest manifest_read(Store *store);

/* Returns what is wrong with the bytes, or NULL. */
extern const char *manifest_parse(const uint8 *data, uint32 length, Manifest *manifest);

extern void manifest_write(Store *store, const Manifest *manifest);

#endif
