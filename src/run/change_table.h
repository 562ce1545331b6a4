/* pre_sql and post_sql. A row that commits during a run is never cleaned up unread. */
#ifndef SYNC_INDEX_RUN_CHANGE_TABLE_H
#define SYNC_INDEX_RUN_CHANGE_TABLE_H

#include "run/run.h"

/* Runs each source's pre_sql. */
extern void change_table_prepare(const Run *run, const List *sources);

/*
 * If there is a post_sql, makes the snapshot just taken the one that every function gets too. The
 * caller puts XactIsoLevel back.
 */
extern void change_table_hold_snapshot(const List *sources);

/* Runs each source's post_sql. `isolation` is the transaction's own level. */
extern void change_table_clean_up(const Run *run, const List *sources, int isolation);

#endif
