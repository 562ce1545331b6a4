/* How far a source or join had got when the last run ended. */
#ifndef SYNC_INDEX_DOMAIN_PROGRESS_H
#define SYNC_INDEX_DOMAIN_PROGRESS_H

#include "domain/part.h"

typedef struct Progress
{
    Row *row;
    uint64 fingerprint;    /* 0 if the next run must rescan */
    TimestampTz watermark; /* every row stamped before it has been read */
    TimestampTz moments[PERIOD_COUNT];
    int64 documents;
    bool must_empty;
    bool has_old_analysis;
} Progress;

/* For a part that no run has read, it is that of an empty index. */
extern Progress *progress_read(const Domain *domain, const Part *part);
extern void progress_store(const Domain *domain, const Part *part, Progress *progress);

/* The watermark less the part's overlap. */
extern TimestampTz progress_last_build_time(const Progress *progress, const Part *part);

#endif
