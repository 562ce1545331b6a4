/* The output plugin: turns decoded row changes into queue entries. */
#ifndef SYNC_INDEX_CAPTURE_PLUGIN_H
#define SYNC_INDEX_CAPTURE_PLUGIN_H

#include "utils/tuplestore.h"

#include "capture/watch.h"

/* The plugin's state during one decode. */
typedef struct Collector Collector;

extern Collector *collector_create(List *watches);

/* The entries collected, in the form of a queue's rows. The caller ends the store. */
extern Tuplestorestate *collector_entries(Collector *collector);

/* The watches that had more changes than a queue holds, and whose entries are incomplete. */
extern List *collector_overflowed(const Collector *collector);

#endif
