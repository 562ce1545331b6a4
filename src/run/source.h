/* The pipeline: brings one source's documents in the index up to date. */
#ifndef SYNC_INDEX_RUN_SOURCE_H
#define SYNC_INDEX_RUN_SOURCE_H

#include "domain/generate.h"
#include "run/run.h"

extern SourceRun *source_plan(Run *run, Part *part);
extern void source_apply(SourceRun *source);

/* One step of that, for keys or rows that the run has not read yet. */
extern void source_read_selection(SourceRun *source, const Selection *selection);

#endif
