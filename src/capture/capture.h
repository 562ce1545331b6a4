/* Logical tracking, as one run sees it. README.md says why the steps come in this order. */
#ifndef SYNC_INDEX_CAPTURE_CAPTURE_H
#define SYNC_INDEX_CAPTURE_CAPTURE_H

#include "capture/queue.h"
#include "capture/watch.h"

typedef struct Capture Capture;

/*
 * Takes the run's snapshot, and fills the queues with every commit that it sees. `watches` are all
 * that the domain wants from here on; it sets needs_rescan on those whose queued keys are not
 * enough.
 */
extern Capture *capture_begin(int32 domain, List *watches);

/* It is the last that the transaction has taken, and lasts until capture_end. */
extern Snapshot capture_snapshot(const Capture *capture);

/* Has the run take only about so many bytes of keys. Returns whether that leaves any. */
extern bool capture_take_part(Capture *capture, int64 bytes);

/* Visits the watch's queued keys whose transactions the snapshot sees. A key may come twice. */
extern void capture_visit_keys(Capture *capture, const Watch *watch, ChangedKeyVisitor visit,
                               void *context);

/* The same for a watch that wants moves. The changes come in any order. */
extern void capture_visit_changes(Capture *capture, const Watch *watch, QueuedChangeVisitor visit,
                                  void *context);

/* Deletes the entries that the snapshot sees. */
extern void capture_end(Capture *capture);

/* Stops capturing for one source or join. */
extern void capture_forget_part(int32 domain, int32 part);

/* Stops capturing for the domain, and drops its queue. */
extern void capture_forget_domain(int32 domain);

#endif
