/* A locked domain's sync sets, opened for work. README.md says how the parts fit together. */
#ifndef SYNC_INDEX_EXCHANGE_EXCHANGE_H
#define SYNC_INDEX_EXCHANGE_EXCHANGE_H

#include "domain/owner.h"
#include "exchange/ledger.h"
#include "exchange/origin.h"
#include "exchange/table.h"

typedef struct Exchange
{
    Domain *domain;
    Parameters parameters;
    List *tables; /* the referenced ones first */
    Origin *origin;
    Ledger *journal;
    Ledger *waiting;
    Ledger *conflicts;
    bool may_have_waiting;
    int64 new_conflicts;
} Exchange;

/* Sync sets have a queue of their own, since they and the index consume changes at other times. */
static inline int32
exchange_queue(const Domain *domain)
{
    return -domain->id;
}

/* owner_enter, with the settings under which values are written and read. */
extern Caller exchange_enter(const Domain *domain);

/* Raises if no source is enabled. It writes nothing, and has no tables yet. */
extern Exchange *exchange_open(Domain *domain, const List *settings);

/* Within exchange_enter. foreign_keys_link says what `is_enabling` does. */
extern void exchange_plan(Exchange *exchange, const List *settings, bool is_enabling);

extern void exchange_close(Exchange *exchange);

/* Raises if the source is not enabled. */
extern Table *exchange_table(const Exchange *exchange, const char *source);

#endif
