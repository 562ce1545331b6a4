#include "postgres.h"

#include <signal.h>

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/backend_progress.h"
#include "utils/backend_status.h"
#include "utils/syscache.h"
#include "utils/timeout.h"

#include "compat.h"
#include "domain/inventory.h"
#include "run/monitor.h"

constexpr int TICK_MS = 100;
constexpr int64 FIRST_NOTICE = 2 * USECS_PER_SEC;
constexpr int64 LONGEST_SILENCE = USECS_PER_MINUTE;

/* The server's progress slots need no preloading. Its own views pass over a command of this kind.
 */
#define PROGRESS_COMMAND_RUN ((ProgressCommandType) 0x51)

enum
{
    PROGRESS_STARTED_AT,
    PROGRESS_ROWS_READ,
    PROGRESS_ROWS_EXPECTED,
    PROGRESS_VALUES
};

/* Of the outermost run. One that a hook starts counts as part of it. */
static const Run *monitored;
static int64 progress[PROGRESS_VALUES];
static TimestampTz next_notice;

/* Shared with the signal handler. */
static const Oid *volatile tables;
static volatile int table_count;
static volatile sig_atomic_t has_ticked;
static volatile sig_atomic_t gave_way;

/* It takes no lock, being in a signal handler. A stale reading is corrected at the next tick. */
static bool
is_ddl_waiting(void)
{
    for (uint32 i = 0; i < ProcGlobal->allProcCount; i++)
    {
        const volatile PGPROC *process = &ProcGlobal->allProcs[i];
        const LOCK *lock = process->waitLock;

        if (lock == nullptr || process->waitLockMode != AccessExclusiveLock ||
            lock->tag.locktag_type != LOCKTAG_RELATION || lock->tag.locktag_field1 != MyDatabaseId)
            continue;
        for (int table = 0; table < table_count; table++)
            if (tables[table] == lock->tag.locktag_field2)
                return true;
    }
    return false;
}

static void
tick(void)
{
    has_ticked = true;
    if (table_count > 0 && !gave_way && is_ddl_waiting())
        gave_way = QueryCancelPending = InterruptPending = true;
}

/* Rolling back a subtransaction clears the slots, so they are filled anew each time. */
static void
publish(void)
{
    static const int slots[] = {PROGRESS_STARTED_AT, PROGRESS_ROWS_READ, PROGRESS_ROWS_EXPECTED};

    pgstat_progress_start_command(PROGRESS_COMMAND_RUN, (Oid) monitored->domain->id);
    pgstat_progress_update_multi_param(PROGRESS_VALUES, slots, progress);
}

/* Has a scheduled run give way to DDL on its parts' relations, on ours, and on `relations`. */
static void
give_way_on(const Run *run, List *relations)
{
    if (!run->is_scheduled)
        return;
    relations = lappend_oid(relations, catalog_table("domain_definition"));
    relations = lappend_oid(relations, catalog_table("chunks"));
    foreach_ptr (Part, part, run->domain->parts)
        relations = lappend_oid(relations, part->relation);

    Oid *oids = palloc(list_length(relations) * sizeof(Oid));

    for (int i = 0; i < list_length(relations); i++)
        oids[i] = list_nth_oid(relations, i);
    table_count = 0;
    pg_compiler_barrier();
    tables = oids;
    table_count = list_length(relations);
}

void
monitor_run(Run *run, void (*perform)(void *run))
{
    static TimeoutId timer = MAX_TIMEOUTS;

    if (monitored)
    {
        perform(run);
        return;
    }
    if (timer == MAX_TIMEOUTS)
        timer = RegisterTimeout(USER_TIMEOUT, tick);
    monitored = run;
    gave_way = false;
    memset(progress, 0, sizeof(progress));
    progress[PROGRESS_STARTED_AT] = run->parameters.build_time;
    next_notice = run->parameters.build_time + FIRST_NOTICE;
    publish();
    enable_timeout_every(timer, TimestampTzPlusMilliseconds(GetCurrentTimestamp(), TICK_MS),
                         TICK_MS);
    PG_TRY();
    {
        /* Taking the locks can itself keep a migration of several tables waiting. */
        give_way_on(run, NIL);
        perform(run);
        table_count = 0;
        CHECK_FOR_INTERRUPTS();
    }
    PG_FINALLY();
    {
        table_count = 0;
        disable_timeout(timer, false);
        pgstat_progress_end_command();
        monitored = nullptr;
    }
    PG_END_TRY();
}

static int64
estimated_rows(Oid relation)
{
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));

    if (!HeapTupleIsValid(tuple))
        return 0;

    int64 rows = (int64) Max(((Form_pg_class) GETSTRUCT(tuple))->reltuples, 0);

    ReleaseSysCache(tuple);
    return rows;
}

void
monitor_sources(const Run *run, const List *sources)
{
    List *relations = NIL;

    if (run != monitored)
        return;
    foreach_ptr (SourceRun, source, sources)
    {
        if (run->kind == RUN_BUILD || source_root(source)->progress->row == nullptr)
            progress[PROGRESS_ROWS_EXPECTED] += estimated_rows(source_definition(source)->relation);
        foreach_ptr (PartPlan, plan, run->is_scheduled ? source->plans : NIL)
            relations = list_concat(relations, inventory_of((Node *) plan->expanded).relations);
    }
    publish();
    give_way_on(run, relations);
}

static void
report(void)
{
    TimestampTz now = GetCurrentTimestamp();
    int64 elapsed = now - progress[PROGRESS_STARTED_AT];

    has_ticked = false;
    publish();
    if (now < next_notice)
        return;
    next_notice = now + Min(elapsed, LONGEST_SILENCE);
    ereport(NOTICE,
            errmsg("domain \"%s\": " INT64_FORMAT " rows read%s in " INT64_FORMAT " s",
                   monitored->domain->name, progress[PROGRESS_ROWS_READ],
                   progress[PROGRESS_ROWS_EXPECTED] >= progress[PROGRESS_ROWS_READ]
                       ? psprintf(" of about " INT64_FORMAT, progress[PROGRESS_ROWS_EXPECTED])
                       : "",
                   elapsed / USECS_PER_SEC));
}

void
monitor_count_rows(int64 count)
{
    progress[PROGRESS_ROWS_READ] += count;
    if (unlikely(has_ticked))
        report();
}

void
monitor_resume(void)
{
    if (monitored)
        publish();
}

bool
monitor_gave_way(void)
{
    return gave_way;
}

bool
monitor_find(int32 domain, RunProgress *found)
{
    pgstat_clear_backend_activity_snapshot();
    for (int i = 1; i <= pgstat_fetch_stat_numbackends(); i++)
    {
        const PgBackendStatus *backend = &BACKEND_STATUS_AT(i)->backendStatus;
        const int64 *values = backend->st_progress_param;

        if (backend->st_databaseid != MyDatabaseId ||
            backend->st_progress_command != PROGRESS_COMMAND_RUN ||
            backend->st_progress_command_target != (Oid) domain)
            continue;
        *found = (RunProgress){backend->st_procpid, values[PROGRESS_STARTED_AT],
                               values[PROGRESS_ROWS_READ], values[PROGRESS_ROWS_EXPECTED]};
        return true;
    }
    return false;
}
