/* NOTIFY sync_index, for a run that has changed something. */
#ifndef SYNC_INDEX_RUN_ACKNOWLEDGE_H
#define SYNC_INDEX_RUN_ACKNOWLEDGE_H

/* Sends the run's id when the transaction commits. A prepared transaction sends nothing. */
extern void acknowledge_at_commit(int64 run);

#endif
