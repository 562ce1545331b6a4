/* An incoming entry on its way into a table, and the import and the bundle that it is part of. */
#ifndef SYNC_INDEX_EXCHANGE_CHANGE_H
#define SYNC_INDEX_EXCHANGE_CHANGE_H

#include "exchange/waiting.h"
#include "run/run.h"

typedef struct Import
{
    Exchange *exchange;
    Run *run;
    bool is_retrying; /* every entry of the set is now applied or waiting */
    int64 progress;   /* how many rows it has written */
    KeySet *settled;  /* their GUIDs, while it is retrying */
} Import;

typedef enum Action
{
    ACTION_NONE,
    ACTION_WAIT,
    ACTION_JOURNAL, /* the table already agrees with it */
    ACTION_INSERT,
    ACTION_UPDATE,
    ACTION_DELETE
} Action;

/* One of an entry's references. */
typedef struct Link
{
    const Reference *reference;
    bool is_null;
    Guid guid;
    struct Change *new_target; /* in the same bundle */
    const char **stored;       /* or the referenced values in the table */
    Key stored_key;
    bool target_is_deleted;
} Link;

typedef struct Change
{
    Table *table;
    const Entry *entry;
    Action action;
    bool is_stale; /* this database has the same version or a better one */
    Row *journal;  /* these three may be NULL */
    const Entry *known;
    Row *waiting;
    Wait wait;

    /* By column. */
    const char **texts;
    bool *is_set;
    List *links;

    Key key; /* once it is written */
    bool was_written;
    uint64 signature;
} Change;

/* Changes that are written by one statement. Each is of another row. */
typedef struct Bundle
{
    Import *import;
    List *changes;
    HTAB *by_guid;
} Bundle;

/* Pairs the entry's names with the table's. Raises for one that it lacks. */
extern Change *change_create(const Exchange *exchange, const Entry *entry);

/* Chooses the action from the versions. It keeps an incoming loser as a conflict. */
extern void change_decide(const Import *import, Change *change);

extern void change_hold(Change *change, const Guid *cause, const char *reason);

/* Whether it is applied already, but for some references. */
extern bool change_is_filling_in(const Change *change);

extern Bundle *bundle_create(Import *import, const List *entries);

/* Returns NULL if there is none. */
extern Change *bundle_find(const Bundle *bundle, const Guid *guid);

#endif
