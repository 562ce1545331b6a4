/* How far the WAL has been decoded for every domain. */
#ifndef SYNC_INDEX_CAPTURE_POSITION_H
#define SYNC_INDEX_CAPTURE_POSITION_H

#include "capture/watch.h"

typedef struct Position
{
    Row *row;
    int64 generation;
    XLogRecPtr decoded_to;
    Datum *watches;
    int watch_count;
} Position;

/* Returns whether the stored position is one from which the slot misses nothing. */
extern bool position_read(Position *position, XLogRecPtr slot_position);

/* `watches` are those whose queues are complete up to it. */
extern void position_store(Position *position, List *watches);

/* False once this transaction has stored one. */
extern bool position_is_committed(void);

/* Whether the watch's queue has every commit before the position. */
extern bool position_covers(const Position *position, const Watch *watch);

#endif
