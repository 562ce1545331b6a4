/* Records what has become of a bundle's changes. */
#ifndef SYNC_INDEX_EXCHANGE_SETTLE_H
#define SYNC_INDEX_EXCHANGE_SETTLE_H

#include "exchange/change.h"

/* Within exchange_enter, after the write. Raises if the table did not take a change. */
extern void settle_bundle(Bundle *bundle);

/* Keeps a change that is held back or has failed, for the reason in its `wait`. */
extern void settle_waiting(const Import *import, Change *change);

#endif
