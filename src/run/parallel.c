#include "postgres.h"

#include "access/parallel.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "optimizer/clauses.h"
#include "optimizer/paths.h"
#include "storage/bufmgr.h"
#include "storage/proc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/wait_event.h"

#include "compat.h"
#include "domain/inventory.h"
#include "run/monitor.h"
#include "run/parallel.h"
#include "run/parallel_job.h"
#include "run/set_aside.h"

/* With less, a worker makes small segments, and merging them undoes the gain. */
constexpr int MIN_WORKER_KILOBYTES = 16 * 1024;

/* Reading this many rows by key takes about as long as scanning a block. */
constexpr int KEYS_PER_BLOCK = 16;

/* Small shares even out the workers, but each share runs every join's query again. */
constexpr int SHARES_PER_WORKER = 32;

typedef struct Leader
{
    SourceRun *source;
    ParallelContext *parallel;
    Job *job;
    SharedTuplestoreAccessor *keys;
} Leader;

static bool
suits_workers(const SourceRun *source)
{
    foreach_ptr (Part, part, source->run->domain->parts)
        if (part_is_change_table(part))
            return false; /* the run is holding its snapshot in a way that workers cannot share */
    foreach_ptr (PartPlan, plan, source->plans)
    {
        const List *relations = inventory_of((Node *) plan->expanded).relations;
        Node *link =
            parameters_bind((Node *) plan->link, &source->run->parameters, OPEN_WINDOW, nullptr);

        if (plan->is_wary || max_parallel_hazard(plan->expanded) != PROPARALLEL_SAFE ||
            (link && max_parallel_hazard((Query *) link) != PROPARALLEL_SAFE))
            return false;
        for (int i = 0; i < list_length(relations); i++)
            if (get_rel_relkind(list_nth_oid(relations, i)) == RELKIND_FOREIGN_TABLE)
                return false;
    }
    return source->run->on_change == nullptr && set_aside_is_empty(source->set_aside);
}

static int
workers_for(const SourceRun *source, int64 blocks)
{
    int workers =
        Min(max_parallel_maintenance_workers, maintenance_work_mem / MIN_WORKER_KILOBYTES);

    /* Each worker beyond the second wants as much work again. */
    workers = (int) Min(workers, 1 + blocks / Max(min_parallel_table_scan_size, 1));
    return workers >= 2 && IsUnderPostmaster && suits_workers(source) ? workers : 0;
}

static void *
share(ParallelContext *parallel, uint64 key, Size size)
{
    void *memory = shm_toc_allocate(parallel->toc, size);

    shm_toc_insert(parallel->toc, key, memory);
    return memory;
}

static void
describe_job(const Leader *leader)
{
    const SourceRun *source = leader->source;
    const Run *run = source->run;
    Job *job = leader->job;

    job->domain = run->domain->id;
    job->source = source_definition(source)->id;
    job->kind = run->kind;
    job->analysis = run->analysis;
    job->build_time = run->parameters.build_time;
    job->kilobytes = maintenance_work_mem / leader->parallel->nworkers;
    foreach_ptr (PartPlan, plan, source->plans)
        memcpy(job->moments[foreach_current_index(plan)], plan->moments, sizeof(plan->moments));
    if (!source->starts_empty)
        remote_describe(run->writer, &job->stored);
    pg_atomic_init_u32(&job->workers, 0);
    pg_atomic_init_u64(&job->rows_read, 0);
}

static void
end_parallel_mode(const Leader *leader)
{
    DestroyParallelContext(leader->parallel);
    ExitParallelMode();
    PopActiveSnapshot();
}

/* Returns false if there is no shared memory for it. */
static bool
begin_parallel_mode(Leader *leader, int workers)
{
    const Run *run = leader->source->run;
    const Jsonb *params = run->parameters.values;
    Size sizes[] = {[JOB_HEADER] = offsetof(Job, counts) + workers * sizeof(Counts),
                    [JOB_PARAMS] = params ? VARSIZE(params) : 0,
                    [JOB_QUEUES] = (Size) workers * JOB_QUEUE_BYTES,
                    [JOB_KEYS] = sts_estimate(workers + 1)};

    remote_prepare(run->writer);

    /* In parallel mode the leader can insert, but only with ids that it already has. */
    (void) GetCurrentTransactionId();
    (void) GetCurrentCommandId(true);
    PushActiveSnapshot(run->snapshot);
    EnterParallelMode();

    ParallelContext *parallel =
        CreateParallelContext(EXTENSION_NAME, "sync_index_parallel_main", workers);

    for (int key = JOB_HEADER; key <= JOB_KEYS; key++)
        shm_toc_estimate_chunk(&parallel->estimator, sizes[key]);
    shm_toc_estimate_keys(&parallel->estimator, JOB_KEYS);
    InitializeParallelDSM(parallel);
    leader->parallel = parallel;
    if (parallel->seg == nullptr || parallel->nworkers == 0)
    {
        end_parallel_mode(leader);
        return false;
    }
    leader->job = memset(share(parallel, JOB_HEADER, sizes[JOB_HEADER]), 0, sizes[JOB_HEADER]);
    describe_job(leader);
    if (params)
        memcpy(share(parallel, JOB_PARAMS, sizes[JOB_PARAMS]), params, sizes[JOB_PARAMS]);
    share(parallel, JOB_QUEUES, sizes[JOB_QUEUES]);
    for (int i = 0; i < workers; i++)
        shm_mq_set_receiver(shm_mq_create(job_queue(parallel->toc, i), JOB_QUEUE_BYTES), MyProc);
    SharedFileSetInit(&leader->job->files, parallel->seg);
    leader->keys = sts_initialize(share(parallel, JOB_KEYS, sizes[JOB_KEYS]), workers + 1, workers,
                                  0, SHARED_TUPLESTORE_SINGLE_PASS, &leader->job->files, "keys");
    return true;
}

/* Returns whether the worker may still send more. */
static bool
receive_waiting(IndexWriter *writer, shm_mq_handle *queue)
{
    shm_mq_result result;
    Size length;
    void *message;

    while ((result = shm_mq_receive(queue, &length, &message, true)) == SHM_MQ_SUCCESS)
        remote_receive(writer, message, length);
    return result == SHM_MQ_WOULD_BLOCK;
}

static void
receive_all(const Leader *leader)
{
    ParallelContext *parallel = leader->parallel;
    List *queues = NIL;
    uint64 rows_counted = 0;

    for (int i = 0; i < parallel->nworkers_launched; i++)
        queues = lappend(queues, shm_mq_attach(job_queue(parallel->toc, i), parallel->seg,
                                               parallel->worker[i].bgwhandle));
    for (;;)
    {
        uint64 rows_read = pg_atomic_read_u64(&leader->job->rows_read);

        monitor_count_rows((int64) (rows_read - rows_counted));
        rows_counted = rows_read;
        for (int i = list_length(queues) - 1; i >= 0; i--)
            if (!receive_waiting(leader->source->run->writer, list_nth(queues, i)))
                queues = list_delete_nth_cell(queues, i);
        if (queues == NIL)
            return;
        (void) WaitLatch(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH, 0, PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
    }
}

/* Returns false if no worker could be had. */
static bool
run_workers(const Leader *leader)
{
    LaunchParallelWorkers(leader->parallel);
    pg_atomic_write_u32(&leader->job->workers, leader->parallel->nworkers_launched);
    if (leader->parallel->nworkers_launched == 0)
        return false;
    ereport(DEBUG1, errmsg_internal("reading %s with %d parallel workers",
                                    part_label(source_definition(leader->source)),
                                    leader->parallel->nworkers_launched));
    receive_all(leader);
    WaitForParallelWorkersToFinish(leader->parallel);
    for (int i = 0; i < leader->parallel->nworkers_launched; i++)
        counts_add(&leader->source->counts, &leader->job->counts[i]);
    return true;
}

static void
finish(const Leader *leader)
{
    end_parallel_mode(leader);
    remote_adopt(leader->source->run->writer);
}

/* Returns false unless the source is tables whose blocks can be shared out. */
static bool
measure_tables(const PartPlan *plan, BlockNumber *longest, int64 *total)
{
    const List *tables = find_all_inheritors(plan->part->relation, NoLock, nullptr);
    bool are_heaps = true;

    for (int i = 0; i < list_length(tables); i++)
    {
        Relation table = relation_open(list_nth_oid(tables, i), AccessShareLock);

        if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
        {
            are_heaps &= table->rd_rel->relam == HEAP_TABLE_AM_OID;

            BlockNumber blocks = are_heaps ? RelationGetNumberOfBlocks(table) : 0;

            *longest = Max(*longest, blocks);
            *total += blocks;
        }
        relation_close(table, NoLock);
    }
    return are_heaps;
}

bool
parallel_read_everything(SourceRun *source)
{
    const PartPlan *plan = source_root(source)->plan;
    Leader leader = {source};
    BlockNumber longest = 0;
    int64 total = 0;

    /* No worker would notice that another has had the same key. */
    if (!plan->key_is_unique || max_parallel_maintenance_workers < 2 ||
        !measure_tables(plan, &longest, &total))
        return false;

    int workers = workers_for(source, total);

    if (workers == 0 || !begin_parallel_mode(&leader, workers))
        return false;
    leader.job->blocks = longest;
    leader.job->step =
        1 + longest / workers / (list_length(source->plans) > 1 ? 1 : SHARES_PER_WORKER);

    bool is_done = run_workers(&leader);

    finish(&leader);
    return is_done;
}

static void
share_keys(const Key *keys, int count, void *store)
{
    for (int i = 0; i < count; i++)
        job_put_key(store, keys[i]);
}

bool
parallel_read_keys(SourceRun *source, KeySet *keys)
{
    Leader leader = {source};
    int workers = workers_for(source, key_set_size(keys) / KEYS_PER_BLOCK);
    Key key;

    if (workers == 0 || !begin_parallel_mode(&leader, workers))
        return false;
    key_set_read(keys, share_keys, leader.keys);
    sts_end_write(leader.keys);

    bool is_done = run_workers(&leader);

    /* The caller gets its keys back. */
    if (!is_done)
    {
        key_set_restart(keys);
        for (sts_begin_parallel_scan(leader.keys); job_next_key(leader.keys, &key);)
            key_set_add(key, keys);
        sts_end_parallel_scan(leader.keys);
    }
    finish(&leader);
    return is_done;
}
