/* The optional background workers that carry out sync_every. README.md describes them. */
#ifndef SYNC_INDEX_OPERATE_WORKER_H
#define SYNC_INDEX_OPERATE_WORKER_H

#include "datatype/timestamp.h"

/* A domain that follows the WAL is synced after commits, and otherwise no more often than this. */
constexpr int64 HEARTBEAT = 10 * USECS_PER_SEC;

/* Does nothing unless the library is being preloaded. */
extern void worker_set_up(void);
extern bool worker_is_loaded(void);

/* Has a worker look at this database's domains as soon as the transaction commits. */
extern void worker_announce_at_commit(void);

extern int64 interval_microseconds(Datum interval);

#endif
