/* What the leader of a parallel read shares with its workers. */
#ifndef SYNC_INDEX_RUN_PARALLEL_JOB_H
#define SYNC_INDEX_RUN_PARALLEL_JOB_H

#include "port/atomics.h"
#include "storage/shm_mq.h"
#include "storage/shm_toc.h"
#include "utils/sharedtuplestore.h"

#include "index/remote.h"
#include "run/run.h"

constexpr int MAX_JOB_PARTS = 256;
constexpr int JOB_QUEUE_BYTES = 4 * 1024 * 1024;

/* The keys of the shared memory's table of contents. */
enum
{
    JOB_HEADER = 1,
    JOB_PARAMS,
    JOB_QUEUES,
    JOB_KEYS
};

typedef struct Job
{
    int32 domain;
    int32 source;
    RunKind kind;
    uint64 analysis;
    TimestampTz build_time;
    TimestampTz moments[MAX_JOB_PARTS][PERIOD_COUNT];
    int kilobytes; /* for each worker */
    RemoteStart stored;

    /* Workers take `step` blocks each in turn; with none, they take the keys in JOB_KEYS. */
    BlockNumber blocks;
    BlockNumber step;
    pg_atomic_uint32 workers; /* 0 until the leader knows how many it got */
    SharedFileSet files;

    pg_atomic_uint64 rows_read;
    Counts counts[FLEXIBLE_ARRAY_MEMBER]; /* of each worker */
} Job;

static inline shm_mq *
job_queue(shm_toc *contents, int worker)
{
    return (shm_mq *) ((char *) shm_toc_lookup(contents, JOB_QUEUES, false) +
                       (Size) worker * JOB_QUEUE_BYTES);
}

/* The second is a KeySource. */
extern void job_put_key(SharedTuplestoreAccessor *keys, Key key);
extern bool job_next_key(void *keys, Key *key);

#endif
