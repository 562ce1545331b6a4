/* Logical tracking, as one run sees it. README.md says why the steps come in this order. */
#ifndef SYNC_INDEX_CAPTURE_CAPTURE_H
#define SYNC_INDEX_CAPTURE_CAPTURE_H

#include "capture/watch.h"

typedef struct Capture Capture;
typedef void (*ChangedKeyVisitor)(Datum *key, void *context);

/*
 * Fills the queues with all that has committed by now. `watches` are all that the domain wants from
 * here on. The caller takes its snapshot next.
 */
extern Capture *capture_begin(int32 domain, List *watches);

/* Sets needs_rescan on the watches for which the snapshot sees a rescan marker. */
extern void capture_use_snapshot(Capture *capture, Snapshot snapshot);

/* Visits the watch's queued keys whose transactions the snapshot sees. A key may come twice. */
extern void capture_visit_keys(Capture *capture, const Watch *watch, ChangedKeyVisitor visit,
                               void *context);

/* Deletes the entries that the snapshot sees. */
extern void capture_end(Capture *capture);

/* Stops capturing for one source or join. */
extern void capture_forget_part(int32 domain, int32 part);

/* Stops capturing for the domain, and drops its queue. */
extern void capture_forget_domain(int32 domain);

#endif
