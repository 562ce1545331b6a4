#include "postgres.h"

#include "access/parallel.h"
#include "utils/memutils.h"

#include "compat.h"
#include "domain/check.h"
#include "run/fetch.h"
#include "run/hooks.h"
#include "run/monitor.h"
#include "run/parallel.h"
#include "run/set_aside.h"
#include "run/source.h"
#include "run/trackers.h"
#include "run/wary.h"

/* Keys whose rows are read again. */
typedef struct Batch
{
    SourceRun *source;
    bool deletes_absent;
    bool is_read_already; /* every row that there is has been read, so none is fetched */
    const Key *keys;
    int count;
    bool *is_found;
} Batch;

typedef struct KeyScan
{
    const SourceRun *source;
    int64 kept;
} KeyScan;

static bool
drops_before_build(const Run *run)
{
    return run->kind == RUN_BUILD &&
           DatumGetBool(row_get(run->domain->definition, "drop_before_build"));
}

SourceRun *
source_plan(Run *run, Part *part)
{
    SourceRun *source = palloc0(sizeof(SourceRun));

    source->run = run;
    source->plans = plan_source(run->domain, part, &run->parameters);
    foreach_ptr (PartPlan, plan, source->plans)
    {
        PartRun *part_run = palloc0(sizeof(PartRun));

        check_types(plan);
        part_run->plan = plan;
        part_run->progress = progress_read(run->domain, plan->part);
        source->parts = lappend(source->parts, part_run);
    }
    source->starts_empty = !part_is_change_table(part) &&
                           (drops_before_build(run) || source_root(source)->progress->must_empty);
    source->set_aside = set_aside_read(run->domain, part);
    source->deletes_by_absence =
        !part_is_change_table(part) && part->detect_deletes && run->kind == RUN_SYNC;
    return source;
}

/* Returns false if this run has had the key before. */
static bool
put(SourceRun *source, const Document *document, bool key_is_fresh)
{
    Run *run = source->run;

    run->is_applying = true;

    Verdict verdict = index_writer_put(run->writer, document, key_is_fresh);

    source->counts.inserted += verdict == VERDICT_NEW;
    source->counts.updated += verdict == VERDICT_CHANGED;
    source->counts.unchanged += verdict == VERDICT_UNCHANGED;
    if (source->run->on_change && (verdict == VERDICT_NEW || verdict == VERDICT_CHANGED))
        hooks_call_on_change(source, document->key,
                             verdict == VERDICT_NEW ? "inserted" : "updated");
    run->is_applying = false;
    set_aside_clear(source->set_aside, document->key);
    monitor_count_rows(1);
    return verdict != VERDICT_SEEN;
}

static void
note_deleted(Key key, void *context)
{
    SourceRun *source = context;

    source->counts.deleted++;
    if (source->run->on_change == nullptr)
        return;

    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index hook", ALLOCSET_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);

    source->run->is_applying = true;
    hooks_call_on_change(source, key, "deleted");
    source->run->is_applying = false;
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
}

/* For the run's first read of the source, in which no key has been seen. */
static void
put_first(const Document *document, void *context)
{
    SourceRun *source = context;
    const PartPlan *plan = source_root(source)->plan;

    if (!put(source, document, plan->key_is_unique))
        fetch_refuse_duplicate(plan->part, document->key);
}

static void
put_again(const Document *document, void *context)
{
    const Batch *batch = context;
    const Key *wanted = bsearch(&document->key, batch->keys, batch->count, sizeof(Key), key_order);

    /* A key can be equal to one that is wanted and be spelled differently, as 1.0 and 1.00 are. */
    if (wanted == nullptr && IsParallelWorker())
        return; /* its own spelling is wanted too, perhaps of another worker */
    if (wanted)
    {
        if (batch->is_found[wanted - batch->keys])
            fetch_refuse_duplicate(source_definition(batch->source), document->key);
        batch->is_found[wanted - batch->keys] = true;
    }
    put(batch->source, document, IsParallelWorker());
}

/* A row that fails leaves no document, not even its old one. */
static void
note_failed(Key key, const ErrorData *error, void *context)
{
    const Batch *batch = context;
    SourceRun *source = batch->source;

    source->counts.failed += set_aside_add(source->set_aside, key, error);
    if (index_writer_delete_unseen(source->run->writer, source_definition(source)->id, key))
        note_deleted(key, source);
}

static void
read_batch(const Key *keys, int count, void *context)
{
    Batch batch = *(Batch *) context;
    SourceRun *source = batch.source;
    const Part *part = source_definition(source);

    batch.keys = keys;
    batch.count = count;
    batch.is_found = palloc0(count * sizeof(bool));

    if (!batch.is_read_already)
    {
        for (int i = 0; i < count; i++)
            set_aside_clear(source->set_aside, keys[i]);
        wary_fetch(source, keys, count, put_again, note_failed, &batch);
    }
    for (int i = 0; batch.deletes_absent && i < count; i++)
        if (!batch.is_found[i] &&
            index_writer_delete_unseen(source->run->writer, part->id, keys[i]))
            note_deleted(keys[i], source);
}

static void
read_keys(SourceRun *source, KeySet *keys, bool deletes_absent, bool is_read_already)
{
    key_set_read(keys, read_batch, &(Batch){source, deletes_absent, is_read_already});
}

void
source_read_selection(SourceRun *source, const Selection *selection)
{
    if (selection->kind == SELECT_KEYS)
        read_batch(selection->keys, selection->key_count,
                   &(Batch){source, source->deletes_by_absence});
    else
        fetch_documents(source, selection, put_first, source);
}

static void
keep(Key key, void *context)
{
    KeyScan *scan = context;

    set_aside_keep(scan->source->set_aside, key);
    scan->kept +=
        index_writer_keep(scan->source->run->writer, source_definition(scan->source)->id, key);
}

static void
sweep(SourceRun *source)
{
    index_writer_sweep(source->run->writer, source_definition(source)->id, note_deleted, source);
}

/* Timestamps do not show deletes, but a scan of the keys does. */
static void
delete_vanished(SourceRun *source)
{
    const PartRun *root = source_root(source);
    KeyScan scan = {source};

    fetch_keys(source->run, root->plan, generate_keys(root->plan), OPEN_WINDOW, keep, &scan);
    sweep(source);
    set_aside_sweep(source->set_aside);
    if (!root->plan->is_wary &&
        scan.kept > root->progress->documents + source->counts.inserted - source->counts.deleted)
        ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
                errmsg("%s has more than one row with the same key", part_label(root->plan->part)),
                errhint("sync_index.verify lists such keys."));
}

static void
read_everything(SourceRun *source)
{
    const PartPlan *plan = source_root(source)->plan;

    set_aside_sweep(source->set_aside);
    if (plan->is_wary)
        read_keys(source, wary_all_keys(source), false, false);
    else if (!parallel_read_everything(source))
        source_read_selection(source, &(Selection){SELECT_ALL});
}

static void
read_changes(SourceRun *source)
{
    KeySet *changed = key_set_create();

    trackers_find_changed(source, changed);
    if (trackers_read_window_directly(source))
        source_read_selection(source, &(Selection){SELECT_WINDOW});
    else if (parallel_read_keys(source, changed))
        return;
    read_keys(source, changed, source->deletes_by_absence, false);
}

void
source_apply(SourceRun *source)
{
    PartRun *root = source_root(source);
    const Part *part = root->plan->part;
    KeySet *deleted = key_set_create();

    /* An attempt before this one may have failed. */
    source->counts = (Counts){};
    set_aside_begin(source->set_aside);
    if (source->starts_empty)
    {
        index_writer_sweep(source->run->writer, part->id, nullptr, nullptr);
        root->progress->documents = 0;
    }
    source->is_rescan |= trackers_want_rescan(source);
    if (source->is_rescan)
        read_everything(source);
    else if (part_is_change_table(part))
        source_read_selection(source, &(Selection){SELECT_WINDOW});
    else
        read_changes(source);

    if (!source->starts_empty)
        trackers_find_deleted(source, root, deleted);
    read_keys(source, deleted, true, source->is_rescan || part_is_change_table(part));

    if (!source->deletes_by_absence)
        return;
    if (source->is_rescan)
        sweep(source);
    else if (root->plan->tracking == TRACK_TIMESTAMP && part->sql[DELETED_QUERY] == nullptr)
        delete_vanished(source);
}
