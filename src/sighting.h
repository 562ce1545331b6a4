/* Finds a row again where it was last seen, without its index or the table of buffers. */
#ifndef SYNC_INDEX_SIGHTING_H
#define SYNC_INDEX_SIGHTING_H

#include "access/htup.h"
#include "storage/buf.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

/* Zeroed, it finds nothing. */
typedef struct Sighting
{
    Buffer buffer;
    BlockNumber block;
    TransactionId xmin;
    OffsetNumber offset;
    uint16 uses;
} Sighting;

extern Sighting sighting_of(HeapTuple tuple, Buffer buffer);
extern Sighting sighting_at(Relation table, ItemPointerData place, Snapshot snapshot);

/*
 * Returns true, with sighting->buffer pinned, if the place holds a row of the same transaction that
 * the snapshot sees. The caller checks that it is the row wanted.
 */
extern bool sighting_pin(Sighting *sighting, Relation table, Snapshot snapshot, HeapTuple tuple);

#endif
