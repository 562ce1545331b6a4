/* A domain's queue: an unlogged table of the keys that committed transactions have changed. */
#ifndef SYNC_INDEX_CAPTURE_QUEUE_H
#define SYNC_INDEX_CAPTURE_QUEUE_H

#include "access/htup.h"
#include "utils/relcache.h"

#include "capture/visibility.h"
#include "capture/watch.h"

/* An entry fits in a page, since a queue has no TOAST table. */
constexpr int MAX_ENTRY_KEY_BYTES = BLCKSZ - 256;

typedef struct QueueEntry
{
    int64 watch;
    FullTransactionId xid; /* invalid if the watch's entries were thrown away */
    char *keys;            /* serialized datums; NULL makes this a rescan marker */
    int length;
} QueueEntry;

/*
 * For a watch that wants moves, each key in an entry comes after a WAL position. Where that is
 * valid, an update there changed the key, and the new key follows the old.
 */
typedef struct QueuedChange
{
    FullTransactionId xid;
    XLogRecPtr moved_at;
    Datum key[INDEX_MAX_KEYS];
    Datum new_key[INDEX_MAX_KEYS];
} QueuedChange;

typedef void (*QueuedChangeVisitor)(const QueuedChange *change, void *context);

/* Returns whether to delete the entry. */
typedef bool (*EntryVisitor)(const QueueEntry *entry, void *context);

typedef void (*ChangedKeyVisitor)(Datum *key, void *context);

/* The setting sync_index.max_queue_size, in kB. */
extern int queue_max_size;

static inline int64
queue_limit(void)
{
    return (int64) queue_max_size * 1024;
}

extern TupleDesc queue_entry_type(void);
extern HeapTuple queue_form_entry(TupleDesc type, const QueueEntry *entry);
extern QueueEntry queue_read_entry(TupleDesc type, HeapTuple tuple);
extern void queue_visit_keys(const QueueEntry *entry, int key_count, ChangedKeyVisitor visit,
                             void *context);

extern void queue_entry_changes(const QueueEntry *entry, const Watch *watch,
                                QueuedChangeVisitor visit, void *context);

/* Returns NULL if there is none, or if it is locked and the caller may not wait. */
extern Relation queue_open(int32 domain, bool wait);
extern void queue_close(Relation queue);
extern void queue_create(int32 domain);
extern void queue_drop(int32 domain);

extern void queue_append(Relation queue, HeapTuple entry);

/* Never waits: an entry that another transaction is deleting is visited, and left to it. */
extern void queue_scan(Relation queue, Snapshot snapshot, EntryVisitor visit, void *context);

/* At least the size of the entries, and exactly that when it is near the limit. */
extern int64 queue_size(Relation queue);

/* Replaces the watch's entries with one marker. */
extern void queue_collapse(Relation queue, int64 watch);

#endif
