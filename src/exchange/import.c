/* import_sync_set: the order of its steps. */
#include "postgres.h"

#include "commands/trigger.h"

#include "attempt.h"
#include "exchange/apply.h"
#include "exchange/catch_up.h"
#include "exchange/incoming.h"
#include "exchange/retry.h"
#include "exchange/settings.h"
#include "exchange/version.h"
#include "run/record.h"

typedef struct Job
{
    Run run;
    Datum entries;
    Oid entries_type;
    Exchange *exchange;
    Incoming *incoming;
    Applier *applier;
    int64 forgotten_before; /* a clock, or 0 */
    bool broke_deferred_constraint;
} Job;

PG_FUNCTION_INFO_V1(sync_index_import_sync_set);

/* A set that comes again must not bring back what was purged since it first came. */
static void
take_entry(Jsonb *entry, void *context)
{
    Job *job = context;

    if (job->forgotten_before && version_time(entry_parse(entry)->version) < job->forgotten_before)
        job->run.counts.unchanged++;
    else
        applier_add(job->applier, entry);
}

static void
apply_set(Job *job)
{
    Import import = {job->exchange, &job->run};

    job->run.counts = (Counts){};
    job->exchange->new_conflicts = 0;
    job->applier = applier_create(&import);
    incoming_visit(job->incoming, take_entry, job);
    applier_finish(job->applier);
    retry_waiting(&import);
}

static void
make_constraints_immediate(void *context)
{
    AfterTriggerSetState(makeNode(ConstraintsSetStmt));
}

static void
apply_with_deferred_constraints(void *context)
{
    Job *job = context;

    apply_set(job);

    ErrorData *error = attempt_and_undo(make_constraints_immediate, nullptr);

    job->broke_deferred_constraint = error != nullptr;
    if (error)
        ReThrowError(error);
}

/* At commit, a deferred constraint would refuse the whole set for one row. */
static void
apply_so_that_it_commits(Job *job)
{
    ErrorData *error = attempt(apply_with_deferred_constraints, job);

    if (error && !job->broke_deferred_constraint)
        ReThrowError(error);
    if (error)
    {
        make_constraints_immediate(nullptr);
        apply_set(job);
    }
}

static void
count_waiting(Row *row, void *context)
{
    Run *run = context;

    if (row_has(row, "sqlstate"))
        run->counts.failed++;
    else
        run->deferred++;
}

static void
import_set(void *context)
{
    Job *job = context;
    Domain *domain = job->run.domain;
    const List *settings = settings_read(domain);
    Exchange *exchange = job->exchange = exchange_open(domain, settings);
    Caller caller = exchange_enter(domain);

    exchange_plan(exchange, settings, false);
    owner_leave(caller);
    job->incoming = incoming_read(exchange, job->entries, job->entries_type);
    caller = exchange_enter(domain);
    catch_up(exchange);
    owner_leave(caller);
    if (origin_import(exchange->origin, incoming_header(job->incoming)) &&
        row_has(exchange->origin->row, "purged_before"))
        job->forgotten_before =
            version_clock(DatumGetTimestampTz(row_get(exchange->origin->row, "purged_before")));

    job->run.parameters = exchange->parameters;
    record_begin(&job->run);
    apply_so_that_it_commits(job);
    incoming_end(job->incoming);
    ledger_visit(exchange->waiting, WHOLE_LEDGER, count_waiting, &job->run);
    job->run.conflicts = exchange->new_conflicts;
    record_finish(&job->run);
    exchange_close(exchange);
}

Datum
sync_index_import_sync_set(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);

    row_require(arguments, (const char *[]){"entries", nullptr});

    Job job = {{.domain = domain_lock(row_text(arguments, "domain"), false), .kind = RUN_IMPORT},
               row_get(arguments, "entries"),
               get_fn_expr_argtype(fcinfo->flinfo, 1)};

    domain_run(job.run.domain, import_set, &job);
    return row_as_result(job.run.record, fcinfo);
}
