#include "postgres.h"

#include "utils/builtins.h"

#include "exchange/conflict.h"
#include "exchange/version.h"

void
conflict_check(Exchange *exchange, const Table *table, const Entry *one, const Entry *other)
{
    const Entry *winner = version_compare(one->version, other->version) > 0 ? one : other;
    const Entry *loser = winner == one ? other : one;

    if (!version_includes(winner->version, loser->version) && !entries_agree(winner, loser))
        conflict_keep(exchange, table, loser, winner);
}

void
conflict_keep(Exchange *exchange, const Table *table, const Entry *loser, const Entry *winner)
{
    Datum guid = PointerGetDatum(&loser->guid);
    Datum version = PointerGetDatum(cstring_to_text_with_len(loser->version, VERSION_PART_LENGTH));
    Row *row = ledger_new_row(exchange->conflicts);

    if (ledger_first(exchange->conflicts, (LedgerRange){nullptr, 2, {guid, version}}))
        return;
    row_set(row, "guid", guid);
    row_set(row, "version", version);
    row_set(row, "source_id", Int32GetDatum(table->source->id));
    row_set(row, "loser", JsonbPGetDatum(loser->json));
    row_set(row, "winner", JsonbPGetDatum(winner->json));
    row_set(row, "noticed_at", TimestampTzGetDatum(exchange->parameters.build_time));
    ledger_store(exchange->conflicts, row);
    exchange->new_conflicts++;
}
