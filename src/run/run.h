/* One run of a domain, and the state that its steps share. */
#ifndef SYNC_INDEX_RUN_RUN_H
#define SYNC_INDEX_RUN_RUN_H

#include "miscadmin.h"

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
    RUN_IMPORT,
    RUN_KIND_COUNT
} RunKind;

typedef struct Counts
{
    int64 inserted;
    int64 updated;
    int64 unchanged;
    int64 failed;
    int64 deleted;
} Counts;

typedef struct Run
{
    Domain *domain;
    RunKind kind;
    bool wants_rescan;
    bool is_scheduled; /* it gives way to DDL, and takes a long queue in parts */
    Parameters parameters;

    int64 id;
    Row *record;
    bool is_recorded; /* already, for a hook to see */
    Counts counts;
    int64 deferred; /* of an import, as are conflicts */
    int64 conflicts;
    bool has_more;    /* it has left part of the queue */
    bool is_applying; /* an error now is the index's or a hook's, and not a row's */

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
    struct SetAside *set_aside;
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

/* The rest of maintenance_work_mem is for the sorts of keys and of joined rows. */
static inline Size
writer_memory(bool has_joins)
{
    return (Size) maintenance_work_mem * 1024 / 4 * (has_joins ? 2 : 3);
}

static inline void
counts_add(Counts *sum, const Counts *counts)
{
    sum->inserted += counts->inserted;
    sum->updated += counts->updated;
    sum->unchanged += counts->unchanged;
    sum->failed += counts->failed;
    sum->deleted += counts->deleted;
}

static inline int64
counts_read(const Counts *counts)
{
    return counts->inserted + counts->updated + counts->unchanged + counts->failed;
}

/* Does a run of a locked domain from start to finish, as its owner. `params` may be NULL. */
extern void run_perform(Run *run, Jsonb *params);

#endif
