/* Keeps the versions that lose. */
#ifndef SYNC_INDEX_EXCHANGE_CONFLICT_H
#define SYNC_INDEX_EXCHANGE_CONFLICT_H

#include "exchange/entry.h"
#include "exchange/exchange.h"

/* Keeps the older of two versions of a row, if they differ and the newer was made without it. */
extern void conflict_check(Exchange *exchange, const Table *table, const Entry *one,
                           const Entry *other);

extern void conflict_keep(Exchange *exchange, const Table *table, const Entry *loser,
                          const Entry *winner);

#endif
