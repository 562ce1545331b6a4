/* A domain's pg_cron job. */
#ifndef SYNC_INDEX_OPERATE_SCHEDULE_H
#define SYNC_INDEX_OPERATE_SCHEDULE_H

#include "domain/domain.h"

/* Removes the job, whoever made it. Returns whether there was one. */
extern bool schedule_remove(const Domain *domain);

/* Whether pg_cron has no active job for the domain. */
extern bool schedule_is_lost(const Domain *domain);

/* At least the longest time between two runs on a cron schedule, in microseconds. */
extern int64 schedule_longest_gap(const char *schedule);

#endif
