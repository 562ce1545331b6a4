/* The database's one replication slot. Callers of the second group hold LOCK_SLOT. */
#ifndef SYNC_INDEX_CAPTURE_SLOT_H
#define SYNC_INDEX_CAPTURE_SLOT_H

#include "capture/plugin.h"

/* The statements that would let this server decode, or NULL if it can. */
extern char *slot_missing_settings(bool want_wal_bound);

/* Creates the slot if it is missing or lost, unless that is impossible now or would take long. */
extern void slot_prepare(void);

/* Drops the slot just before the transaction commits, if nothing is captured any more by then. */
extern void slot_drop_if_unused(void);

/* In bytes; -1 if there is no slot that keeps any. */
extern int64 slot_retained_wal(void);

/* The position from which the slot can decode; invalid if it cannot. */
extern XLogRecPtr slot_confirmed_position(void);

/* Flushes every commit made so far, and returns the position after them. */
extern XLogRecPtr slot_flush_wal(void);

/*
 * Decodes the commits from `start` to `end`, and returns where it stopped. With `advance` it first
 * gives up the WAL before `start`. If decoding fails, it drops the slot and returns invalid.
 */
extern XLogRecPtr slot_decode(XLogRecPtr start, XLogRecPtr end, bool advance, Collector *collector);

#endif
