/* verify: the pipeline's rescan, with a report in place of the writing. */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "domain/owner.h"
#include "domain/reference.h"
#include "run/source.h"
#include "run/wary.h"

typedef struct Report
{
    ReturnSetInfo *rows;
    Run run;
    List *sources;
    const SourceRun *source; /* the one being compared */
} Report;

PG_FUNCTION_INFO_V1(sync_index_verify);

static void
add_problem(const Report *report, const char *key, const char *problem)
{
    const char *texts[] = {report->source ? source_definition(report->source)->name : nullptr, key,
                           problem};
    Datum values[lengthof(texts)] = {};
    bool nulls[lengthof(texts)];

    for (size_t i = 0; i < lengthof(texts); i++)
        if (!(nulls[i] = texts[i] == nullptr))
            values[i] = CStringGetTextDatum(texts[i]);
    tuplestore_putvalues(report->rows->setResult, report->rows->setDesc, values, nulls);
    for (size_t i = 0; i < lengthof(texts); i++)
        if (!nulls[i])
            pfree(DatumGetPointer(values[i]));
}

static void
report_damage(int64 segment, const char *problem, void *report)
{
    add_problem(report, nullptr,
                psprintf("segment %lld is damaged: %s", (long long) segment, problem));
}

static void
compare(const Document *document, void *context)
{
    static const char *const problems[] = {[VERDICT_NEW] = "missing",
                                           [VERDICT_CHANGED] = "stale",
                                           [VERDICT_UNCHANGED] = nullptr,
                                           [VERDICT_SEEN] = "duplicate key"};
    const Report *report = context;
    const char *problem = problems[index_writer_compare(report->run.writer, document)];

    if (problem)
        add_problem(report, key_to_cstring(document->key), problem);
}

static void
report_extra(Key key, void *report)
{
    char *text = key_to_cstring(key);

    add_problem(report, text, "extra");
    pfree(text);
}

static void
report_failed(Key key, const ErrorData *error, void *context)
{
    const Report *report = context;

    index_writer_keep(report->run.writer, source_definition(report->source)->id, key);
    add_problem(report, key_to_cstring(key), psprintf("failed: %s", error->message));
}

static void
compare_batch(const Key *keys, int count, void *report)
{
    wary_fetch(((Report *) report)->source, keys, count, compare, report_failed, report);
}

static void
compare_sources(void *context)
{
    Report *report = context;
    Run *run = &report->run;

    tuplestore_clear(report->rows->setResult);
    run->writer =
        index_writer_begin(run->domain->id, nullptr, (Size) maintenance_work_mem * 1024 / 2);
    foreach_ptr (SourceRun, source, report->sources)
    {
        const Part *part = source_definition(source);

        report->source = source;
        if (source_root(source)->plan->is_wary)
            key_set_read(wary_all_keys(source), compare_batch, report);
        else
            fetch_documents(source, &(Selection){SELECT_ALL}, compare, report);
        if (part->detect_deletes)
            index_writer_sweep(run->writer, part->id, report_extra, report);
    }
    index_writer_discard(run->writer);
}

static void
verify_sources(void *context)
{
    Report *report = context;
    Run *run = &report->run;
    Caller caller = owner_enter(run->domain);

    run->parameters = (Parameters){GetCurrentTimestamp(), row_jsonb(run->domain->state, "params")};
    run->analysis =
        analyzer_fingerprint(stored_language(row_text(run->domain->definition, "language")));
    foreach_ptr (Part, part, run->domain->parts)
    {
        /* A change table's rows are not its documents. */
        if (part->parent != 0 || part_is_change_table(part))
            continue;

        SourceRun *source = source_plan(run, part);

        foreach_ptr (PartPlan, plan, source->plans)
            plan_read_moments(plan, &run->parameters);
        report->sources = lappend(report->sources, source);
    }
    wary_retry(run, report->sources, compare_sources, report);
    owner_leave(caller);
}

Datum
sync_index_verify(PG_FUNCTION_ARGS)
{
    Report report = {.rows = (ReturnSetInfo *) fcinfo->resultinfo};

    report.run.domain = domain_get(row_text(row_of_arguments(fcinfo), "domain"));
    report.run.snapshot = GetActiveSnapshot();
    InitMaterializedSRF(fcinfo, 0);
    if (index_check(report.run.domain->id, report_damage, &report))
        domain_run(report.run.domain, verify_sources, &report);
    return (Datum) 0;
}
