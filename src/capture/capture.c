#include "postgres.h"

#include "utils/snapmgr.h"

#include "capture/capture.h"
#include "capture/delivery.h"
#include "capture/position.h"
#include "capture/queue.h"
#include "capture/slot.h"
#include "compat.h"

struct Capture
{
    int32 domain;
    List *watches;
    bool serves_all; /* it has locked the position, and fills every domain's queue */
    List *others;    /* the watches of the other domains that it serves */
    Relation queue;
    Snapshot queue_snapshot; /* says which entries there are */
    int64 part_bytes;        /* how much of the keys the run takes */
    int64 bytes_passed;      /* by the scan under way */
    Snapshot snapshot;       /* says which of them the run can see the effect of */
};

typedef struct KeyScan
{
    Capture *capture;
    const Watch *watch;
    ChangedKeyVisitor visit;
    void *context;
} KeyScan;

/* Carries the stored progress over to the wanted watches. */
static void
match_stored_watches(Capture *capture)
{
    foreach_ptr (Watch, stored, watch_read_all())
    {
        Watch *match = nullptr;

        if (stored->domain != capture->domain)
        {
            if (capture->serves_all)
                capture->others = lappend(capture->others, stored);
            continue;
        }
        foreach_ptr (Watch, wanted, capture->watches)
            if (wanted->part == stored->part)
                match = wanted;
        if (match == nullptr)
        {
            capture_forget_part(stored->domain, stored->part);
            continue;
        }
        match->row = stored->row;
        match->id = match->needs_rescan ? 0 : stored->id;
        match->generation = stored->generation;
        match->decoded_to = stored->decoded_to;
    }
}

/*
 * Decodes up to now: for every domain if the position can be locked, and otherwise for this one.
 * Returns the watches that are then complete. If there is no stream, the generation is 0.
 */
static List *
fill_queues(Capture *capture, Position *position)
{
    List *watches = NIL;

    catalog_lock(LOCK_SLOT, 0, true);

    XLogRecPtr slot_position = slot_confirmed_position();
    bool has_position = position_read(position, slot_position);

    if (slot_position == InvalidXLogRecPtr || (!has_position && !capture->serves_all))
    {
        catalog_unlock(LOCK_SLOT, 0);
        position->generation = 0;
        return NIL;
    }

    XLogRecPtr end = slot_flush_wal();

    if (!has_position)
        *position =
            (Position){.row = position->row, .generation = catalog_random_id(), .decoded_to = end};
    foreach_ptr (Watch, watch, list_concat_copy(capture->watches, capture->others))
        if (position_covers(position, watch))
            watches = lappend(watches, watch);

    Collector *collector = collector_create(watches);

    if (has_position)
        end = slot_decode(position->decoded_to, end, position_is_committed(), collector);
    catalog_unlock(LOCK_SLOT, 0);

    position->decoded_to = end;
    if (end == InvalidXLogRecPtr)
        position->generation = 0;
    watches = position->generation ? deliver(collector, watches, capture->domain) : NIL;
    tuplestore_end(collector_entries(collector));
    if (capture->serves_all && position->generation)
        position_store(position, watches);
    return watches;
}

static Watch *
watch_of(const Capture *capture, const QueueEntry *entry)
{
    foreach_ptr (Watch, watch, capture->watches)
        if (watch->id == entry->watch)
            return watch;
    return nullptr;
}

static bool
note_collapse(const QueueEntry *entry, void *capture)
{
    Watch *watch = watch_of(capture, entry);

    if (watch && !FullTransactionIdIsValid(entry->xid))
        watch->id = 0;
    return false;
}

/*
 * Takes a snapshot, and then queues every commit that it sees. A watch whose queue is not complete
 * begins anew. Returns whether one did, and so needs a later snapshot.
 */
static bool
catch_up(Capture *capture, bool may_take_later_snapshot)
{
    Position position;
    bool any_begins = false;

    capture->snapshot = RegisterSnapshot(GetTransactionSnapshot());

    List *complete = fill_queues(capture, &position);

    capture->queue_snapshot = RegisterSnapshot(GetLatestSnapshot());
    queue_scan(capture->queue, capture->queue_snapshot, note_collapse, capture);
    foreach_ptr (Watch, watch, capture->watches)
    {
        if (!list_member_ptr(complete, watch))
            watch->id = 0;
        any_begins |= watch->id == 0;
    }

    /* Nothing earlier is queued for such a watch. With no generation, the next run tries again. */
    bool can_begin = any_begins && may_take_later_snapshot && position.generation != 0 &&
                     await_visible_commits();

    foreach_ptr (Watch, watch, capture->watches)
    {
        if (watch->id == 0)
        {
            watch->needs_rescan = true;
            watch->id = catalog_random_id();
            watch->generation = can_begin ? position.generation : 0;
        }
        watch->decoded_to = position.decoded_to;
        watch_store(watch);
    }
    return any_begins && may_take_later_snapshot;
}

static bool
note_marker(const QueueEntry *entry, void *context)
{
    Capture *capture = context;
    Watch *watch = watch_of(capture, entry);

    if (watch && entry->keys == nullptr && snapshot_sees_commit(capture->snapshot, entry->xid))
        watch->needs_rescan = true;
    return false;
}

static void
open_own_queue(Capture *capture)
{
    capture->queue = queue_open(capture->domain, true);
    if (capture->queue)
        return;
    queue_create(capture->domain);
    capture->queue = queue_open(capture->domain, true);
    foreach_ptr (Watch, watch, capture->watches)
        watch->id = 0;
}

static void
release_snapshots(const Capture *capture)
{
    UnregisterSnapshot(capture->queue_snapshot);
    UnregisterSnapshot(capture->snapshot);
}

Capture *
capture_begin(int32 domain, List *watches)
{
    Capture *capture = palloc0(sizeof(Capture));

    capture->domain = domain;
    capture->watches = watches;
    capture->part_bytes = PG_INT64_MAX;
    if (watches == NIL)
    {
        if (catalog_first("capture_watch", domain, LATEST))
            capture_forget_domain(domain);
        capture->snapshot = RegisterSnapshot(GetTransactionSnapshot());
        return capture;
    }
    capture->serves_all = catalog_lock(LOCK_CAPTURE_POSITION, 0, false);
    match_stored_watches(capture);
    open_own_queue(capture);
    if (catch_up(capture, true))
    {
        release_snapshots(capture);
        catch_up(capture, false);
    }
    queue_scan(capture->queue, capture->queue_snapshot, note_marker, capture);
    return capture;
}

Snapshot
capture_snapshot(const Capture *capture)
{
    return capture->snapshot;
}

/* Every scan meets the entries in the same order, and so takes the same ones. */
static bool
is_taken(Capture *capture, const QueueEntry *entry)
{
    const Watch *watch = watch_of(capture, entry);

    if (watch == nullptr || !snapshot_sees_commit(capture->snapshot, entry->xid))
        return false;
    if (watch->needs_rescan)
        return true;
    capture->bytes_passed += entry->length;
    return capture->bytes_passed <= capture->part_bytes;
}

static void
scan_queue(Capture *capture, EntryVisitor visit, void *context)
{
    capture->bytes_passed = 0;
    queue_scan(capture->queue, capture->queue_snapshot, visit, context);
}

static bool
pass_entry(const QueueEntry *entry, void *capture)
{
    is_taken(capture, entry);
    return false;
}

bool
capture_take_part(Capture *capture, int64 bytes)
{
    capture->part_bytes = bytes;
    if (capture->queue)
        scan_queue(capture, pass_entry, capture);
    return capture->bytes_passed > bytes;
}

static bool
visit_entry_keys(const QueueEntry *entry, void *context)
{
    const KeyScan *scan = context;

    if (is_taken(scan->capture, entry) && entry->watch == scan->watch->id)
        queue_visit_keys(entry, scan->watch->key_count, scan->visit, scan->context);
    return false;
}

void
capture_visit_keys(Capture *capture, const Watch *watch, ChangedKeyVisitor visit, void *context)
{
    KeyScan scan = {capture, watch, visit, context};

    scan_queue(capture, visit_entry_keys, &scan);
}

typedef struct ChangeScan
{
    Capture *capture;
    const Watch *watch;
    QueuedChangeVisitor visit;
    void *context;
} ChangeScan;

static bool
visit_entry_changes(const QueueEntry *entry, void *context)
{
    const ChangeScan *scan = context;

    if (is_taken(scan->capture, entry) && entry->watch == scan->watch->id)
        queue_entry_changes(entry, scan->watch, scan->visit, scan->context);
    return false;
}

void
capture_visit_changes(Capture *capture, const Watch *watch, QueuedChangeVisitor visit,
                      void *context)
{
    scan_queue(capture, visit_entry_changes, &(ChangeScan){capture, watch, visit, context});
}

static bool
is_done_with(const QueueEntry *entry, void *context)
{
    return watch_of(context, entry) == nullptr || is_taken(context, entry);
}

void
capture_end(Capture *capture)
{
    if (capture->queue)
    {
        scan_queue(capture, is_done_with, capture);
        queue_close(capture->queue);
    }
    release_snapshots(capture);
}

void
capture_forget_part(int32 domain, int32 part)
{
    Row *row = catalog_find("capture_watch", domain, part, LATEST);

    if (row)
        catalog_delete(row);
    slot_drop_if_unused();
}

void
capture_forget_domain(int32 domain)
{
    catalog_delete_all("capture_watch", domain);
    queue_drop(domain);
    slot_drop_if_unused();
}
