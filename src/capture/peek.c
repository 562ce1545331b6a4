#include "postgres.h"

#include "executor/tuptable.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "capture/peek.h"
#include "capture/position.h"
#include "capture/slot.h"
#include "compat.h"

/* Runs wait while a peek decodes, so it does not take on more WAL than this. */
constexpr XLogRecPtr MAX_PEEK_BYTES = 256 * 1024 * 1024;

struct Peek
{
    List *watches;
    Relation queue;
    Collector *collector; /* with what is not yet in the queue */
};

typedef struct KeyScan
{
    const Watch *watch;
    ChangedKeyVisitor visit;
    void *context;
} KeyScan;

static void
visit_entries(Peek *peek, EntryVisitor visit, void *context)
{
    TupleDesc type = queue_entry_type();
    TupleTableSlot *slot = MakeSingleTupleTableSlot(type, &TTSOpsMinimalTuple);
    Tuplestorestate *entries = collector_entries(peek->collector);
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index entry", ALLOCSET_DEFAULT_SIZES);

    if (peek->queue)
        queue_scan(peek->queue, LATEST, visit, context);
    for (tuplestore_rescan(entries); tuplestore_gettupleslot(entries, true, false, slot);)
    {
        MemoryContext caller = MemoryContextSwitchTo(memory);
        QueueEntry entry = queue_read_entry(type, ExecCopySlotHeapTuple(slot));

        visit(&entry, context);
        MemoryContextSwitchTo(caller);
        MemoryContextReset(memory);
    }
    ExecDropSingleTupleTableSlot(slot);
}

static bool
note_marker(const QueueEntry *entry, void *context)
{
    foreach_ptr (Watch, watch, ((Peek *) context)->watches)
        watch->needs_rescan |= watch->id == entry->watch && entry->keys == nullptr;
    return false;
}

static void
decode(Peek *peek)
{
    Position position;

    catalog_lock(LOCK_SLOT, 0, true);

    XLogRecPtr slot_position = slot_confirmed_position();
    bool is_known = slot_position != InvalidXLogRecPtr && position_read(&position, slot_position);
    XLogRecPtr end = is_known ? slot_flush_wal() : InvalidXLogRecPtr;

    is_known = is_known && end - position.decoded_to <= MAX_PEEK_BYTES &&
               slot_decode(position.decoded_to, end, false, peek->collector) != InvalidXLogRecPtr;
    catalog_unlock(LOCK_SLOT, 0);
    foreach_ptr (Watch, watch, peek->watches)
    {
        watch->needs_rescan = !is_known || !position_covers(&position, watch) ||
                              list_member_ptr(collector_overflowed(peek->collector), watch);
        for (int i = 0; i < watch->key_count; i++)
            watch->needs_rescan |=
                !SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(watch->key_types[i]));
    }
}

Peek *
peek_begin(int32 domain)
{
    Peek *peek = palloc0(sizeof(Peek));

    foreach_ptr (Watch, watch, watch_read_all())
        if (watch->domain == domain)
            peek->watches = lappend(peek->watches, watch);
    peek->collector = collector_create(peek->watches);
    if (peek->watches == NIL)
        return peek;
    decode(peek);
    peek->queue = queue_open(domain, false);
    visit_entries(peek, note_marker, peek);
    return peek;
}

const Watch *
peek_watch(const Peek *peek, int32 part)
{
    foreach_ptr (Watch, watch, peek->watches)
        if (watch->part == part)
            return watch;
    return nullptr;
}

static bool
visit_keys(const QueueEntry *entry, void *context)
{
    const KeyScan *scan = context;

    if (entry->watch == scan->watch->id)
        queue_visit_keys(entry, scan->watch->key_count, scan->visit, scan->context);
    return false;
}

void
peek_visit_keys(Peek *peek, const Watch *watch, ChangedKeyVisitor visit, void *context)
{
    visit_entries(peek, visit_keys, &(KeyScan){watch, visit, context});
}

void
peek_end(Peek *peek)
{
    if (peek->queue)
        queue_close(peek->queue);
    tuplestore_end(collector_entries(peek->collector));
}
