/* Lets a row keep its GUID when an update changes its key. */
#ifndef SYNC_INDEX_EXCHANGE_MOVES_H
#define SYNC_INDEX_EXCHANGE_MOVES_H

#include "capture/capture.h"
#include "exchange/exchange.h"

/* Follows the table's queued moves in the journal. Returns whether any row moved. */
extern bool moves_follow(Exchange *exchange, Table *table, Capture *capture);

/* Every key in the table's queue, moved or not. */
extern KeySet *moves_queued_keys(const Table *table, Capture *capture);

#endif
