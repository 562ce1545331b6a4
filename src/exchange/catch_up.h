/* Brings the journal up to date with the tables. */
#ifndef SYNC_INDEX_EXCHANGE_CATCH_UP_H
#define SYNC_INDEX_EXCHANGE_CATCH_UP_H

#include "exchange/exchange.h"

/* Within exchange_enter, for an exchange that is planned. */
extern void catch_up(Exchange *exchange);

/* For a build or a sync, which goes on with a WARNING if this fails. */
extern void catch_up_if_enabled(Domain *domain, bool is_scheduled);

#endif
