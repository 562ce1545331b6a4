/* Finds the rows that a bundle's references are to. Call it within exchange_enter. */
#ifndef SYNC_INDEX_EXCHANGE_TARGETS_H
#define SYNC_INDEX_EXCHANGE_TARGETS_H

#include "exchange/change.h"

/* Fills in the links of the inserts and updates. */
extern void targets_find(Bundle *bundle);

#endif
