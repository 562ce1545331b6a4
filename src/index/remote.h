/*
 * Several processes writing one index. A parallel worker cannot insert, so its writer sends what
 * it makes, and what it has seen and deleted, to the leader's. No two may be given the same key.
 */
#ifndef SYNC_INDEX_INDEX_REMOTE_H
#define SYNC_INDEX_INDEX_REMOTE_H

#include "storage/shm_mq.h"

#include "index/writer.h"

/* In a worker. Every put promises a fresh key. With `is_blind`, every document is new. */
extern IndexWriter *remote_begin(int32 index, Analyzer *analyzer, Size memory, bool is_blind,
                                 shm_mq_handle *queue);
extern void remote_finish(IndexWriter *writer);

/* In the leader, before the workers start: gives up the memory that its own documents hold. */
extern void remote_prepare(IndexWriter *writer);

/* For each message from a worker. */
extern void remote_receive(IndexWriter *writer, const void *message, Size length);

/* Once parallel mode has ended. */
extern void remote_adopt(IndexWriter *writer);

#endif
