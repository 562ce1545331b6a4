/* What is captured for one source or join: the keys of the changed rows of some tables. */
#ifndef SYNC_INDEX_CAPTURE_WATCH_H
#define SYNC_INDEX_CAPTURE_WATCH_H

#include "access/attnum.h"
#include "access/xlogdefs.h"
#include "utils/relcache.h"

#include "catalog.h"

typedef struct Watch
{
    int32 domain;
    int32 part;
    int leaf_count;
    Oid *leaves; /* the tables that hold the rows */
    int key_count;
    Oid *key_types;
    AttrNumber *key_columns; /* key_count for each leaf */
    bool wants_moves;        /* its entries say which key became which; see queue.h */

    int64 id; /* of an unbroken run of captured changes; 0 if there is none */
    int64 generation;
    XLogRecPtr decoded_to;
    Row *row;

    /* Set by a run to begin anew, and by capture when the queue does not hold every change. */
    bool needs_rescan;
} Watch;

extern List *watch_read_all(void);
extern void watch_store(Watch *watch);

/* Whether the WAL says what these columns were in a row that is updated or deleted. */
extern bool watch_identity_covers(Relation leaf, const AttrNumber *columns, int count);

#endif
