/* Stores what a build or a sync has done, and checks that its counts agree with the index. */
#ifndef SYNC_INDEX_RUN_OUTCOME_H
#define SYNC_INDEX_RUN_OUTCOME_H

#include "run/run.h"

extern void outcome_store(Run *run, const List *sources);

#endif
