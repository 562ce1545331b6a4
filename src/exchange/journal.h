/* The journal: each row's GUID, its local key, and its latest entry. */
#ifndef SYNC_INDEX_EXCHANGE_JOURNAL_H
#define SYNC_INDEX_EXCHANGE_JOURNAL_H

#include "exchange/entry.h"
#include "exchange/exchange.h"

/* These two return NULL if there is no such row. */
extern Row *journal_by_guid(const Exchange *exchange, const Guid *guid);
extern Row *journal_by_key(const Exchange *exchange, const Table *table, Key key);

/* It is not stored yet. */
extern Row *journal_new_row(const Exchange *exchange, const Table *table, const Guid *guid);

static inline const Guid *
journal_guid(const Row *row)
{
    return DatumGetUUIDP(row_get(row, "guid"));
}

/* Whether the table has the row. `row` may be NULL. */
static inline bool
journal_is_live(const Row *row)
{
    return row && row_has(row, "key");
}

extern Key journal_key(const Row *row);
extern bool journal_has_key(const Row *row, Key key);

/* NULL is for a deleted row. */
extern void journal_set_key(Row *row, const Key *key);

/* Returns NULL if `row` is NULL or has no entry yet. It reads waiting entries too. */
extern Entry *journal_entry(const Row *row);

/* Stores the row with a new entry, at the next position. */
extern void journal_append(Exchange *exchange, Row *row, const Entry *entry, uint64 signature);

/* The GUID of the row with the key. One that has none gets one, and is wanted from then on. */
extern Guid journal_name_row(Exchange *exchange, Table *table, Key key);

extern void journal_add_keys(const Exchange *exchange, const Table *table, KeySet *keys);

#endif
