/* Calls a domain's hooks. */
#ifndef SYNC_INDEX_RUN_HOOKS_H
#define SYNC_INDEX_RUN_HOOKS_H

#include "domain/hook.h"
#include "run/run.h"

/* For the hooks that are given the run. */
extern void hooks_call(Run *run, Hook hook);

extern void hooks_prepare_on_change(Run *run);

/* Only if run->on_change is set. */
extern void hooks_call_on_change(const SourceRun *source, Key key, const char *action);

#endif
