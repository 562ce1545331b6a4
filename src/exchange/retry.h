/* Tries the waiting entries, of this set and of earlier ones, until none gets further. */
#ifndef SYNC_INDEX_EXCHANGE_RETRY_H
#define SYNC_INDEX_EXCHANGE_RETRY_H

#include "exchange/change.h"

extern void retry_waiting(Import *import);

#endif
