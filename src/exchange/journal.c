#include "postgres.h"

#include <xxhash.h>

#include "utils/datum.h"

#include "compat.h"
#include "exchange/journal.h"

constexpr int UNHASHED_BYTES = 3;

/* A key can be longer than an index takes. Its end is kept, so serial keys share index pages. */
static Datum
key_hash(Key key)
{
    uint32 hashed = key.length - Min(key.length, UNHASHED_BYTES);
    uint64 hash = XXH3_64bits(key.bytes, hashed);

    for (uint32 i = hashed; i < key.length; i++)
        hash = hash << BITS_PER_BYTE | (uint8) key.bytes[i];
    return UInt64GetDatum(hash);
}

Row *
journal_by_guid(const Exchange *exchange, const Guid *guid)
{
    return ledger_first(exchange->journal, (LedgerRange){nullptr, 1, {PointerGetDatum(guid)}});
}

Row *
journal_by_key(const Exchange *exchange, const Table *table, Key key)
{
    LedgerRange range = {"journal_key", 2, {Int32GetDatum(table->source->id), key_hash(key)}};

    foreach_ptr (Row, row, ledger_read(exchange->journal, range))
        if (journal_has_key(row, key))
            return row;
    return nullptr;
}

Row *
journal_new_row(const Exchange *exchange, const Table *table, const Guid *guid)
{
    Row *row = ledger_new_row(exchange->journal);

    row_set(row, "source_id", Int32GetDatum(table->source->id));
    row_set(row, "guid", datumCopy(PointerGetDatum(guid), false, sizeof(Guid)));
    row_set(row, "position", Int64GetDatum(0));
    row_set(row, "signature", Int64GetDatum(0));
    row_set(row, "key_hash", Int64GetDatum(0));
    row_set(row, "journaled_at", TimestampTzGetDatum(exchange->parameters.build_time));
    return row;
}

Key
journal_key(const Row *row)
{
    return key_of_cstring(row_text(row, "key"));
}

bool
journal_has_key(const Row *row, Key key)
{
    Key own = journal_is_live(row) ? journal_key(row) : (Key){};

    return own.bytes && key_order(&own, &key) == 0;
}

void
journal_set_key(Row *row, const Key *key)
{
    row_set_text(row, "key", key ? key_to_cstring(*key) : nullptr);
    row_set(row, "key_hash", key ? key_hash(*key) : Int64GetDatum(0));
}

Entry *
journal_entry(const Row *row)
{
    return row && row_has(row, "entry") ? entry_parse(row_jsonb(row, "entry")) : nullptr;
}

void
journal_append(Exchange *exchange, Row *row, const Entry *entry, uint64 signature)
{
    row_set(row, "position", Int64GetDatum(++exchange->origin->history.position));
    row_set(row, "signature", UInt64GetDatum(signature));
    row_set(row, "journaled_at", TimestampTzGetDatum(exchange->parameters.build_time));
    row_set(row, "entry", JsonbPGetDatum(entry->json));
    ledger_store(exchange->journal, row);
}

Guid
journal_name_row(Exchange *exchange, Table *table, Key key)
{
    Row *row = journal_by_key(exchange, table, key);

    if (row == nullptr)
    {
        Guid guid = guid_create();

        row = journal_new_row(exchange, table, &guid);
        journal_set_key(row, &key);
        ledger_store(exchange->journal, row);
        key_set_add(key, table->wanted);
    }
    return *journal_guid(row);
}

static void
add_key(Row *row, void *keys)
{
    if (journal_is_live(row))
        key_set_add(journal_key(row), keys);
}

void
journal_add_keys(const Exchange *exchange, const Table *table, KeySet *keys)
{
    ledger_visit(exchange->journal,
                 (LedgerRange){"journal_key", 1, {Int32GetDatum(table->source->id)}}, add_key,
                 keys);
}
