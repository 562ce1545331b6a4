#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "compat.h"
#include "run/acknowledge.h"
#include "run/record.h"

constexpr int RUNS_KEPT = 1000;

static const char *const kind_names[RUN_KIND_COUNT] = {"build", "sync", "drop_data", "optimize",
                                                       "import"};

PG_FUNCTION_INFO_V1(sync_index_purge_runs);

static void
take_place(const Run *run, int64 ordinal)
{
    int32 place = (int32) (ordinal % RUNS_KEPT);
    const Row *old = catalog_find("run_log", run->domain->id, place, LATEST);

    row_set(run->record, "place", Int32GetDatum(place));
    row_set(run->domain->state, "run_count", Int64GetDatum(ordinal + 1));
    if (old)
        run->record->tid = old->tid;
    else
        ItemPointerSetInvalid(&run->record->tid);
}

void
record_begin(Run *run)
{
    Row *record = catalog_new_row("run_log");

    run->id = catalog_next_value("run_id");
    run->record = record;
    take_place(run, DatumGetInt64(row_get(run->domain->state, "run_count")));
    row_set(record, "domain_id", Int32GetDatum(run->domain->id));
    row_set(record, "id", Int64GetDatum(run->id));
    row_set_text(record, "domain", run->domain->name);
    row_set_text(record, "kind", kind_names[run->kind]);
    row_set_text(record, "state", "running");
    row_set(record, "started_at", TimestampTzGetDatum(run->parameters.build_time));
    row_set_texts(record, "rescanned", NIL);
}

static void
set_counts(Run *run)
{
    row_set(run->record, "read", Int64GetDatum(counts_read(&run->counts)));
    row_set(run->record, "inserted", Int64GetDatum(run->counts.inserted));
    row_set(run->record, "updated", Int64GetDatum(run->counts.updated));
    row_set(run->record, "unchanged", Int64GetDatum(run->counts.unchanged));
    row_set(run->record, "failed", Int64GetDatum(run->counts.failed));
    row_set(run->record, "deleted", Int64GetDatum(run->counts.deleted));
    row_set(run->record, "deferred", Int64GetDatum(run->deferred));
    row_set(run->record, "conflicts", Int64GetDatum(run->conflicts));
}

void
record_store(Run *run)
{
    set_counts(run);
    catalog_store(run->record);
    run->is_recorded = true;
}

void
record_count_sources(Run *run, const List *sources)
{
    List *rescanned = NIL;
    StringInfoData json;

    initStringInfo(&json);
    appendStringInfoChar(&json, '{');
    foreach_ptr (SourceRun, source, sources)
    {
        const Counts *counts = &source->counts;

        counts_add(&run->counts, counts);
        if (source->is_rescan)
            rescanned = lappend(rescanned, source_definition(source)->name);
        appendStringInfoString(&json, json.len > 1 ? "," : "");
        escape_json(&json, source_definition(source)->name);
        appendStringInfo(&json,
                         ":{\"read\":" INT64_FORMAT ",\"inserted\":" INT64_FORMAT
                         ",\"updated\":" INT64_FORMAT ",\"unchanged\":" INT64_FORMAT
                         ",\"failed\":" INT64_FORMAT ",\"deleted\":" INT64_FORMAT
                         ",\"documents\":" INT64_FORMAT "}",
                         counts_read(counts), counts->inserted, counts->updated, counts->unchanged,
                         counts->failed, counts->deleted, source_root(source)->progress->documents);
    }
    appendStringInfoChar(&json, '}');
    row_set_texts(run->record, "rescanned", rescanned);
    row_set(run->record, "sources", DirectFunctionCall1(jsonb_in, CStringGetDatum(json.data)));
}

void
record_mismatch(Run *run, const char *message)
{
    row_set_text(run->record, "state", "mismatch");
    row_set_text(run->record, "error", message);
    ereport(WARNING, errmsg("in domain \"%s\", %s", run->domain->name, message),
            errhint("The next sync rescans. If this comes again, run sync_index.build."));
}

static bool
has_changed_something(const Row *record)
{
    return DatumGetInt64(row_get(record, "inserted")) > 0 ||
           DatumGetInt64(row_get(record, "updated")) > 0 ||
           DatumGetInt64(row_get(record, "deleted")) > 0;
}

/* What a sync that changed nothing has to say; NULL for any other run. */
static char *
idle_summary(const Row *record)
{
    if (record == nullptr || strcmp(row_text(record, "kind"), kind_names[RUN_SYNC]) != 0 ||
        has_changed_something(record))
        return nullptr;
    return psprintf("%s " INT64_FORMAT " %s", row_text(record, "state"),
                    DatumGetInt64(row_get(record, "failed")),
                    row_has(record, "error") ? row_text(record, "error") : "");
}

/* Of several such syncs in a row that say the same, the log keeps the last. */
static void
replace_like_predecessor(Run *run)
{
    int64 ordinal = DatumGetInt64(row_get(run->domain->state, "run_count")) - 1;
    const char *summary = idle_summary(run->record);

    if (summary == nullptr || ordinal == 0)
        return;

    const char *before = idle_summary(
        catalog_find("run_log", run->domain->id, (int32) ((ordinal - 1) % RUNS_KEPT), LATEST));

    if (before == nullptr || strcmp(summary, before) != 0)
        return;
    if (run->is_recorded)
        catalog_delete(run->record);
    take_place(run, ordinal - 1);
}

static void
finish(Run *run)
{
    row_set(run->record, "finished_at", TimestampTzGetDatum(GetCurrentTimestamp()));
    set_counts(run);
    replace_like_predecessor(run);
    catalog_store(run->record);
}

void
record_finish(Run *run)
{
    if (!row_has(run->record, "error"))
        row_set_text(run->record, "state", "succeeded");
    row_set(run->record, "documents", Int64GetDatum(index_size(run->domain->id).documents));
    finish(run);
    if (has_changed_something(run->record))
        acknowledge_at_commit(run->id);
}

void
record_failure(Domain *domain, TimestampTz started_at, const char *message, bool gave_way)
{
    Run run = {.domain = domain, .kind = RUN_SYNC, .parameters.build_time = started_at};

    record_begin(&run);
    row_set_text(run.record, "state", gave_way ? "gave way" : "failed");
    row_set_text(run.record, "error", message);
    finish(&run);
    if (!gave_way)
    {
        row_set(domain->state, "failures",
                Int32GetDatum(DatumGetInt32(row_get(domain->state, "failures")) + 1));
        row_set(domain->state, "failed_at", row_get(run.record, "finished_at"));
        row_set_text(domain->state, "last_error", message);
    }
    domain_store_state(domain, false);
}

static void
purge_domain(const Domain *domain, TimestampTz limit, ReturnSetInfo *removed)
{
    if (domain == nullptr)
        return; /* it was dropped while we waited */
    foreach_ptr (Row, record, catalog_read("run_log", domain->id, LATEST))
    {
        if (DatumGetTimestampTz(row_get(record, "finished_at")) >= limit)
            continue;

        Row *run = row_converted(record, removed->setDesc);

        tuplestore_putvalues(removed->setResult, removed->setDesc, run->values, run->nulls);
        catalog_delete(record);
    }
}

Datum
sync_index_purge_runs(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);

    row_require(arguments, (const char *[]){"older_than", nullptr});
    InitMaterializedSRF(fcinfo, 0);

    ReturnSetInfo *removed = (ReturnSetInfo *) fcinfo->resultinfo;
    TimestampTz limit = row_time_ago(arguments, "older_than");

    if (row_has(arguments, "domain"))
        purge_domain(domain_lock(row_text(arguments, "domain"), false), limit, removed);
    else
        foreach_ptr (Row, definition, domain_all_own())
            purge_domain(domain_lock(row_text(definition, "name"), true), limit, removed);
    return (Datum) 0;
}
