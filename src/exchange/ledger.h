/*
 * One domain's rows in a table that may be large, where catalog.h is for small ones. The domain's
 * lock keeps other writers out, so a ledger always shows the latest rows.
 */
#ifndef SYNC_INDEX_EXCHANGE_LEDGER_H
#define SYNC_INDEX_EXCHANGE_LEDGER_H

#include "row.h"

typedef struct Ledger Ledger;

/* The rows whose first columns in an index, after the domain, have the values. */
typedef struct LedgerRange
{
    const char *index; /* NULL for the primary key */
    int count;
    Datum values[2];
    bool is_after; /* the last column is greater than its value instead */
} LedgerRange;

#define WHOLE_LEDGER ((LedgerRange) {})

/* The row and the current memory context last for the call. It may delete the row, and no more. */
typedef void (*LedgerVisitor)(Row *row, void *context);

extern Ledger *ledger_open(const char *table, int32 domain);
extern void ledger_close(Ledger *ledger);

extern List *ledger_read(Ledger *ledger, LedgerRange range);
extern Row *ledger_first(Ledger *ledger, LedgerRange range);
extern void ledger_visit(Ledger *ledger, LedgerRange range, LedgerVisitor visit, void *context);
extern int64 ledger_count(Ledger *ledger, LedgerRange range);

/* Gives the rows as they were when it was opened. Each lasts until the next is asked for. */
typedef struct LedgerStream LedgerStream;

extern LedgerStream *ledger_stream_open(const char *table, int32 domain, LedgerRange range);
extern Row *ledger_stream_next(LedgerStream *stream);
extern void ledger_stream_close(LedgerStream *stream);

extern Row *ledger_new_row(const Ledger *ledger);
extern void ledger_store(Ledger *ledger, Row *row);
extern void ledger_delete(Ledger *ledger, const Row *row);

#endif
