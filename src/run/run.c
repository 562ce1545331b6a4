/* The order of a run's steps. README.md says why it is this order. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "capture/slot.h"
#include "compat.h"
#include "domain/layout.h"
#include "domain/owner.h"
#include "domain/reference.h"
#include "run/change_table.h"
#include "run/fingerprint.h"
#include "run/hooks.h"
#include "run/record.h"
#include "run/source.h"
#include "run/watermark.h"

static bool
drops_before_build(const Run *run)
{
    return run->kind == RUN_BUILD &&
           DatumGetBool(row_get(run->domain->definition, "drop_before_build"));
}

static SourceRun *
plan_source_run(Run *run, Part *part)
{
    SourceRun *source = palloc0(sizeof(SourceRun));

    source->run = run;
    source->plans = plan_source(run->domain, part, &run->parameters);
    foreach_ptr (PartPlan, plan, source->plans)
    {
        PartRun *part_run = palloc0(sizeof(PartRun));

        part_run->plan = plan;
        part_run->progress = progress_read(run->domain, plan->part);
        source->parts = lappend(source->parts, part_run);
    }
    source->starts_empty = !part_is_change_table(part) &&
                           (drops_before_build(run) || source_root(source)->progress->must_empty);
    source->deletes_by_absence =
        !part_is_change_table(part) && part->detect_deletes && run->kind == RUN_SYNC;
    return source;
}

static List *
watches_of(const Run *run, const List *sources)
{
    List *watches = NIL;

    foreach_ptr (SourceRun, source, sources)
        foreach_ptr (PartPlan, plan, source->plans)
            if (plan->watch)
            {
                plan->watch->domain = run->domain->id;
                watches = lappend(watches, plan->watch);
            }
    return watches;
}

/* Finds what, apart from the queue, keeps the source from being read in part. */
static void
look_for_doubt(SourceRun *source)
{
    const Run *run = source->run;

    /* A build that drops nothing leaves a window of the user's own as it is. */
    source->is_rescan = run->wants_rescan || source->starts_empty ||
                        (run->kind == RUN_BUILD && !source_root(source)->plan->has_window);
    foreach_ptr (PartRun, part, source->parts)
    {
        plan_read_moments(part->plan, &run->parameters);
        part->fingerprint = fingerprint_of(run, source, part->plan);

        bool has_changed = part->fingerprint != part->progress->fingerprint;

        if (part->plan->watch)
            part->plan->watch->needs_rescan = has_changed;
        source->is_rescan |= has_changed || part->plan->tracking == TRACK_CHECKSUM;
    }
}

static bool
needs_watermark(const List *sources)
{
    foreach_ptr (SourceRun, source, sources)
        foreach_ptr (PartPlan, plan, source->plans)
            if (plan->tracking == TRACK_TIMESTAMP || plan->part->sql[DELETED_QUERY] ||
                plan->part->sql[PRE_SQL])
                return true;
    return false;
}

static void
open_writer(Run *run, List *sources, Analyzer *analyzer)
{
    bool all_start_empty = sources != NIL;
    bool has_joins = false;

    foreach_ptr (SourceRun, source, sources)
    {
        all_start_empty &= source->starts_empty;
        has_joins |= list_length(source->parts) > 1;
    }
    if (all_start_empty)
        index_clear(run->domain->id);

    /* The rest is for the sorts of keys and of joined rows. */
    Size memory = (Size) maintenance_work_mem * 1024 / 4 * (has_joins ? 2 : 3);

    run->writer = index_writer_begin(run->domain->id, analyzer, memory);
}

static void
read_sources(Run *run, List *sources, Analyzer *analyzer)
{
    PushCopiedSnapshot(run->snapshot);
    open_writer(run, sources, analyzer);
    foreach_ptr (SourceRun, source, sources)
        source_apply(source);
    index_writer_finish(run->writer, false);
    PopActiveSnapshot();
}

/* Returns whether the layout has changed. */
static bool
store_progress(SourceRun *source, bool analysis_changed)
{
    Run *run = source->run;
    Progress *own = source_root(source)->progress;
    bool is_changed = false;
    int64 read = source->counts.inserted + source->counts.updated + source->counts.unchanged;

    own->documents += source->counts.inserted - source->counts.deleted;

    bool has_unread = own->documents > read;

    if (!has_unread || analysis_changed)
        own->has_old_analysis = has_unread;
    own->must_empty = false;
    foreach_ptr (PartRun, part, source->parts)
    {
        is_changed |= part->fingerprint != part->progress->fingerprint;
        part->progress->fingerprint = part->fingerprint;
        if (run->watermark != OPEN_WINDOW)
            part->progress->watermark = run->watermark;
        memcpy(part->progress->moments, part->plan->moments, sizeof(part->plan->moments));
    }

    /* A build has passed over deleted rows, which the next sync still has to find. */
    if (run->kind == RUN_BUILD && has_unread && source->is_rescan &&
        source_definition(source)->detect_deletes &&
        !part_is_change_table(source_definition(source)))
        own->fingerprint = 0;
    foreach_ptr (PartRun, part, source->parts)
        progress_store(run->domain, part->plan->part, part->progress);

    is_changed |= source->starts_empty;
    if (is_changed)
        layout_store(run->domain, source->plans, has_unread);
    return is_changed;
}

static void
store_outcome(Run *run, List *sources)
{
    Row *state = run->domain->state;
    bool analysis_changed = run->analysis != DatumGetUInt64(row_get(state, "analysis"));
    bool layout_changed =
        analysis_changed ||
        strcmp(row_text(state, "language"), row_text(run->domain->definition, "language")) != 0;

    foreach_ptr (SourceRun, source, sources)
    {
        layout_changed |= store_progress(source, analysis_changed);
        record_count_source(run, source);
    }
    if (analysis_changed)
        analyzer_announce_change();
    if (run->kind == RUN_BUILD || !row_has(state, "built_at"))
        row_set(state, "built_at", TimestampTzGetDatum(run->parameters.build_time));
    row_set(state, "synced_at", TimestampTzGetDatum(run->parameters.build_time));
    row_set(state, "language", row_get(run->domain->definition, "language"));
    row_set(state, "analysis", UInt64GetDatum(run->analysis));
    row_set_nullable(state, "params", PointerGetDatum(run->parameters.values),
                     run->parameters.values == NULL);
    domain_store_state(run->domain, layout_changed);
}

static void
index_sources(Run *run)
{
    Oid language = stored_language(row_text(run->domain->definition, "language"));
    List *sources = NIL;

    foreach_ptr (Part, part, run->domain->parts)
        if (part->parent == 0)
            sources = lappend(sources, plan_source_run(run, part));

    List *watches = watches_of(run, sources);

    if (watches)
        slot_prepare();
    record_begin(run);
    hooks_call(run, BEFORE_BUILD);
    hooks_prepare_on_change(run);
    change_table_prepare(run, sources);

    run->analysis = analyzer_fingerprint(language);
    foreach_ptr (SourceRun, source, sources)
        look_for_doubt(source);
    run->watermark =
        needs_watermark(sources) ? watermark_now(run->parameters.build_time) : OPEN_WINDOW;

    Analyzer *analyzer = analyzer_create(language);
    int isolation = XactIsoLevel;

    run->capture = capture_begin(run->domain->id, watches);
    run->snapshot = capture_snapshot(run->capture);
    PG_TRY();
    {
        change_table_hold_snapshot(sources);
        read_sources(run, sources, analyzer);
        change_table_clean_up(run, sources, isolation);
    }
    PG_FINALLY();
    {
        XactIsoLevel = isolation;
    }
    PG_END_TRY();
    capture_end(run->capture);

    store_outcome(run, sources);
    record_finish(run);
    hooks_call(run, AFTER_BUILD);
}

static void
drop_data(Run *run)
{
    Row *state = run->domain->state;

    record_begin(run);
    PushCopiedSnapshot(GetTransactionSnapshot());
    foreach_ptr (Part, part, run->domain->parts)
        run->counts.deleted += progress_read(run->domain, part)->documents;
    index_clear(run->domain->id);
    PopActiveSnapshot();
    capture_forget_domain(run->domain->id);
    catalog_delete_all("source_state", run->domain->id);
    row_set_nullable(state, "built_at", 0, true);
    row_set_nullable(state, "synced_at", 0, true);
    domain_store_state(run->domain, false);
    record_finish(run);
    hooks_call(run, AFTER_DROP_DATA);
}

static void
optimize(Run *run)
{
    record_begin(run);
    PushCopiedSnapshot(GetTransactionSnapshot());
    index_writer_finish(
        index_writer_begin(run->domain->id, NULL, (Size) maintenance_work_mem * 1024), true);
    PopActiveSnapshot();
    domain_store_state(run->domain, false);
    record_finish(run);
}

static void
perform(void *context)
{
    Run *run = context;
    Caller caller = owner_enter(run->domain);

    run->parameters.build_time = GetCurrentTimestamp();
    if (run->kind == RUN_DROP_DATA)
        drop_data(run);
    else if (run->kind == RUN_OPTIMIZE)
        optimize(run);
    else
        index_sources(run);
    owner_leave(caller);
}

void
run_perform(Run *run)
{
    domain_run(run->domain, perform, run);
}
