/* Reads a whole sync set and checks it, before anything is applied. */
#ifndef SYNC_INDEX_EXCHANGE_INCOMING_H
#define SYNC_INDEX_EXCHANGE_INCOMING_H

#include "exchange/exchange.h"

typedef struct Incoming Incoming;
typedef void (*IncomingVisitor)(Jsonb *entry, void *context);

/* As the caller. `entries` is an array, or names a table. */
extern Incoming *incoming_read(const Exchange *exchange, Datum entries, Oid type);

extern const Header *incoming_header(const Incoming *incoming);

/* Inserts and updates come first, referenced tables first; then deletes, the other way round. */
extern void incoming_visit(Incoming *incoming, IncomingVisitor visit, void *context);

extern void incoming_end(Incoming *incoming);

#endif
