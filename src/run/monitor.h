/* A timer beside a run: it shows the run's progress, and makes a scheduled run give way to DDL. */
#ifndef SYNC_INDEX_RUN_MONITOR_H
#define SYNC_INDEX_RUN_MONITOR_H

#include "run/run.h"

/* What other sessions see of a run. */
typedef struct RunProgress
{
    int pid;
    TimestampTz started_at;
    int64 rows_read;
    int64 rows_expected; /* 0 if unknown */
} RunProgress;

extern void monitor_run(Run *run, void (*perform)(void *run));

/* Says which tables the run reads, once it knows. */
extern void monitor_sources(const Run *run, const List *sources);

extern void monitor_count_rows(int64 count);

/* Shows the run again after a subtransaction was rolled back. */
extern void monitor_resume(void);

/* Whether the last run was cancelled in order to give way. */
extern bool monitor_gave_way(void);

/* Returns false if no session is running the domain. */
extern bool monitor_find(int32 domain, RunProgress *progress);

#endif
