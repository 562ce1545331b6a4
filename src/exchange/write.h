/* Writes a bundle's rows with one statement, so that constraints are checked when all are there. */
#ifndef SYNC_INDEX_EXCHANGE_WRITE_H
#define SYNC_INDEX_EXCHANGE_WRITE_H

#include "exchange/change.h"

typedef struct Write Write;

/* Within exchange_enter: reads the values. Returns NULL if there is nothing to write. */
extern Write *write_prepare(const Bundle *bundle);

/* As the caller. Sets each change's `key` and `was_written`. */
extern void write_perform(Write *write);

#endif
