/*
 * Several processes writing one index. A parallel worker cannot insert, so its writer sends what
 * it makes, and what it has seen and deleted, to the leader's. No two may be given the same key.
 */
#ifndef SYNC_INDEX_INDEX_REMOTE_H
#define SYNC_INDEX_INDEX_REMOTE_H

#include "storage/shm_mq.h"

#include "index/manifest.h"
#include "index/writer.h"

/* The stored segments that a worker compares documents with. With none, every document is new. */
typedef struct RemoteStart
{
    int count;
    SegmentInfo segments[MAX_SEGMENTS];
} RemoteStart;

/* In a worker. Every put promises a fresh key. */
extern IndexWriter *remote_begin(int32 index, Analyzer *analyzer, Size memory, RemoteStart *start,
                                 shm_mq_handle *queue);
extern void remote_finish(IndexWriter *writer);

/* In the leader, before the workers start: gives up the memory that its own documents hold. */
extern void remote_prepare(IndexWriter *writer);
extern void remote_describe(const IndexWriter *writer, RemoteStart *start);

/* For each message from a worker. */
extern void remote_receive(IndexWriter *writer, const void *message, Size length);

/* Once parallel mode has ended. */
extern void remote_adopt(IndexWriter *writer);

#endif
