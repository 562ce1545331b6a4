/*
 * Reads and writes the extension's own bookkeeping tables, without SQL or privilege checks.
 * Each has a primary key whose first column is an integer: the domain, where it has one.
 */
#ifndef SYNC_INDEX_CATALOG_H
#define SYNC_INDEX_CATALOG_H

#include "storage/lockdefs.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

#include "row.h"

#define EXTENSION_NAME "sync_index"

/* In place of a snapshot: whatever has committed by now, at any isolation level. */
#define LATEST nullptr

/* False once the extension is dropped, and while its schema has another name. */
extern bool catalog_exists(void);

extern Oid catalog_namespace(void);
extern Oid catalog_table(const char *name);

/* For a table that every search opens, which saves looking its name up. Set only the name. */
typedef struct KnownTable
{
    const char *name;
    Oid relation;
    Oid namespace;
} KnownTable;

extern Relation catalog_open(KnownTable *known, LOCKMODE lock);

/* Rows come in the order of the primary key. */
extern List *catalog_read_all(const char *table, Snapshot snapshot);
extern List *catalog_read(const char *table, int32 key, Snapshot snapshot);
extern List *catalog_read_within(const char *table, int32 key, int32 second_key, Snapshot snapshot);
extern Row *catalog_first(const char *table, int32 key, Snapshot snapshot);
extern Row *catalog_find(const char *table, int32 key, int32 second_key, Snapshot snapshot);

extern Row *catalog_new_row(const char *table);
extern void catalog_store(Row *row);
extern void catalog_delete(const Row *row);
extern void catalog_delete_all(const char *table, int32 key);
extern int64 catalog_next_value(const char *sequence);

/* An identifier that no rollback or restore brings back. Never 0. */
extern int64 catalog_random_id(void);

/* Locks of the extension's own, which no SQL statement can take. */
typedef enum LockKind
{
    LOCK_DOMAIN,
    LOCK_DOMAIN_NAME,
    LOCK_CAPTURE_POSITION,
    LOCK_SLOT,
    LOCK_SLOT_USERS
} LockKind;

/* Holds the lock until the transaction ends. Returns false if it would have to wait, and may not.
 */
extern bool catalog_lock(LockKind kind, int32 id, bool wait);
extern void catalog_unlock(LockKind kind, int32 id);

#endif
