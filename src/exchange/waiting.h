/* The entries that have arrived and are not yet applied in full: at most one for each row. */
#ifndef SYNC_INDEX_EXCHANGE_WAITING_H
#define SYNC_INDEX_EXCHANGE_WAITING_H

#include "exchange/entry.h"
#include "exchange/exchange.h"

typedef struct Wait
{
    const char *reason;
    const Guid *cause; /* the row that it waits for, or NULL */
    int error_code;    /* 0 unless it failed */
    int unfilled;      /* references that are left NULL in a row that is otherwise applied */
    int64 run;
} Wait;

/* Returns NULL if there is none. journal_entry reads its entry. */
extern Row *waiting_find(const Exchange *exchange, const Guid *guid);

/* `row` may be NULL. */
static inline int
waiting_unfilled(const Row *row)
{
    return row ? DatumGetInt32(row_get(row, "unfilled")) : 0;
}

/* Whether the row's entry has the same version. `row` may be NULL. */
extern bool waiting_is(const Row *row, const Entry *entry);

/* Takes the place of any other entry for the row. */
extern void waiting_put(Exchange *exchange, const Table *table, const Entry *entry,
                        const Wait *wait);

extern char *waiting_reason(const char *reference, bool is_deleted);

#endif
