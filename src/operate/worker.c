/* A worker: syncs one database's domains while there is work, and then leaves. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_database.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/lock.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "domain/domain.h"
#include "operate/refresh.h"
#include "operate/roster.h"
#include "operate/worker.h"

/* It leaves when nothing is due for this long, so that it is in the way of no command. */
constexpr int64 LINGER = 2 * USECS_PER_SEC;

/* Commits that come in this time share one sync. */
constexpr int PAUSE_MS = 20;

constexpr int64 BUSY_RETRY = USECS_PER_SEC / 2;
constexpr int64 LONGEST_BACKOFF = 5 * USECS_PER_MINUTE;

/* One look at all of the database's domains. */
typedef struct Pass
{
    bool has_commit;
    bool wakes_on_commit;
    bool wants_commit_kept; /* a domain has not seen the commit, or there may be new ones */
    bool is_held_up;        /* a domain was busy */
    TimestampTz due_at;
} Pass;

PGDLLEXPORT void sync_index_worker_main(Datum argument);

int64
interval_microseconds(Datum interval)
{
    const Interval *span = DatumGetIntervalP(interval);
    double days = (double) span->month * DAYS_PER_MONTH + span->day;

    /* A century is as good as for ever, and cannot overflow what it is added to. */
    return (int64) Max(Min(days * USECS_PER_DAY + (double) span->time, 36500.0 * USECS_PER_DAY),
                       -1);
}

static TimestampTz
domain_due_at(const Domain *domain, bool has_commit)
{
    int failures = DatumGetInt32(row_get(domain->state, "failures"));
    int64 period = interval_microseconds(row_get(domain->definition, "sync_every"));
    TimestampTz synced_at = DatumGetTimestampTz(row_get(domain->state, "synced_at"));

    if (failures > 0)
        return DatumGetTimestampTz(row_get(domain->state, "failed_at")) +
               Min(USECS_PER_SEC << Min(failures - 1, 16), LONGEST_BACKOFF);
    if (!row_has(domain->state, "synced_at"))
        return 0;
    if (!DatumGetBool(row_get(domain->state, "follows_wal")))
        return synced_at + period;
    return has_commit ? 0 : synced_at + Max(period, HEARTBEAT);
}

static void
begin(MemoryContext memory)
{
    SetCurrentStatementStartTimestamp();
    StartTransactionCommand();
    PushActiveSnapshot(GetTransactionSnapshot());
    MemoryContextSwitchTo(memory);
}

static void
commit(MemoryContext memory)
{
    PopActiveSnapshot();
    CommitTransactionCommand();
    MemoryContextSwitchTo(memory);
}

static List *
served_domains(MemoryContext memory)
{
    List *domains = NIL;

    begin(memory);
    if (OidIsValid(get_extension_oid(EXTENSION_NAME, true)))
        foreach_ptr (Row, definition, catalog_read_all("domain_definition", GetActiveSnapshot()))
            if (row_has(definition, "sync_every"))
                domains = lappend(domains, domain_of_row(definition, GetActiveSnapshot()));
    commit(memory);
    return domains;
}

static void
sync_if_due(Pass *pass, const Domain *domain, MemoryContext memory)
{
    if (domain_due_at(domain, pass->has_commit) > GetCurrentTimestamp())
        return;
    pgstat_report_activity(STATE_RUNNING, psprintf("syncing domain \"%s\"", domain->name));
    begin(memory);

    Refreshed outcome = refresh_domain(domain->name);

    commit(memory);
    pgstat_report_activity(STATE_IDLE, nullptr);
    if (outcome.error)
        ereport(WARNING, errcode(outcome.error->sqlerrcode),
                errmsg("could not sync domain \"%s\": %s", domain->name, outcome.error->message));

    /* A hook may have written to another domain's source. */
    pass->wants_commit_kept |= outcome.was_busy || outcome.has_more || outcome.has_changed;
    if (outcome.was_busy)
        pass->is_held_up = true;
    if (outcome.has_more)
        pass->due_at = 0;
}

static void
do_pass(Pass *pass, MemoryContext memory)
{
    foreach_ptr (Domain, domain, served_domains(memory))
        sync_if_due(pass, domain, memory);
    foreach_ptr (Domain, domain, served_domains(memory))
    {
        pass->wakes_on_commit |= DatumGetBool(row_get(domain->state, "follows_wal"));
        pass->due_at = Min(pass->due_at, domain_due_at(domain, false));
    }
    pgstat_report_stat(false);
}

static void
leave_roster(int code, Datum argument)
{
    SpinLockAcquire(&roster->lock);

    RosterEntry *entry = roster_find(DatumGetObjectId(argument));

    if (entry && entry->worker_pid == MyProcPid)
        entry->worker_pid = 0;
    SpinLockRelease(&roster->lock);
}

static RosterEntry *
join_roster(Oid database)
{
    on_shmem_exit(leave_roster, ObjectIdGetDatum(database));
    SpinLockAcquire(&roster->lock);

    RosterEntry *entry = roster_find(database);

    if (entry && entry->worker_pid == 0)
    {
        entry->worker_pid = MyProcPid;
        entry->worker_latch = MyLatch;
    }
    else
        entry = nullptr;
    SpinLockRelease(&roster->lock);
    return entry;
}

/* Should the worker die in the pass, the entry still asks for another. */
static void
serve_once(RosterEntry *entry, MemoryContext memory)
{
    TimestampTz now = GetCurrentTimestamp();
    Pass pass = {.due_at = DT_NOEND};

    SpinLockAcquire(&roster->lock);
    pass.has_commit = entry->has_commit;
    entry->has_commit = false;
    entry->looked_at = now;
    entry->due_at = now + HEARTBEAT;
    SpinLockRelease(&roster->lock);

    MemoryContextReset(memory);
    do_pass(&pass, memory);

    SpinLockAcquire(&roster->lock);
    entry->wakes_on_commit = pass.wakes_on_commit;
    entry->has_commit |= pass.wants_commit_kept;
    if (entry->due_at != 0)
        entry->due_at = pass.due_at;
    SpinLockRelease(&roster->lock);
    pg_usleep(pass.is_held_up ? BUSY_RETRY : PAUSE_MS * 1000);
}

/* Copying, renaming or moving a database locks it, and then waits 5 seconds for its sessions. */
static bool
is_database_wanted(void)
{
    LOCKTAG database;

    SET_LOCKTAG_OBJECT(database, InvalidOid, DatabaseRelationId, MyDatabaseId, 0);
    if (LockAcquire(&database, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
        return true;
    LockRelease(&database, RowExclusiveLock, true);
    return false;
}

/* Returns false if nothing is due soon. */
static bool
await_work(const RosterEntry *entry)
{
    TimestampTz give_up_at = GetCurrentTimestamp() + LINGER;

    for (;;)
    {
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
        if (ConfigReloadPending)
        {
            ConfigReloadPending = false;
            ProcessConfigFile(PGC_SIGHUP);
        }
        SpinLockAcquire(&roster->lock);

        TimestampTz due_at = roster_due_at(entry);
        bool may_be_woken = entry->wakes_on_commit;

        SpinLockRelease(&roster->lock);

        TimestampTz now = GetCurrentTimestamp();

        if (roster->is_short_of_workers || is_database_wanted())
            return false;
        if (due_at <= now)
            return true;
        if (now >= give_up_at || (due_at > give_up_at && !may_be_woken))
            return false;
        (void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                         TimestampDifferenceMilliseconds(now, Min(due_at, give_up_at)),
                         PG_WAIT_EXTENSION);
    }
}

void
sync_index_worker_main(Datum argument)
{
    is_sync_worker = true;
    pqsignal(SIGTERM, die);
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    BackgroundWorkerUnblockSignals();
    BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(argument), InvalidOid, 0);

    /* It runs as a superuser in a database whose owner chooses the settings. */
    SetConfigOption("search_path", "pg_catalog, pg_temp", PGC_SUSET, PGC_S_OVERRIDE);
    SetConfigOption("default_transaction_isolation", "read committed", PGC_SUSET, PGC_S_OVERRIDE);
    /* One locked table must not hold up the other domains. */
    SetConfigOption("lock_timeout", "1s", PGC_SUSET, PGC_S_OVERRIDE);

    RosterEntry *entry = join_roster(MyDatabaseId);
    MemoryContext memory =
        AllocSetContextCreate(TopMemoryContext, "sync_index worker", ALLOCSET_DEFAULT_SIZES);

    while (entry)
    {
        serve_once(entry, memory);
        if (!await_work(entry))
            break;
    }
}
