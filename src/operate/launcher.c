/* The launcher: starts a worker for each database that is due. */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "catalog.h"
#include "operate/roster.h"
#include "operate/worker.h"

constexpr int RESTART_SECONDS = 5;

/* A worker that stops before it has said when it is next wanted is started again after this. */
constexpr int64 RETRY = 5 * USECS_PER_SEC;

constexpr int64 RETRY_WITHOUT_SLOT = USECS_PER_SEC / 10;
constexpr int LONGEST_SLEEP_MS = 60 * 1000;

PGDLLEXPORT void sync_index_launcher_main(Datum argument);

/* By position in the roster. */
static BackgroundWorkerHandle *handles[MAX_DATABASES];

static BackgroundWorker
describe_worker(const char *type, const char *function)
{
    BackgroundWorker worker = {.bgw_flags =
                                   BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
                               .bgw_start_time = BgWorkerStart_RecoveryFinished,
                               .bgw_restart_time = BGW_NEVER_RESTART,
                               .bgw_library_name = EXTENSION_NAME};

    strlcpy(worker.bgw_name, type, sizeof(worker.bgw_name));
    strlcpy(worker.bgw_type, type, sizeof(worker.bgw_type));
    strlcpy(worker.bgw_function_name, function, sizeof(worker.bgw_function_name));
    return worker;
}

void
worker_set_up(void)
{
    BackgroundWorker launcher = describe_worker("sync_index launcher", "sync_index_launcher_main");

    if (!process_shared_preload_libraries_in_progress)
        return;
    roster_set_up();
    launcher.bgw_restart_time = RESTART_SECONDS;
    RegisterBackgroundWorker(&launcher);
}

/* Leaves a transaction open, in whose memory the list of OIDs is. */
static List *
open_databases(void)
{
    List *databases = NIL;
    HeapTuple tuple;

    StartTransactionCommand();
    (void) GetTransactionSnapshot();

    Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
    TableScanDesc scan = table_beginscan_catalog(catalog, 0, nullptr);

    while ((tuple = heap_getnext(scan, ForwardScanDirection)) != nullptr)
    {
        Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);

        if (database->datallowconn && !database->datistemplate &&
            !database_is_invalid_form(database))
            databases = lappend_oid(databases, database->oid);
    }
    table_endscan(scan);
    table_close(catalog, AccessShareLock);
    return databases;
}

static void
call_for_every_database(void)
{
    const List *databases = open_databases();

    for (int i = 0; i < list_length(databases); i++)
        roster_call_worker(list_nth_oid(databases, i));
    CommitTransactionCommand();
}

static bool
can_connect_to(Oid database)
{
    bool found = list_member_oid(open_databases(), database);

    CommitTransactionCommand();
    return found;
}

static bool
has_worker(int position)
{
    pid_t pid;

    if (handles[position] && GetBackgroundWorkerPid(handles[position], &pid) == BGWH_STOPPED)
    {
        pfree(handles[position]);
        handles[position] = nullptr;
    }
    return handles[position] != nullptr;
}

static bool
start_worker(int position, Oid database)
{
    BackgroundWorker worker = describe_worker("sync_index worker", "sync_index_worker_main");
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

    worker.bgw_main_arg = ObjectIdGetDatum(database);
    worker.bgw_notify_pid = MyProcPid;

    bool is_started = RegisterDynamicBackgroundWorker(&worker, &handles[position]);

    MemoryContextSwitchTo(caller);
    return is_started;
}

/* Returns when the entry next needs the launcher, or 0 if it needs a worker and none is free. */
static TimestampTz
serve(int position, TimestampTz now)
{
    RosterEntry *entry = &roster->entries[position];

    if (has_worker(position))
        return DT_NOEND;
    SpinLockAcquire(&roster->lock);

    RosterEntry seen = *entry;

    SpinLockRelease(&roster->lock);
    if (!OidIsValid(seen.database) || seen.worker_pid != 0)
        return OidIsValid(seen.database) ? now + RETRY : DT_NOEND;
    if (roster_due_at(&seen) > now)
        return roster_due_at(&seen);

    bool exists = can_connect_to(seen.database);

    SpinLockAcquire(&roster->lock);
    if (entry->database == seen.database)
        *entry = (RosterEntry){.database = exists ? seen.database : InvalidOid,
                               .has_commit = true,
                               .due_at = exists ? now + RETRY : DT_NOEND,
                               .looked_at = now};
    SpinLockRelease(&roster->lock);
    if (!exists || start_worker(position, seen.database))
        return DT_NOEND;
    SpinLockAcquire(&roster->lock);
    entry->due_at = 0;
    SpinLockRelease(&roster->lock);
    return 0;
}

void
sync_index_launcher_main(Datum argument)
{
    int first = 0;

    pqsignal(SIGTERM, die);
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    BackgroundWorkerUnblockSignals();
    BackgroundWorkerInitializeConnection(nullptr, nullptr, 0);
    roster->launcher_latch = MyLatch;
    call_for_every_database();
    for (;;)
    {
        TimestampTz now = GetCurrentTimestamp();
        TimestampTz next = DT_NOEND;
        int count = roster->count;

        /* When workers are short, the first database to go without is the next to be served. */
        for (int i = 0; i < count && next != 0; i++)
        {
            TimestampTz due_at = serve((first + i) % count, now);

            next = Min(next, due_at);
            if (next == 0)
                first = (first + i) % count;
        }
        roster->is_short_of_workers = next == 0;
        next = next == 0 ? now + RETRY_WITHOUT_SLOT
                         : Min(next, TimestampTzPlusMilliseconds(now, LONGEST_SLEEP_MS));
        (void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                         TimestampDifferenceMilliseconds(now, next), PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
        if (ConfigReloadPending)
        {
            ConfigReloadPending = false;
            ProcessConfigFile(PGC_SIGHUP);
        }
    }
}
