/* A parallel worker's part of a run. It already has the leader's user, settings and snapshot. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/parallel.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "domain/reference.h"
#include "run/key_set.h"
#include "run/parallel_job.h"
#include "run/source.h"

typedef struct Worker
{
    Job *job;
    SourceRun *source;
} Worker;

PGDLLEXPORT void sync_index_parallel_main(dsm_segment *segment, shm_toc *contents);

/* A shared tuplestore looks only at a tuple's length, so a key travels as a length and its bytes.
 */
void
job_put_key(SharedTuplestoreAccessor *keys, Key key)
{
    MinimalTuple tuple = palloc0(sizeof(MinimalTupleData) + key.length);

    tuple->t_len = sizeof(MinimalTupleData) + key.length;
    memcpy(tuple + 1, key.bytes, key.length);

    /* The store opens its files in the current memory context. */
    MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(keys));

    sts_puttuple(keys, nullptr, tuple);
    MemoryContextSwitchTo(caller);
}

bool
job_next_key(void *keys, Key *key)
{
    MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(keys));
    MinimalTuple tuple = sts_parallel_scan_next(keys, nullptr);

    MemoryContextSwitchTo(caller);
    if (tuple)
        *key = (Key){(const char *) (tuple + 1), tuple->t_len - sizeof(MinimalTupleData)};
    return tuple != nullptr;
}

static void
read_share(const Worker *worker, const Selection *selection)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index share", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    int64 before = counts_read(&worker->source->counts);

    source_read_selection(worker->source, selection);
    pg_atomic_fetch_add_u64(&worker->job->rows_read, counts_read(&worker->source->counts) - before);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
}

/*
 * Shares are dealt, not taken as a worker comes free. Most of a share's cost is paid later, when
 * its batch is written, so a worker that looks free would take far more than its part.
 */
static void
read_blocks(const Worker *worker)
{
    Job *job = worker->job;
    uint64 workers;

    while ((workers = pg_atomic_read_u32(&job->workers)) == 0)
    {
        CHECK_FOR_INTERRUPTS();
        pg_usleep(100);
    }
    for (uint64 first = (uint64) ParallelWorkerNumber * job->step; first < job->blocks;
         first += workers * job->step)
        read_share(worker,
                   &(Selection){.kind = SELECT_BLOCKS,
                                .first_block = (BlockNumber) first,
                                .end_block = (BlockNumber) Min(first + job->step, job->blocks)});
}

static void
read_batch(const Key *keys, int count, void *worker)
{
    read_share(worker, &(Selection){SELECT_KEYS, keys, count});
}

static void
read_shared_keys(Worker *worker, dsm_segment *segment, shm_toc *contents)
{
    SharedFileSetAttach(&worker->job->files, segment);

    SharedTuplestoreAccessor *keys = sts_attach(shm_toc_lookup(contents, JOB_KEYS, false),
                                                ParallelWorkerNumber, &worker->job->files);

    sts_begin_parallel_scan(keys);
    read_in_batches(job_next_key, keys, read_batch, worker);
    sts_end_parallel_scan(keys);
}

static SourceRun *
plan_like_leader(const Job *job, Jsonb *params)
{
    Run *run = palloc0(sizeof(Run));

    run->snapshot = RegisterSnapshot(GetActiveSnapshot());
    run->domain = domain_of_row(catalog_first("domain_definition", job->domain, run->snapshot),
                                run->snapshot);
    run->kind = job->kind;
    run->analysis = job->analysis;
    run->parameters = (Parameters){job->build_time, params};

    SourceRun *source = source_plan(run, part_with_id(run->domain, job->source));

    foreach_ptr (PartPlan, plan, source->plans)
        memcpy(plan->moments, job->moments[foreach_current_index(plan)], sizeof(plan->moments));
    return source;
}

void
sync_index_parallel_main(dsm_segment *segment, shm_toc *contents)
{
    Job *job = shm_toc_lookup(contents, JOB_HEADER, false);
    shm_mq *queue = job_queue(contents, ParallelWorkerNumber);
    int level = NewGUCNestLevel();

    shm_mq_set_sender(queue, MyProc);
    set_config_option("maintenance_work_mem", psprintf("%d", job->kilobytes), PGC_USERSET,
                      PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);

    shm_mq_handle *to_leader = shm_mq_attach(queue, segment, nullptr);
    Worker worker = {job, plan_like_leader(job, shm_toc_lookup(contents, JOB_PARAMS, true))};
    Run *run = worker.source->run;
    Oid language = stored_language(row_text(run->domain->definition, "language"));

    /* A worker sorts no keys, so it takes half of their room. The leader keeps the rest. */
    Size memory = writer_memory(list_length(worker.source->plans) > 1) +
                  (Size) maintenance_work_mem * 1024 / 8;

    run->writer =
        remote_begin(job->domain, analyzer_create(language), memory, &job->stored, to_leader);
    if (job->step > 0)
        read_blocks(&worker);
    else
        read_shared_keys(&worker, segment, contents);
    remote_finish(run->writer);
    job->counts[ParallelWorkerNumber] = worker.source->counts;
    shm_mq_detach(to_leader);
    UnregisterSnapshot(run->snapshot);
    AtEOXact_GUC(false, level);
}
