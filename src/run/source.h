/* The pipeline: brings one source's documents in the index up to date. */
#ifndef SYNC_INDEX_RUN_SOURCE_H
#define SYNC_INDEX_RUN_SOURCE_H

#include "run/run.h"

extern SourceRun *source_plan(Run *run, Part *part);
extern void source_apply(SourceRun *source);

#endif
