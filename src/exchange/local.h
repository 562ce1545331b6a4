/* Journals what was done to rows in this database. Call these within exchange_enter. */
#ifndef SYNC_INDEX_EXCHANGE_LOCAL_H
#define SYNC_INDEX_EXCHANGE_LOCAL_H

#include "exchange/exchange.h"
#include "exchange/keyed.h"

extern void local_journal_all(Exchange *exchange, Table *table, Snapshot snapshot);
extern void local_journal_set(Exchange *exchange, Table *table, KeySet *keys, Snapshot snapshot);

/* Reads the rows that those two have found references to. */
extern void local_journal_wanted(Exchange *exchange, Snapshot snapshot);

/* Journals the rows as they are now, and those that they want. */
extern void local_journal_now(Exchange *exchange, Keyed *rows);

extern void local_journal_delete(Exchange *exchange, const Table *table, Row *row);

#endif
