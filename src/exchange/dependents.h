/* The rows that refer to those that a bundle deletes. Call these within exchange_enter. */
#ifndef SYNC_INDEX_EXCHANGE_DEPENDENTS_H
#define SYNC_INDEX_EXCHANGE_DEPENDENTS_H

#include "exchange/change.h"
#include "exchange/keyed.h"

/*
 * Holds back a delete while a row that depends on it may have an entry of its own to come. Returns
 * the rows that the other deletes will cascade to.
 */
extern Keyed *dependents_hold(Bundle *bundle);

/* After the deletes. The sender did not know of those rows, so they are kept as conflicts. */
extern void dependents_keep_lost(Exchange *exchange, Keyed *doomed);

#endif
