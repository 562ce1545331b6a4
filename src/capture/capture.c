#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/pg_lsn.h"
#include "utils/snapmgr.h"

#include "capture/capture.h"
#include "capture/queue.h"
#include "capture/slot.h"
#include "compat.h"

/* How far the WAL has been decoded for every domain. */
typedef struct Position
{
    Row *row;
    int64 generation;
    XLogRecPtr decoded_to;
    Datum *watches;
    int watch_count;
} Position;

struct Capture
{
    int32 domain;
    List *watches;
    bool serves_all; /* it has locked the position, and fills every domain's queue */
    List *others;    /* the watches of the other domains that it serves */
    Relation queue;
    Snapshot queue_snapshot; /* says which entries there are */
    Snapshot snapshot;       /* says which of them the run can see the effect of */
};

/* A queue that is being appended to. */
typedef struct Delivery
{
    Watch *watch;
    Relation queue;
    int64 *size; /* shared by the watches of one domain */
    bool is_broken;
} Delivery;

typedef struct KeyScan
{
    const Capture *capture;
    const Watch *watch;
    ChangedKeyVisitor visit;
    void *context;
} KeyScan;

/* The transaction in which this backend last stored the position. */
static FullTransactionId position_writer;

/* Returns whether the stored position is one from which this slot misses nothing. */
static bool
read_position(Position *position, XLogRecPtr slot_position)
{
    Row *row = catalog_first("capture_position", 1, LATEST);

    *position = (Position){.row = row};
    if (row == NULL)
        return false;
    position->generation = DatumGetInt64(row_get(row, "generation"));
    position->decoded_to = DatumGetLSN(row_get(row, "decoded_to"));
    position->watches = row_array(row, "watches", &position->watch_count);
    return DatumGetUInt64(row_get(row, "system_identifier")) == GetSystemIdentifier() &&
           DatumGetObjectId(row_get(row, "database")) == MyDatabaseId &&
           slot_position <= position->decoded_to;
}

static void
store_position(Position *position, List *watches)
{
    Row *row = position->row ? position->row : catalog_new_row("capture_position");
    Datum *ids = palloc(list_length(watches) * sizeof(Datum));

    foreach_ptr (Watch, watch, watches)
        ids[foreach_current_index(watch)] = Int64GetDatum(watch->id);
    row_set(row, "id", Int32GetDatum(1));
    row_set(row, "system_identifier", UInt64GetDatum(GetSystemIdentifier()));
    row_set(row, "database", ObjectIdGetDatum(MyDatabaseId));
    row_set(row, "generation", Int64GetDatum(position->generation));
    row_set(row, "decoded_to", LSNGetDatum(position->decoded_to));
    row_set_array(row, "watches", ids, list_length(watches));
    catalog_store(row);
    position_writer = GetTopFullTransactionId();
}

static bool
position_is_committed(void)
{
    return !FullTransactionIdIsValid(position_writer) ||
           !FullTransactionIdEquals(position_writer, GetTopFullTransactionIdIfAny());
}

/* Whether the watch's queue has every commit before the position. */
static bool
is_unbroken(const Watch *watch, const Position *position)
{
    if (watch->id == 0 || watch->generation != position->generation)
        return false;
    for (int i = 0; i < position->watch_count; i++)
        if (DatumGetInt64(position->watches[i]) == watch->id)
            return true;
    return watch->decoded_to >= position->decoded_to;
}

/* Carries the stored progress over to the wanted watches. */
static void
match_stored_watches(Capture *capture)
{
    foreach_ptr (Watch, stored, watch_read_all())
    {
        Watch *match = NULL;

        if (stored->domain != capture->domain)
        {
            if (capture->serves_all)
                capture->others = lappend(capture->others, stored);
            continue;
        }
        foreach_ptr (Watch, wanted, capture->watches)
            if (wanted->part == stored->part)
                match = wanted;
        if (match == NULL)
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

static Delivery *
open_delivery(const Capture *capture, List **deliveries, List *watches, int64 id)
{
    foreach_ptr (Delivery, delivery, *deliveries)
        if (delivery->watch->id == id)
            return delivery;

    Delivery *delivery = palloc0(sizeof(Delivery));

    foreach_ptr (Watch, watch, watches)
        if (watch->id == id)
            delivery->watch = watch;
    delivery->queue =
        queue_open(delivery->watch->domain, delivery->watch->domain == capture->domain);
    delivery->is_broken = delivery->queue == NULL;
    foreach_ptr (Delivery, other, *deliveries)
        if (other->watch->domain == delivery->watch->domain && other->size)
            delivery->size = other->size;
    if (delivery->size == NULL && delivery->queue)
    {
        delivery->size = palloc(sizeof(int64));
        *delivery->size = queue_size(delivery->queue);
    }
    *deliveries = lappend(*deliveries, delivery);
    return delivery;
}

/* Appends the collected entries to their queues. Returns the watches that lost none. */
static List *
deliver(const Capture *capture, Collector *collector, List *watches)
{
    TupleTableSlot *slot = MakeSingleTupleTableSlot(queue_entry_type(), &TTSOpsMinimalTuple);
    List *deliveries = NIL;
    List *complete = list_copy(watches);

    foreach_ptr (Watch, watch, collector_overflowed(collector))
        open_delivery(capture, &deliveries, watches, watch->id)->is_broken = true;
    while (tuplestore_gettupleslot(collector_entries(collector), true, false, slot))
    {
        bool is_null;
        int64 id = DatumGetInt64(slot_getattr(slot, 1, &is_null));
        Delivery *delivery = open_delivery(capture, &deliveries, watches, id);

        CHECK_FOR_INTERRUPTS();
        if (delivery->is_broken)
            continue;

        HeapTuple entry = ExecCopySlotHeapTuple(slot);

        delivery->is_broken = *delivery->size + entry->t_len > queue_limit();
        if (!delivery->is_broken)
        {
            queue_append(delivery->queue, entry);
            *delivery->size += entry->t_len;
        }
        heap_freetuple(entry);
    }
    ExecDropSingleTupleTableSlot(slot);

    foreach_ptr (Delivery, delivery, deliveries)
    {
        if (delivery->is_broken)
            complete = list_delete_ptr(complete, delivery->watch);
        if (delivery->is_broken && delivery->queue)
            queue_collapse(delivery->queue, delivery->watch->id);
        if (delivery->queue)
            queue_close(delivery->queue);
    }
    return complete;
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
    bool has_position = read_position(position, slot_position);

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
        if (is_unbroken(watch, position))
            watches = lappend(watches, watch);

    Collector *collector = collector_create(watches);

    if (has_position)
        end = slot_decode(position->decoded_to, end, position_is_committed(), collector);
    catalog_unlock(LOCK_SLOT, 0);

    position->decoded_to = end;
    if (end == InvalidXLogRecPtr)
        position->generation = 0;
    watches = position->generation ? deliver(capture, collector, watches) : NIL;
    tuplestore_end(collector_entries(collector));
    if (capture->serves_all && position->generation)
        store_position(position, watches);
    return watches;
}

static Watch *
watch_of(const Capture *capture, const QueueEntry *entry)
{
    foreach_ptr (Watch, watch, capture->watches)
        if (watch->id == entry->watch)
            return watch;
    return NULL;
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

    /* Nothing from before is queued for such a watch. With no generation, the next run tries again.
     */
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

    if (watch && entry->keys == NULL && snapshot_sees_commit(capture->snapshot, entry->xid))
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

static bool
visit_entry_keys(const QueueEntry *entry, void *context)
{
    const KeyScan *scan = context;
    Datum key[INDEX_MAX_KEYS];
    bool is_null;

    if (entry->watch != scan->watch->id || entry->keys == NULL ||
        !snapshot_sees_commit(scan->capture->snapshot, entry->xid))
        return false;
    for (char *next = entry->keys; next < entry->keys + entry->length;)
    {
        for (int i = 0; i < scan->watch->key_count; i++)
            key[i] = datumRestore(&next, &is_null);
        scan->visit(key, scan->context);
    }
    return false;
}

void
capture_visit_keys(Capture *capture, const Watch *watch, ChangedKeyVisitor visit, void *context)
{
    KeyScan scan = {capture, watch, visit, context};

    queue_scan(capture->queue, capture->queue_snapshot, visit_entry_keys, &scan);
}

static bool
is_done_with(const QueueEntry *entry, void *context)
{
    const Capture *capture = context;

    return watch_of(capture, entry) == NULL || snapshot_sees_commit(capture->snapshot, entry->xid);
}

void
capture_end(Capture *capture)
{
    if (capture->queue)
    {
        queue_scan(capture->queue, capture->queue_snapshot, is_done_with, capture);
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
