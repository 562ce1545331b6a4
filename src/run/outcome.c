#include "postgres.h"

#include "access/xact.h"

#include "compat.h"
#include "domain/layout.h"
#include "run/outcome.h"
#include "run/record.h"
#include "run/set_aside.h"

static int64
documents_read(const SourceRun *source)
{
    return counts_read(&source->counts) - source->counts.failed;
}

/* Returns the number of documents that the counts say the source has. */
static int64
count_documents(SourceRun *source)
{
    Progress *own = source_root(source)->progress;

    if (source->is_rescan && source->deletes_by_absence)
        own->documents = documents_read(source);
    else
        own->documents += source->counts.inserted - source->counts.deleted;
    return own->documents;
}

/*
 * The fingerprint is of today's tables. A snapshot from before they were rewritten or attached does
 * not see their rows, and no later window would.
 */
static bool
may_have_missed_rows(const PartRun *part)
{
    return IsolationUsesXactSnapshot() && part->plan->tracking == TRACK_TIMESTAMP &&
           part->progress->watermark != OPEN_WINDOW &&
           part->fingerprint != part->progress->fingerprint;
}

/* Returns whether the layout has changed. */
static bool
store_progress(SourceRun *source, bool analysis_changed, bool is_in_doubt)
{
    const Run *run = source->run;
    const Part *definition = source_definition(source);
    Progress *own = source_root(source)->progress;
    bool has_unread = own->documents > documents_read(source);
    bool is_changed = source->starts_empty;

    if (!has_unread || analysis_changed)
        own->has_old_analysis = has_unread;
    own->must_empty = false;

    /* A build that drops nothing passes over deleted rows, which the next sync has to find. */
    is_in_doubt |= run->kind == RUN_BUILD && has_unread && source->is_rescan &&
                   definition->detect_deletes && !part_is_change_table(definition);
    foreach_ptr (PartRun, part, source->parts)
    {
        is_changed |= part->fingerprint != part->progress->fingerprint;
        part->progress->fingerprint =
            is_in_doubt || may_have_missed_rows(part) ? 0 : part->fingerprint;
        if (run->watermark != OPEN_WINDOW)
            part->progress->watermark = run->watermark;
        memcpy(part->progress->moments, part->plan->moments, sizeof(part->plan->moments));
        progress_store(run->domain, part->plan->part, part->progress);
    }
    if (is_changed)
        layout_store(run->domain, source->plans, has_unread);
    set_aside_store(source->set_aside, run->id);
    return is_changed;
}

static bool
follows_wal(const List *sources)
{
    foreach_ptr (SourceRun, source, sources)
        foreach_ptr (PartPlan, plan, source->plans)
            if (plan->watch == nullptr || plan->watch->generation == 0 ||
                plan->part->sql[PRE_SQL] || plan->part->sql[DELETED_QUERY] ||
                plan->part->columns[VALID_TIME] || plan->part->columns[TRANSACTION_TIME])
                return false;
    return true;
}

static void
store_state(const Run *run, const List *sources, bool layout_changed)
{
    Row *state = run->domain->state;
    Datum start = TimestampTzGetDatum(run->parameters.build_time);

    if (run->kind == RUN_BUILD || !row_has(state, "built_at"))
        row_set(state, "built_at", start);
    if (!run->has_more)
        row_set(state, "synced_at", start);
    row_set(state, "language", row_get(run->domain->definition, "language"));
    row_set(state, "analysis", UInt64GetDatum(run->analysis));
    row_set(state, "follows_wal", BoolGetDatum(follows_wal(sources)));
    row_set(state, "failures", Int32GetDatum(0));
    row_set_nullable(state, "params", PointerGetDatum(run->parameters.values),
                     run->parameters.values == nullptr);
    domain_store_state(run->domain, layout_changed);
}

void
outcome_store(Run *run, const List *sources)
{
    const Row *state = run->domain->state;
    bool analysis_changed = run->analysis != DatumGetUInt64(row_get(state, "analysis"));
    bool layout_changed =
        strcmp(row_text(state, "language"), row_text(run->domain->definition, "language")) != 0;
    int64 stored = index_size(run->domain->id).documents;
    int64 counted = 0;

    foreach_ptr (SourceRun, source, sources)
        counted += count_documents(source);
    foreach_ptr (SourceRun, source, sources)
        layout_changed |= store_progress(source, analysis_changed, counted != stored);
    if (analysis_changed)
        analyzer_announce_change();
    record_count_sources(run, sources);
    if (counted != stored)
        record_mismatch(run, psprintf("the counts add up to %lld documents, and the index has %lld",
                                      (long long) counted, (long long) stored));
    record_finish(run);
    store_state(run, sources, layout_changed);
}
