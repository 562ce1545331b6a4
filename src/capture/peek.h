/* Looks at what a domain's next run would capture, and consumes nothing. */
#ifndef SYNC_INDEX_CAPTURE_PEEK_H
#define SYNC_INDEX_CAPTURE_PEEK_H

#include "capture/queue.h"
#include "capture/watch.h"

typedef struct Peek Peek;

extern Peek *peek_begin(int32 domain);

/* NULL if the part is not captured. With needs_rescan, its keys are not known. */
extern const Watch *peek_watch(const Peek *peek, int32 part);

extern void peek_visit_keys(Peek *peek, const Watch *watch, ChangedKeyVisitor visit, void *context);
extern void peek_end(Peek *peek);

#endif
