/* A run's row in the log. */
#ifndef SYNC_INDEX_RUN_RECORD_H
#define SYNC_INDEX_RUN_RECORD_H

#include "run/run.h"

/* Gives the run its number. The caller stores the domain's state later. */
extern void record_begin(Run *run);

/* Stores the row as it is now, for a hook to see. */
extern void record_store(Run *run);

extern void record_count_source(Run *run, const SourceRun *source);
extern void record_finish(Run *run);

#endif
