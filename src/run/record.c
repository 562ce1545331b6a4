#include "postgres.h"

#include "run/record.h"

#define RUNS_KEPT 1000

static const char *const kind_names[RUN_KIND_COUNT] = {"build", "sync", "drop_data", "optimize"};

void
record_begin(Run *run)
{
    int64 count = DatumGetInt64(row_get(run->domain->state, "run_count"));
    int32 place = (int32) (count % RUNS_KEPT);
    const Row *oldest = catalog_find("run_log", run->domain->id, place, LATEST);
    Row *record = catalog_new_row("run_log");

    if (oldest)
        record->tid = oldest->tid;
    run->id = catalog_next_value("run_id");
    run->record = record;
    row_set(run->domain->state, "run_count", Int64GetDatum(count + 1));
    row_set(record, "domain_id", Int32GetDatum(run->domain->id));
    row_set(record, "place", Int32GetDatum(place));
    row_set(record, "id", Int64GetDatum(run->id));
    row_set_text(record, "domain", run->domain->name);
    row_set_text(record, "kind", kind_names[run->kind]);
    row_set_text(record, "state", "running");
    row_set(record, "started_at", TimestampTzGetDatum(run->parameters.build_time));
}

void
record_store(Run *run)
{
    const Counts *counts = &run->counts;

    row_set(run->record, "read",
            Int64GetDatum(counts->inserted + counts->updated + counts->unchanged));
    row_set(run->record, "inserted", Int64GetDatum(counts->inserted));
    row_set(run->record, "updated", Int64GetDatum(counts->updated));
    row_set(run->record, "unchanged", Int64GetDatum(counts->unchanged));
    row_set(run->record, "failed", Int64GetDatum(0));
    row_set(run->record, "deleted", Int64GetDatum(counts->deleted));
    row_set_texts(run->record, "rescanned", run->rescanned);
    catalog_store(run->record);
}

void
record_count_source(Run *run, const SourceRun *source)
{
    run->counts.inserted += source->counts.inserted;
    run->counts.updated += source->counts.updated;
    run->counts.unchanged += source->counts.unchanged;
    run->counts.deleted += source->counts.deleted;
    if (source->is_rescan)
        run->rescanned = lappend(run->rescanned, source_definition(source)->name);
}

void
record_finish(Run *run)
{
    row_set_text(run->record, "state", "succeeded");
    row_set(run->record, "finished_at", TimestampTzGetDatum(GetCurrentTimestamp()));
    record_store(run);
}
