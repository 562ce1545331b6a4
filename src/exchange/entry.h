/* A line of a sync set that is about one row. docs/sync-sets.md has the format. */
#ifndef SYNC_INDEX_EXCHANGE_ENTRY_H
#define SYNC_INDEX_EXCHANGE_ENTRY_H

#include "utils/jsonb.h"

#include "exchange/guid.h"

typedef struct Member
{
    const char *name;
    const char *value; /* may be NULL */
} Member;

typedef struct Members
{
    Member *items;
    int count;
} Members;

typedef struct Entry
{
    Guid guid;
    const char *source;
    const char *version;
    bool is_deleted;
    Members values;     /* text forms, by column */
    Members references; /* GUIDs, by the foreign key's columns */
    Jsonb *json;
} Entry;

/* Raises, naming the fault, unless it is an entry. */
extern Entry *entry_parse(Jsonb *json);

/* Makes its `json` from the rest. */
extern void entry_finish(Entry *entry);

extern Member *members_find(const Members *members, const char *name);

/* A hash of what it says of the row. Never 0. */
extern uint64 entry_signature(const Entry *entry);

/* Whether they say the same of every column that both have. */
extern bool entries_agree(const Entry *left, const Entry *right);

/* Refuses a set for a fault in its text. */
#define refuse_set(...)                                                                            \
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg(__VA_ARGS__),                  \
            errhint("Nothing was imported. Export the set again, and copy the whole of it."))

#endif
