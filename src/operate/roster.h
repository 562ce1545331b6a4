/* The shared list of databases, through which writers, the launcher and the workers meet. */
#ifndef SYNC_INDEX_OPERATE_ROSTER_H
#define SYNC_INDEX_OPERATE_ROSTER_H

#include "datatype/timestamp.h"
#include "storage/latch.h"
#include "storage/spin.h"

constexpr int MAX_DATABASES = 1024;

typedef struct RosterEntry
{
    Oid database;          /* InvalidOid if the entry is free */
    bool has_commit;       /* since a worker last looked */
    bool wakes_on_commit;  /* it has a domain that follows the WAL */
    TimestampTz due_at;    /* when a worker is wanted even so; DT_NOEND for never */
    TimestampTz looked_at; /* when one last was, or was started */
    int worker_pid;        /* 0 if none is running */
    Latch *worker_latch;
} RosterEntry;

typedef struct Roster
{
    slock_t lock;
    Latch *launcher_latch;
    bool is_short_of_workers;
    int count; /* of the entries that have ever been used */
    RosterEntry entries[MAX_DATABASES];
} Roster;

/* NULL unless the library was preloaded. */
extern Roster *roster;

extern bool is_sync_worker;

extern void roster_set_up(void);

/* Has a worker look at the database at once. */
extern void roster_call_worker(Oid database);

/* With the lock held. */
extern RosterEntry *roster_find(Oid database);
extern TimestampTz roster_due_at(const RosterEntry *entry);

#endif
