#include "postgres.h"

#include "exchange/journal.h"
#include "exchange/version.h"
#include "exchange/waiting.h"

Row *
waiting_find(const Exchange *exchange, const Guid *guid)
{
    return exchange->may_have_waiting
               ? ledger_first(exchange->waiting, (LedgerRange){nullptr, 1, {PointerGetDatum(guid)}})
               : nullptr;
}

bool
waiting_is(const Row *row, const Entry *entry)
{
    return row && version_compare(journal_entry(row)->version, entry->version) == 0;
}

static bool
says_the_same(const Row *row, const Wait *wait)
{
    const Guid *cause = DatumGetUUIDP(row_get(row, "waits_for"));

    return strcmp(row_text(row, "reason"), wait->reason) == 0 &&
           waiting_unfilled(row) == wait->unfilled &&
           (cause && wait->cause ? guid_equals(cause, wait->cause) : cause == wait->cause);
}

void
waiting_put(Exchange *exchange, const Table *table, const Entry *entry, const Wait *wait)
{
    Row *row = waiting_find(exchange, &entry->guid);

    if (!waiting_is(row, entry))
    {
        row = row ? row : ledger_new_row(exchange->waiting);
        row_set(row, "guid", PointerGetDatum(&entry->guid));
        row_set(row, "source_id", Int32GetDatum(table->source->id));
        row_set(row, "entry", JsonbPGetDatum(entry->json));
        row_set(row, "since", TimestampTzGetDatum(exchange->parameters.build_time));
    }
    else if (says_the_same(row, wait))
        return;
    row_set_nullable(row, "waits_for", PointerGetDatum(wait->cause), wait->cause == nullptr);
    row_set(row, "unfilled", Int32GetDatum(wait->unfilled));
    row_set_text(row, "sqlstate", wait->error_code ? unpack_sql_state(wait->error_code) : nullptr);
    row_set_text(row, "reason", wait->reason);
    row_set_nullable(row, "run", Int64GetDatum(wait->run), wait->run == 0);
    ledger_store(exchange->waiting, row);
    exchange->may_have_waiting = true;
}

char *
waiting_reason(const char *reference, bool is_deleted)
{
    return psprintf("its reference (%s) is to a row that %s", reference,
                    is_deleted ? "was deleted" : "has not been imported");
}
