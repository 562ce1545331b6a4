#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "operate/roster.h"
#include "operate/worker.h"

/* A restore can bring a domain into a database that had none, with no call of ours. */
constexpr int64 SECOND_LOOK = 30 * USECS_PER_SEC;

constexpr int STOP_PATIENCE_MS = 5000;

Roster *roster;
bool is_sync_worker;

static shmem_request_hook_type outer_request_hook;
static shmem_startup_hook_type outer_startup_hook;
static object_access_hook_type outer_access_hook;

static bool has_written;
static bool is_announcing;

RosterEntry *
roster_find(Oid database)
{
    for (int i = 0; i < roster->count; i++)
        if (roster->entries[i].database == database)
            return &roster->entries[i];
    return nullptr;
}

/* When the roster is full, a database with nothing to sync gives up its entry. */
static RosterEntry *
find_or_add(Oid database)
{
    RosterEntry *entry = roster_find(database);

    if (entry)
        return entry;
    entry = roster_find(InvalidOid);
    if (entry == nullptr && roster->count < MAX_DATABASES)
        entry = &roster->entries[roster->count++];
    for (int i = 0; entry == nullptr && i < roster->count; i++)
        if (roster->entries[i].due_at == DT_NOEND && roster->entries[i].worker_pid == 0)
            entry = &roster->entries[i];
    if (entry)
        *entry = (RosterEntry){.database = database, .due_at = DT_NOEND};
    return entry;
}

TimestampTz
roster_due_at(const RosterEntry *entry)
{
    if (!entry->has_commit)
        return entry->due_at;
    return Min(entry->due_at, entry->wakes_on_commit ? 0 : entry->looked_at + SECOND_LOOK);
}

static void
tell(Oid database, bool is_urgent)
{
    Latch *latch = nullptr;

    SpinLockAcquire(&roster->lock);

    RosterEntry *entry = find_or_add(database);

    if (entry && (is_urgent || !entry->has_commit))
    {
        entry->has_commit = true;
        if (is_urgent)
            entry->due_at = 0;
        latch = entry->worker_pid ? entry->worker_latch : roster->launcher_latch;
    }
    SpinLockRelease(&roster->lock);
    if (latch)
        SetLatch(latch);
}

void
roster_call_worker(Oid database)
{
    tell(database, true);
}

/* While a commit is already noted, a writer pays two reads of memory and takes no lock. */
static void
note_commit(void)
{
    static const volatile RosterEntry *own;

    pg_memory_barrier();
    if (own && own->database == MyDatabaseId && own->has_commit && !is_announcing)
        return;
    tell(MyDatabaseId, is_announcing);
    own = roster_find(MyDatabaseId);
}

/* COMMIT PREPARED has no xid of its own, but it has written WAL. */
static bool
may_have_changed_rows(void)
{
    return TransactionIdIsValid(GetTopTransactionIdIfAny()) || XactLastRecEnd != InvalidXLogRecPtr;
}

static void
at_transaction_end(XactEvent event, void *context)
{
    /* A worker's own commits would wake it for ever. */
    if (event == XACT_EVENT_PRE_COMMIT)
        has_written = may_have_changed_rows() && OidIsValid(MyDatabaseId) && !is_sync_worker &&
                      MyBackendType != B_AUTOVAC_WORKER;
    if (event == XACT_EVENT_COMMIT && has_written)
        note_commit();
    if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT)
        has_written = is_announcing = false;
}

void
worker_announce_at_commit(void)
{
    is_announcing = true;
}

static int
worker_of(Oid database)
{
    SpinLockAcquire(&roster->lock);

    const RosterEntry *entry = roster_find(database);
    int pid = entry ? entry->worker_pid : 0;

    SpinLockRelease(&roster->lock);
    return pid;
}

/* DROP DATABASE has checked its rights and taken its lock, so no new worker can connect. */
static void
stop_worker_for_drop(ObjectAccessType access, Oid catalog, Oid object, int part, void *detail)
{
    if (outer_access_hook)
        outer_access_hook(access, catalog, object, part, detail);
    if (access != OAT_DROP || catalog != DatabaseRelationId)
        return;

    int pid = worker_of(object);

    if (pid != 0)
        kill(pid, SIGTERM);
    for (int waited = 0; pid != 0 && worker_of(object) == pid && waited < STOP_PATIENCE_MS;
         waited++)
    {
        CHECK_FOR_INTERRUPTS();
        pg_usleep(1000);
    }
}

static void
request_memory(void)
{
    if (outer_request_hook)
        outer_request_hook();
    RequestAddinShmemSpace(sizeof(Roster));
}

static void
attach_memory(void)
{
    bool found;

    if (outer_startup_hook)
        outer_startup_hook();
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    roster = ShmemInitStruct("sync_index roster", sizeof(Roster), &found);
    if (!found)
    {
        memset(roster, 0, sizeof(Roster));
        SpinLockInit(&roster->lock);
    }
    LWLockRelease(AddinShmemInitLock);
}

void
roster_set_up(void)
{
    outer_request_hook = shmem_request_hook;
    shmem_request_hook = request_memory;
    outer_startup_hook = shmem_startup_hook;
    shmem_startup_hook = attach_memory;
    outer_access_hook = object_access_hook;
    object_access_hook = stop_worker_for_drop;
    RegisterXactCallback(at_transaction_end, nullptr);
}

bool
worker_is_loaded(void)
{
    return roster != nullptr;
}
