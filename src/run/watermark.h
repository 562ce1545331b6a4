/* How far timestamp tracking may safely say that it has read. */
#ifndef SYNC_INDEX_RUN_WATERMARK_H
#define SYNC_INDEX_RUN_WATERMARK_H

#include "datatype/timestamp.h"

/*
 * A time before which no row that the next snapshot misses can be stamped, or OPEN_WINDOW if there
 * is no telling. Call it before taking that snapshot.
 */
extern TimestampTz watermark_now(TimestampTz build_time);

#endif
