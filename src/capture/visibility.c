#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "capture/visibility.h"
#include "compat.h"

constexpr int PATIENCE_MS = 1000;

bool
snapshot_sees_commit(Snapshot snapshot, FullTransactionId xid)
{
    FullTransactionId oldest_running = xid_widen(snapshot->xmin, ReadNextFullTransactionId());

    return FullTransactionIdPrecedes(xid, oldest_running) ||
           !XidInMVCCSnapshot(XidFromFullTransactionId(xid), snapshot);
}

static bool
pause_until(TimestampTz deadline)
{
    CHECK_FOR_INTERRUPTS();
    pg_usleep(1000);
    return GetCurrentTimestamp() < deadline;
}

/* A backend holds off checkpoints from before its commit record until its commit is marked. */
static bool
await_commit_marks(TimestampTz deadline)
{
    int count;
    VirtualTransactionId *committing = GetVirtualXIDsDelayingChkpt(&count, DELAY_CHKPT_START);

    while (count > 0 && HaveVirtualXIDsDelayingChkpt(committing, count, DELAY_CHKPT_START))
        if (!pause_until(deadline))
            return false;
    return true;
}

/* `xid` is one that the transaction's current snapshot does not see. */
static bool
await_if_committed(TransactionId xid, TimestampTz deadline)
{
    if (!TransactionIdIsNormal(xid) || !TransactionIdDidCommit(xid))
        return true;
    if (IsolationUsesXactSnapshot())
        return false;
    while (XidInMVCCSnapshot(xid, GetTransactionSnapshot()))
        if (!pause_until(deadline))
            return false;
    return true;
}

bool
await_visible_commits(void)
{
    TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PATIENCE_MS);
    bool all_visible = await_commit_marks(deadline);
    Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
    TransactionId next = ReadNextTransactionId();

    for (uint32 i = 0; all_visible && i < snapshot->xcnt; i++)
        all_visible = await_if_committed(snapshot->xip[i], deadline);
    for (TransactionId xid = snapshot->xmax; all_visible && xid != next; xid++)
        all_visible = await_if_committed(xid, deadline);
    UnregisterSnapshot(snapshot);
    return all_visible;
}
