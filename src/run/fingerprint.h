/* Notices what changes a part's documents and leaves no trace in its queue or its timestamps. */
#ifndef SYNC_INDEX_RUN_FINGERPRINT_H
#define SYNC_INDEX_RUN_FINGERPRINT_H

#include "run/run.h"

/* Never 0. */
extern uint64 fingerprint_of(const Run *run, const SourceRun *source, const PartPlan *plan);

#endif
