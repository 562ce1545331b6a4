/* Moves what the plugin has collected into the domains' queues. */
#ifndef SYNC_INDEX_CAPTURE_DELIVERY_H
#define SYNC_INDEX_CAPTURE_DELIVERY_H

#include "capture/plugin.h"

/* Waits only for the queue of `own_domain`. Returns the watches that have lost no entry. */
extern List *deliver(Collector *collector, List *watches, int32 own_domain);

#endif
