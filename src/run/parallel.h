/*
 * Has parallel workers read a source. Each runs the same pipeline on a share of the rows and makes
 * segments of its own, which the leader stores. Both return false, having done nothing, where one
 * process is better or the only safe way.
 */
#ifndef SYNC_INDEX_RUN_PARALLEL_H
#define SYNC_INDEX_RUN_PARALLEL_H

#include "run/key_set.h"
#include "run/run.h"

extern bool parallel_read_everything(SourceRun *source);
extern bool parallel_read_keys(SourceRun *source, KeySet *keys);

#endif
