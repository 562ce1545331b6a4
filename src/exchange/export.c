/* export_sync_set. */
#include "postgres.h"

#include "funcapi.h"

#include "compat.h"
#include "exchange/catch_up.h"
#include "exchange/image.h"
#include "exchange/settings.h"

typedef struct Export
{
    Domain *domain;
    int64 since;
    ReturnSetInfo *result;
} Export;

PG_FUNCTION_INFO_V1(sync_index_export_sync_set);

static void
put_line(ReturnSetInfo *result, Jsonb *line)
{
    tuplestore_putvalues(result->setResult, result->setDesc, &(Datum){JsonbPGetDatum(line)},
                         &(bool){false});
}

static void
put_entry(Row *row, void *result)
{
    put_line(result, row_jsonb(row, "entry"));
}

static void
write_set(void *context)
{
    const Export *work = context;
    const List *settings = settings_read(work->domain);
    Exchange *exchange = exchange_open(work->domain, settings);
    Caller caller = exchange_enter(work->domain);
    LedgerRange range = {"journal_position", 1, {Int64GetDatum(work->since)}, .is_after = true};

    exchange_plan(exchange, settings, false);

    /* The journal is a copy, and must not outlast the owner's right to the original. */
    foreach_ptr (Table, table, exchange->tables)
        image_check(exchange, table);
    catch_up(exchange);
    owner_leave(caller);

    Header header = origin_export(exchange->origin, work->since);

    header.count = ledger_count(exchange->journal, range);
    put_line(work->result, header_write(&header));
    ledger_visit(exchange->journal, range, put_entry, work->result);
    exchange_close(exchange);
}

Datum
sync_index_export_sync_set(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);

    row_require(arguments, (const char *[]){"since", NULL});
    InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);

    Export work = {domain_lock(row_text(arguments, "domain"), false),
                   DatumGetInt64(row_get(arguments, "since")),
                   (ReturnSetInfo *) fcinfo->resultinfo};

    domain_run(work.domain, write_set, &work);
    return (Datum) 0;
}
