/* The order of a run's steps. README.md says why it is this order. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "capture/slot.h"
#include "compat.h"
#include "domain/owner.h"
#include "domain/reference.h"
#include "exchange/catch_up.h"
#include "run/change_table.h"
#include "run/fingerprint.h"
#include "run/hooks.h"
#include "run/monitor.h"
#include "run/outcome.h"
#include "run/record.h"
#include "run/source.h"
#include "run/wary.h"
#include "run/watermark.h"

/* A scheduled run commits after about this much of a queue: some 20,000 integer keys. */
constexpr int QUEUE_PART_BYTES = 256 * 1024;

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

    run->writer = index_writer_begin(run->domain->id, analyzer, writer_memory(has_joins));
}

static void
apply_sources(void *context)
{
    List *sources = context;
    Run *run = ((SourceRun *) linitial(sources))->run;
    Oid language = stored_language(row_text(run->domain->definition, "language"));

    monitor_resume();
    PushCopiedSnapshot(run->snapshot);
    open_writer(run, sources, analyzer_create(language));
    foreach_ptr (SourceRun, source, sources)
        source_apply(source);
    run->is_applying = true;
    index_writer_finish(run->writer, false);
    PopActiveSnapshot();
}

static void
read_sources(Run *run, List *sources)
{
    int isolation = XactIsoLevel;

    PG_TRY();
    {
        change_table_hold_snapshot(sources);
        if (sources)
            wary_retry(run, sources, apply_sources, sources);
        change_table_clean_up(run, sources, isolation);
    }
    PG_FINALLY();
    {
        XactIsoLevel = isolation;
    }
    PG_END_TRY();
}

static void
index_sources(Run *run)
{
    Oid language = stored_language(row_text(run->domain->definition, "language"));
    List *sources = NIL;

    plan_lock_relations(run->domain);
    foreach_ptr (Part, part, run->domain->parts)
        if (part->parent == 0)
            sources = lappend(sources, source_plan(run, part));

    List *watches = watches_of(run, sources);

    monitor_sources(run, sources);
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
    run->capture = capture_begin(run->domain->id, watches);
    run->snapshot = capture_snapshot(run->capture);
    if (run->is_scheduled)
        run->has_more = capture_take_part(run->capture, QUEUE_PART_BYTES);
    read_sources(run, sources);
    capture_end(run->capture);

    outcome_store(run, sources);
    catch_up_if_enabled(run->domain, run->is_scheduled);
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
    catalog_delete_all("row_error", run->domain->id);
    row_set_nullable(state, "built_at", 0, true);
    row_set_nullable(state, "synced_at", 0, true);
    record_finish(run);
    domain_store_state(run->domain, false);
    hooks_call(run, AFTER_DROP_DATA);
}

static void
optimize(Run *run)
{
    record_begin(run);
    PushCopiedSnapshot(GetTransactionSnapshot());
    index_writer_finish(
        index_writer_begin(run->domain->id, nullptr, (Size) maintenance_work_mem * 1024), true);
    PopActiveSnapshot();
    record_finish(run);
    domain_store_state(run->domain, false);
}

static void
perform(void *context)
{
    Run *run = context;
    Caller caller = owner_enter(run->domain);

    if (run->kind == RUN_DROP_DATA)
        drop_data(run);
    else if (run->kind == RUN_OPTIMIZE)
        optimize(run);
    else
        index_sources(run);
    owner_leave(caller);
}

static void
perform_monitored(void *run)
{
    monitor_run(run, perform);
}

void
run_perform(Run *run, Jsonb *params)
{
    run->parameters.values = parameters_merge(row_jsonb(run->domain->state, "params"), params);
    run->parameters.build_time = GetCurrentTimestamp();
    domain_run(run->domain, perform_monitored, run);
}
