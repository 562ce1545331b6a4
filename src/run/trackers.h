/* Finds the keys of a source's documents that may have changed. */
#ifndef SYNC_INDEX_RUN_TRACKERS_H
#define SYNC_INDEX_RUN_TRACKERS_H

#include "run/key_set.h"
#include "run/run.h"

/* Whether the watch's queue, or any of the source's, cannot say which keys have changed. */
extern bool trackers_doubt_queue(const Watch *watch);
extern bool trackers_want_rescan(const SourceRun *source);

/* Whether the source's window is read as documents, and so is left out of the keys below. */
extern bool trackers_read_window_directly(const SourceRun *source);

extern void trackers_find_changed(const SourceRun *source, KeySet *keys);

/* Adds what the part's deleted_query returns. */
extern void trackers_find_deleted(const SourceRun *source, const PartRun *part, KeySet *keys);

#endif
