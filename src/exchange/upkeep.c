/* new_origin, purge_deletes, purge_conflicts and discard_waiting. */
#include "postgres.h"

#include "exchange/journal.h"
#include "exchange/settings.h"
#include "exchange/waiting.h"

typedef struct Purge
{
    Ledger *ledger;
    TimestampTz limit;
    int64 count;
} Purge;

PG_FUNCTION_INFO_V1(sync_index_new_origin);
PG_FUNCTION_INFO_V1(sync_index_purge_deletes);
PG_FUNCTION_INFO_V1(sync_index_purge_conflicts);
PG_FUNCTION_INFO_V1(sync_index_discard_waiting);

static Exchange *
open_argument(const Row *arguments)
{
    Domain *domain = domain_lock(row_text(arguments, "domain"), false);

    return exchange_open(domain, settings_read(domain));
}

Datum
sync_index_new_origin(PG_FUNCTION_ARGS)
{
    Exchange *exchange = open_argument(row_of_arguments(fcinfo));

    origin_rename(exchange->origin);
    exchange_close(exchange);
    PG_RETURN_UUID_P(&exchange->origin->history.origin);
}

static void
purge_if_older(Purge *purge, const Row *row, const char *column)
{
    if (DatumGetTimestampTz(row_get(row, column)) >= purge->limit)
        return;
    ledger_delete(purge->ledger, row);
    purge->count++;
}

static void
purge_delete(Row *row, void *purge)
{
    if (!journal_is_live(row))
        purge_if_older(purge, row, "journaled_at");
}

static void
purge_conflict(Row *row, void *purge)
{
    purge_if_older(purge, row, "noticed_at");
}

static Datum
purge_ledger(FunctionCallInfo call, bool of_conflicts)
{
    const Row *arguments = row_of_arguments(call);

    row_require(arguments, (const char *[]){"older_than", nullptr});

    Exchange *exchange = open_argument(arguments);
    Row *origin = exchange->origin->row;
    Purge purge = {of_conflicts ? exchange->conflicts : exchange->journal,
                   row_time_ago(arguments, "older_than")};

    ledger_visit(purge.ledger, WHOLE_LEDGER, of_conflicts ? purge_conflict : purge_delete, &purge);
    if (purge.count > 0 && purge.limit > DatumGetTimestampTz(row_get(origin, "purged_before")))
        row_set(origin, "purged_before",
                TimestampTzGetDatum(Min(purge.limit, exchange->parameters.build_time)));
    exchange_close(exchange);
    return Int64GetDatum(purge.count);
}

Datum
sync_index_purge_deletes(PG_FUNCTION_ARGS)
{
    return purge_ledger(fcinfo, false);
}

Datum
sync_index_purge_conflicts(PG_FUNCTION_ARGS)
{
    return purge_ledger(fcinfo, true);
}

Datum
sync_index_discard_waiting(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);

    row_require(arguments, (const char *[]){"guid", nullptr});

    Exchange *exchange = open_argument(arguments);
    const Guid *guid = DatumGetUUIDP(row_get(arguments, "guid"));
    const Row *row = waiting_find(exchange, guid);

    if (row == nullptr)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("no entry for %s is waiting", guid_text(guid)),
                errhint("The view sync_index.waiting lists those that are."));

    Jsonb *entry = row_jsonb(row, "entry");

    ledger_delete(exchange->waiting, row);
    exchange_close(exchange);
    PG_RETURN_JSONB_P(entry);
}
