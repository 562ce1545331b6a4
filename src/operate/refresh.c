#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "attempt.h"
#include "compat.h"
#include "operate/refresh.h"
#include "run/monitor.h"
#include "run/record.h"

PG_FUNCTION_INFO_V1(sync_index_refresh);

static void
sync_domain(void *run)
{
    run_perform(run, nullptr);
}

Refreshed
refresh_domain(const char *name)
{
    const Row *definition = domain_find(name, LATEST, true);
    TimestampTz started_at = GetCurrentTimestamp();

    if (definition == nullptr || !domain_try_lock(DatumGetInt32(row_get(definition, "id"))))
        return (Refreshed){.was_busy = true};

    Run run = {.domain = domain_lock(name, false), .kind = RUN_SYNC, .is_scheduled = true};
    ErrorData *error = attempt_even_if_cancelled(sync_domain, &run);

    if (error == nullptr)
        return (Refreshed){.has_more = run.has_more,
                           .has_changed =
                               run.counts.inserted + run.counts.updated + run.counts.deleted > 0};

    bool gave_way = (error->sqlerrcode == ERRCODE_QUERY_CANCELED && monitor_gave_way()) ||
                    error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
                    error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED;

    record_failure(domain_lock(name, false), started_at,
                   gave_way ? "another session wanted a lock on one of its tables" : error->message,
                   gave_way);
    return (Refreshed){.was_busy = gave_way, .error = gave_way ? nullptr : error};
}

typedef struct Refresh
{
    bool may_commit;
    TimestampTz deadline;
    MemoryContext part_memory;
    StringInfoData failures; /* a line for each */
    int failure_count;
    ErrorData *first_error;
} Refresh;

/* Under a stricter level, a run could never move a watermark. */
static void
commit(const Refresh *refresh)
{
    if (!refresh->may_commit)
        return;
    SPI_commit();
    XactIsoLevel = XACT_READ_COMMITTED;
}

static void
note_failure(Refresh *refresh, const char *name, const ErrorData *error)
{
    if (error->sqlerrcode == ERRCODE_QUERY_CANCELED)
        ReThrowError((ErrorData *) error);
    appendStringInfo(&refresh->failures, "%s%s: %s", refresh->failure_count ? "\n" : "", name,
                     error->message);
    if (refresh->failure_count++ > 0)
        return;
    refresh->first_error = palloc0(sizeof(ErrorData));
    refresh->first_error->sqlerrcode = error->sqlerrcode;
    refresh->first_error->message =
        psprintf("could not refresh domain \"%s\": %s", name, error->message);
    refresh->first_error->hint = error->hint ? pstrdup(error->hint) : nullptr;
}

static void
refresh_in_parts(Refresh *refresh, const char *name)
{
    Refreshed part;

    do
    {
        MemoryContextReset(refresh->part_memory);

        MemoryContext caller = MemoryContextSwitchTo(refresh->part_memory);

        PushActiveSnapshot(GetTransactionSnapshot());
        part = refresh_domain(name);
        PopActiveSnapshot();
        commit(refresh);
        MemoryContextSwitchTo(caller);
    } while (part.has_more && GetCurrentTimestamp() < refresh->deadline);
    if (part.error)
        note_failure(refresh, name, part.error);
}

static int
compare_last_sync(const ListCell *left, const ListCell *right)
{
    TimestampTz times[] = {
        DatumGetTimestampTz(row_get(((Domain *) lfirst(left))->state, "synced_at")),
        DatumGetTimestampTz(row_get(((Domain *) lfirst(right))->state, "synced_at"))};

    return (times[0] > times[1]) - (times[0] < times[1]);
}

/* The longest unsynced come first, so that max_time starves none. */
static List *
domains_to_refresh(const char *name)
{
    List *domains = NIL;

    if (name)
        return list_make1(domain_get(name));
    foreach_ptr (Row, definition, domain_all_own())
        domains = lappend(domains, domain_of_row(definition, LATEST));
    list_sort(domains, compare_last_sync);
    return domains;
}

Datum
sync_index_refresh(PG_FUNCTION_ARGS)
{
    Refresh refresh = {.may_commit = fcinfo->context && IsA(fcinfo->context, CallContext) &&
                                     !castNode(CallContext, fcinfo->context)->atomic,
                       .deadline = DT_NOEND};

    SPI_connect_ext(refresh.may_commit ? SPI_OPT_NONATOMIC : 0);
    PushActiveSnapshot(GetTransactionSnapshot());

    const Row *arguments = row_of_arguments(fcinfo);
    const List *domains = domains_to_refresh(row_text(arguments, "domain"));

    PopActiveSnapshot();
    if (row_has(arguments, "max_time"))
        refresh.deadline = DatumGetTimestampTz(
            DirectFunctionCall2(timestamptz_pl_interval, TimestampTzGetDatum(GetCurrentTimestamp()),
                                row_get(arguments, "max_time")));
    refresh.part_memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index part", ALLOCSET_DEFAULT_SIZES);
    initStringInfo(&refresh.failures);

    /* A slot cannot be made in a transaction that has written, as the caller's may have. */
    commit(&refresh);
    foreach_ptr (Domain, domain, domains)
        if (domain == linitial(domains) || GetCurrentTimestamp() < refresh.deadline)
            refresh_in_parts(&refresh, domain->name);
    if (refresh.first_error)
        ereport(ERROR, errcode(refresh.first_error->sqlerrcode),
                errmsg_internal("%s", refresh.first_error->message),
                refresh.failure_count > 1 ? errdetail("%d domains failed:\n%s",
                                                      refresh.failure_count, refresh.failures.data)
                                          : 0,
                refresh.first_error->hint ? errhint("%s", refresh.first_error->hint) : 0);
    SPI_finish();
    PG_RETURN_VOID();
}
