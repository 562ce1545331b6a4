/* A commit can be in the WAL, and so decoded, before any snapshot sees it. */
#ifndef SYNC_INDEX_CAPTURE_VISIBILITY_H
#define SYNC_INDEX_CAPTURE_VISIBILITY_H

#include "access/transam.h"
#include "nodes/pg_list.h"
#include "utils/snapshot.h"

/* `reference` is any transaction less than two billion away from `xid`. */
static inline FullTransactionId
xid_widen(TransactionId xid, FullTransactionId reference)
{
    int32 distance = (int32) (xid - XidFromFullTransactionId(reference));

    return FullTransactionIdFromU64(U64FromFullTransactionId(reference) + distance);
}

/* Whether the snapshot sees a transaction that is known to have committed. */
extern bool snapshot_sees_commit(Snapshot snapshot, FullTransactionId xid);

/*
 * Waits briefly for every commit that is in the WAL by now to become visible. Returns whether the
 * transaction's next snapshot will see them all.
 */
extern bool await_visible_commits(void);

#endif
