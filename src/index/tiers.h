/* Decides which segments to merge, and merges them. Each leaves the largest segment first. */
#ifndef SYNC_INDEX_INDEX_TIERS_H
#define SYNC_INDEX_INDEX_TIERS_H

#include "index/manifest.h"

/* For a run's own segments while it goes on: merges as little as keeps their number down. */
extern void tiers_merge_during_run(Store *store, Manifest *manifest, Size memory);

/* At the end of a run that wrote `written` bytes: leaves few segments, for the sake of searches. */
extern void tiers_merge_after_run(Store *store, Manifest *manifest, uint64 written, Size memory);

/* Leaves one segment, with no deleted documents. */
extern void tiers_merge_all(Store *store, Manifest *manifest, Size memory);

#endif
