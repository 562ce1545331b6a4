/* export_sync_set. It returns a line a call, so that COPY needs no temporary file. */
#include "postgres.h"

#include "executor/executor.h"
#include "funcapi.h"

#include "compat.h"
#include "exchange/catch_up.h"
#include "exchange/image.h"
#include "exchange/settings.h"

typedef struct Export
{
    Domain *domain;
    int64 since;
    Jsonb *header;
} Export;

PG_FUNCTION_INFO_V1(sync_index_export_sync_set);

static LedgerRange
entries_after(int64 position)
{
    return (LedgerRange){"journal_position", 1, {Int64GetDatum(position)}, .is_after = true};
}

static void
make_header(void *context)
{
    Export *work = context;
    const List *settings = settings_read(work->domain);
    Exchange *exchange = exchange_open(work->domain, settings);
    Caller caller = exchange_enter(work->domain);

    exchange_plan(exchange, settings, false);

    /* The journal is a copy, and must not outlast the owner's right to the original. */
    foreach_ptr (Table, table, exchange->tables)
        image_check(exchange, table);
    catch_up(exchange);
    owner_leave(caller);

    Header header = origin_export(exchange->origin, work->since);

    header.count = ledger_count(exchange->journal, entries_after(work->since));
    work->header = header_write(&header);
    exchange_close(exchange);
}

static void
close_entries(Datum stream)
{
    ledger_stream_close((LedgerStream *) DatumGetPointer(stream));
}

/* Returns the header. */
static Jsonb *
begin_export(FunctionCallInfo fcinfo, FuncCallContext *call)
{
    const Row *arguments = row_of_arguments(fcinfo);

    row_require(arguments, (const char *[]){"since", nullptr});

    Export work = {domain_lock(row_text(arguments, "domain"), false),
                   DatumGetInt64(row_get(arguments, "since"))};

    domain_run(work.domain, make_header, &work);

    MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);

    call->user_fctx = ledger_stream_open("journal", work.domain->id, entries_after(work.since));
    MemoryContextSwitchTo(caller);
    return work.header;
}

Datum
sync_index_export_sync_set(PG_FUNCTION_ARGS)
{
    const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

    if (SRF_IS_FIRSTCALL())
    {
        FuncCallContext *call = SRF_FIRSTCALL_INIT();
        Jsonb *header = begin_export(fcinfo, call);

        /* The caller may stop early. */
        RegisterExprContextCallback(result->econtext, close_entries,
                                    PointerGetDatum(call->user_fctx));
        SRF_RETURN_NEXT(call, JsonbPGetDatum(header));
    }

    FuncCallContext *call = SRF_PERCALL_SETUP();
    const Row *row = ledger_stream_next(call->user_fctx);

    if (row)
        SRF_RETURN_NEXT(call, JsonbPGetDatum(row_jsonb(row, "entry")));
    UnregisterExprContextCallback(result->econtext, close_entries,
                                  PointerGetDatum(call->user_fctx));
    ledger_stream_close(call->user_fctx);
    SRF_RETURN_DONE(call);
}
