#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lock.h"

#include "compat.h"
#include "run/fetch.h"
#include "run/set_aside.h"
#include "run/trackers.h"
#include "run/wary.h"

typedef struct Tracker
{
    const SourceRun *source;
    const PartPlan *plan;
    KeySet *keys;
} Tracker;

/* What this transaction has written is not in the WAL's commits yet. A write leaves its lock. */
static bool
is_written_by_us(const Watch *watch)
{
    for (int i = 0; i < watch->leaf_count; i++)
    {
        LOCKTAG table;

        SET_LOCKTAG_RELATION(table, MyDatabaseId, watch->leaves[i]);
        if (HOLDS_LOCK(&table, RowExclusiveLock) || HOLDS_LOCK(&table, AccessExclusiveLock))
            return true;
    }
    return false;
}

bool
trackers_doubt_queue(const Watch *watch)
{
    return watch->needs_rescan || is_written_by_us(watch);
}

bool
trackers_want_rescan(const SourceRun *source)
{
    foreach_ptr (PartPlan, plan, source->plans)
        if (plan->watch && trackers_doubt_queue(plan->watch))
            return true;
    return false;
}

bool
trackers_read_window_directly(const SourceRun *source)
{
    return list_length(source->plans) == 1 && !source_root(source)->plan->is_wary &&
           source_root(source)->plan->tracking == TRACK_TIMESTAMP;
}

static void
add_queued_key(Datum *values, void *context)
{
    const Tracker *tracker = context;

    CHECK_FOR_INTERRUPTS();
    key_set_add(key_of_values(tracker->plan->key, values), tracker->keys);
}

/* The keys of the part's own rows. */
static void
find_changed_rows(const SourceRun *source, const PartRun *part, KeySet *keys)
{
    const Run *run = source->run;
    const PartPlan *plan = part->plan;

    if (plan->watch)
        capture_visit_keys(run->capture, plan->watch, add_queued_key,
                           &(Tracker){source, plan, keys});
    else
        fetch_keys(run, plan, generate_window_keys(plan, trackers_read_window_directly(source)),
                   progress_last_build_time(part->progress, plan->part), key_set_add, keys);
    for (int period = 0; period < PERIOD_COUNT; period++)
    {
        TimestampTz earlier = part->progress->moments[period];

        if (plan->part->columns[VALID_TIME + period] && earlier != plan->moments[period])
            fetch_keys(run, plan, generate_boundary_keys(plan, period, earlier), OPEN_WINDOW,
                       key_set_add, keys);
    }
}

void
trackers_find_deleted(const SourceRun *source, const PartRun *part, KeySet *keys)
{
    if (part->plan->part->sql[DELETED_QUERY])
        fetch_keys(source->run, part->plan, generate_deleted_keys(part->plan),
                   progress_last_build_time(part->progress, part->plan->part), key_set_add, keys);
}

/* Timestamps do not show deletes: a joined row that is in the index and not in its table is one. */
static void
find_vanished_rows(const SourceRun *source, const PartPlan *join, KeySet *keys)
{
    KeySet *indexed = key_set_create();
    KeySet *present = key_set_create();

    index_writer_joined_keys(source->run->writer, join->part->source, join->part->number,
                             key_set_add, indexed);
    fetch_keys(source->run, join, generate_keys(join), OPEN_WINDOW, key_set_add, present);
    key_set_add_difference(keys, indexed, present);
}

/* The index knows where the joined rows were, which the WAL does not say; SQL, where they are. */
static void
add_owners(const Key *keys, int count, void *context)
{
    const Tracker *tracker = context;
    const Run *run = tracker->source->run;
    const Part *join = tracker->plan->part;

    for (int i = 0; i < count; i++)
        index_writer_owners(run->writer, join->source, join->number, keys[i], key_set_add,
                            tracker->keys);
    wary_find_keys(tracker->source, generate_owner_keys(tracker->plan, keys, count), tracker->keys);
}

void
trackers_find_changed(const SourceRun *source, KeySet *keys)
{
    foreach_ptr (PartRun, part, source->parts)
    {
        const PartPlan *plan = part->plan;

        if (plan->parent == nullptr)
        {
            /* The WAL shows a null key by a rescan; a window of keys does not show it. */
            if (plan->watch == nullptr && !trackers_read_window_directly(source))
                fetch_refuse_null_keys(source);
            find_changed_rows(source, part, keys);
            continue;
        }

        KeySet *joined_keys = key_set_create();

        find_changed_rows(source, part, joined_keys);
        trackers_find_deleted(source, part, joined_keys);
        if (plan->tracking == TRACK_TIMESTAMP && plan->part->sql[DELETED_QUERY] == nullptr)
            find_vanished_rows(source, plan, joined_keys);

        /* A row that is set aside is not in the index, so nothing says which joined rows it had. */
        if (plan->tracking == TRACK_TIMESTAMP || key_set_size(joined_keys) > 0)
            set_aside_visit(source->set_aside, key_set_add, keys);
        key_set_read(joined_keys, add_owners, &(Tracker){source, plan, keys});
    }
}
