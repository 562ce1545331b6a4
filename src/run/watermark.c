#include "postgres.h"

#include "access/twophase.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/backend_status.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "domain/parameters.h"
#include "domain/statement.h"
#include "run/watermark.h"

/* A backend reads its clock a moment before it reports that it has begun. */
constexpr int64 MARGIN = USECS_PER_SEC / 4;

static bool
can_stamp_rows(const PgBackendStatus *backend)
{
    return backend->st_databaseid == MyDatabaseId && backend->st_backendType != B_AUTOVAC_WORKER &&
           backend->st_backendType != B_WAL_SENDER;
}

/* This transaction counts too: it may stamp rows with now() after the run. */
static TimestampTz
earliest_activity(TimestampTz earliest)
{
    pgstat_clear_backend_activity_snapshot();
    for (int i = 1; i <= pgstat_fetch_stat_numbackends(); i++)
    {
        const PgBackendStatus *backend = &BACKEND_STATUS_AT(i)->backendStatus;

        if (!can_stamp_rows(backend))
            continue;
        if (backend->st_state == STATE_DISABLED)
            return OPEN_WINDOW;
        if (backend->st_xact_start_timestamp != 0)
            earliest = Min(earliest, backend->st_xact_start_timestamp);
        if (backend->st_state == STATE_RUNNING && backend->st_activity_start_timestamp != 0)
            earliest = Min(earliest, backend->st_activity_start_timestamp);
    }
    return earliest - MARGIN;
}

static void
note_row(TupleTableSlot *row, void *found)
{
    *(bool *) found = true;
}

/* There is no record of when a prepared transaction began. */
static bool
has_prepared_transaction(void)
{
    Statement *statement =
        statement_create("SELECT FROM pg_catalog.pg_prepared_xact() WHERE dbid = ");
    bool found = false;

    if (max_prepared_xacts == 0)
        return false;
    appendStringInfoString(&statement->text,
                           statement_value(statement, OIDOID, ObjectIdGetDatum(MyDatabaseId)));
    statement_run(statement_rewrite(statement_parse(statement)), GetActiveSnapshot(), note_row,
                  &found);
    return found;
}

TimestampTz
watermark_now(TimestampTz build_time)
{
    /* The snapshot is older than anything that can be read here. */
    if (IsolationUsesXactSnapshot())
        return OPEN_WINDOW;

    TimestampTz watermark =
        earliest_activity(Min(build_time, GetCurrentTransactionStartTimestamp()));

    /* This comes second, so that a transaction that is being prepared is seen by one or the other.
     */
    return has_prepared_transaction() ? OPEN_WINDOW : watermark;
}
