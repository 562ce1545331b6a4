/* A run's row in the log. It changes the domain's state, which the caller stores after its finish.
 */
#ifndef SYNC_INDEX_RUN_RECORD_H
#define SYNC_INDEX_RUN_RECORD_H

#include "run/run.h"

/* Gives the run its number. */
extern void record_begin(Run *run);

/* Stores the row as it is now, for a hook to see. */
extern void record_store(Run *run);

extern void record_count_sources(Run *run, const List *sources);
extern void record_mismatch(Run *run, const char *message);

/* Stores the row, and if the run has changed anything, notifies listeners at commit. */
extern void record_finish(Run *run);

/* Records a sync that was rolled back, and stores the domain's state. */
extern void record_failure(Domain *domain, TimestampTz started_at, const char *message,
                           bool gave_way);

#endif
