/* Applies the waiting entries that wait for each other. */
#ifndef SYNC_INDEX_EXCHANGE_KNOTS_H
#define SYNC_INDEX_EXCHANGE_KNOTS_H

#include "exchange/change.h"

extern void knots_untie(Import *import);

#endif
