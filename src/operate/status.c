/* The functions behind the view status, and pending(). */
#include "postgres.h"

#include "access/xlog.h"
#include "funcapi.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/builtins.h"

#include "capture/peek.h"
#include "capture/slot.h"
#include "compat.h"
#include "operate/schedule.h"
#include "operate/worker.h"
#include "run/key_set.h"
#include "run/monitor.h"

/* A scheduler is taken to have stopped when two runs in a row are this late. */
constexpr int64 GRACE = 10 * USECS_PER_SEC;

typedef struct Pending
{
    ReturnSetInfo *rows;
    const Domain *domain;
    const Part *part;
    KeyFormat *format;
    KeySet *keys;
} Pending;

PG_FUNCTION_INFO_V1(sync_index_observe_domain);
PG_FUNCTION_INFO_V1(sync_index_pending);

static TimestampTz
last_attempt(const Domain *domain)
{
    TimestampTz last = DatumGetTimestampTz(row_get(domain->definition, "scheduled_at"));

    last = Max(last, DatumGetTimestampTz(row_get(domain->state, "synced_at")));
    return Max(last, DatumGetTimestampTz(row_get(domain->state, "failed_at")));
}

static bool
waits_for_lock(int pid)
{
    const volatile PGPROC *process = BackendPidGetProc(pid);

    return process && process->waitLock != nullptr;
}

/* Why the domain's scheduler is not doing its work, or NULL. */
static const char *
stall(const Domain *domain, bool is_blocked)
{
    const Row *definition = domain->definition;
    int64 gap = PG_INT64_MAX;

    /* A standby runs no scheduler of its own, but it sees when the primary's last ran. */
    if (row_has(definition, "sync_every"))
    {
        if (!worker_is_loaded() && !RecoveryInProgress())
            return "sync_index is not in shared_preload_libraries, so sync_every has no worker";
        gap = interval_microseconds(row_get(definition, "sync_every"));
        if (DatumGetBool(row_get(domain->state, "follows_wal")))
            gap = Max(gap, HEARTBEAT);
    }
    if (row_has(definition, "schedule"))
    {
        if (schedule_is_lost(domain))
            return "its pg_cron job is missing or not active";
        gap = Min(gap, schedule_longest_gap(row_text(definition, "schedule")));
    }
    if (gap != PG_INT64_MAX && GetCurrentTimestamp() > last_attempt(domain) + 2 * gap + GRACE)
        return is_blocked ? "its run is waiting for a lock" : "its scheduled runs have stopped";
    return nullptr;
}

Datum
sync_index_observe_domain(PG_FUNCTION_ARGS)
{
    const Domain *domain = domain_get(row_text(row_of_arguments(fcinfo), "domain"));
    Row *result = row_of_result(fcinfo);
    RunProgress run;
    bool is_running = monitor_find(domain->id, &run);

    if (is_running)
    {
        row_set(result, "running_pid", Int32GetDatum(run.pid));
        row_set(result, "running_since", TimestampTzGetDatum(run.started_at));
        row_set(result, "rows_read", Int64GetDatum(run.rows_read));
        row_set_nullable(result, "rows_expected", Int64GetDatum(run.rows_expected),
                         run.rows_expected == 0);
    }
    if (!is_running || waits_for_lock(run.pid))
        row_set_text(result, "stall", stall(domain, is_running));
    if (!RecoveryInProgress() && catalog_first("capture_watch", domain->id, LATEST))
    {
        int64 retained = slot_retained_wal();

        row_set_nullable(result, "retained_wal", Int64GetDatum(retained), retained < 0);
    }
    return row_as_result(result, fcinfo);
}

static void
add_pending_row(const Pending *pending, const char *key)
{
    Row *row = row_of_type(pending->rows->setDesc);

    row_set_text(row, "source", part_with_id(pending->domain, pending->part->source)->name);
    row_set_text(row, "joined", pending->part->parent ? pending->part->name : nullptr);
    row_set_text(row, "key", key);
    tuplestore_putvalues(pending->rows->setResult, pending->rows->setDesc, row->values, row->nulls);
}

static void
collect_key(Datum *values, void *context)
{
    const Pending *pending = context;

    key_set_add(key_of_values(pending->format, values), pending->keys);
}

static void
add_pending_keys(const Key *keys, int count, void *pending)
{
    for (int i = 0; i < count; i++)
        add_pending_row(pending, key_to_cstring(keys[i]));
}

Datum
sync_index_pending(PG_FUNCTION_ARGS)
{
    const Domain *domain = domain_get(row_text(row_of_arguments(fcinfo), "domain"));
    Pending pending = {(ReturnSetInfo *) fcinfo->resultinfo, domain};
    int32 typmods[MAX_KEY_COLUMNS];

    InitMaterializedSRF(fcinfo, 0);
    if (RecoveryInProgress())
        return (Datum) 0;
    memset(typmods, -1, sizeof(typmods));

    Peek *peek = peek_begin(domain->id);

    foreach_ptr (Part, part, domain->parts)
    {
        const Watch *watch = peek_watch(peek, part->id);

        pending.part = part;
        if (watch && !watch->needs_rescan)
        {
            pending.format = key_format_create(watch->key_count, watch->key_types, typmods);
            pending.keys = key_set_create();
            peek_visit_keys(peek, watch, collect_key, &pending);
            key_set_read(pending.keys, add_pending_keys, &pending);
        }
        else if (watch || progress_read(domain, part)->row == nullptr)
            add_pending_row(&pending, nullptr);
    }
    peek_end(peek);
    return (Datum) 0;
}
