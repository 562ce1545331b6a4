/* One run of a domain, and the state that its steps share. */
#ifndef SYNC_INDEX_RUN_RUN_H
#define SYNC_INDEX_RUN_RUN_H

#include "capture/capture.h"
#include "domain/plan.h"
#include "domain/progress.h"
#include "index/writer.h"

typedef enum RunKind
{
    RUN_BUILD,
    RUN_SYNC,
    RUN_DROP_DATA,
    RUN_OPTIMIZE,
    RUN_KIND_COUNT
} RunKind;

typedef struct Counts
{
    int64 inserted;
    int64 updated;
    int64 unchanged;
    int64 deleted;
} Counts;

typedef struct Run
{
    Domain *domain;
    RunKind kind;
    bool wants_rescan;
    Parameters parameters;

    int64 id;
    Row *record;
    Counts counts;
    List *rescanned; /* the names of sources */

    uint64 analysis;       /* the analyzer's fingerprint */
    TimestampTz watermark; /* OPEN_WINDOW if it cannot move */
    Snapshot snapshot;     /* of every read of the sources */
    Capture *capture;
    IndexWriter *writer;
    FmgrInfo *on_change; /* NULL if there is no such hook */
} Run;

/* A source or join during a run. */
typedef struct PartRun
{
    PartPlan *plan;
    Progress *progress;
    uint64 fingerprint;
} PartRun;

typedef struct SourceRun
{
    Run *run;
    List *plans; /* the source's, then its joins' */
    List *parts; /* a PartRun for each */
    Counts counts;
    bool is_rescan;
    bool starts_empty;
    bool deletes_by_absence;
} SourceRun;

static inline PartRun *
source_root(const SourceRun *source)
{
    return linitial(source->parts);
}

static inline const Part *
source_definition(const SourceRun *source)
{
    return source_root(source)->plan->part;
}

/* Does a run of a locked domain from start to finish, as the domain's owner. */
extern void run_perform(Run *run);

#endif
