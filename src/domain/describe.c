/* The functions behind the views domains, sources and joins. */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/ruleutils.h"

#include "attempt.h"
#include "compat.h"
#include "domain/check.h"
#include "domain/definition.h"
#include "domain/generate.h"
#include "domain/owner.h"
#include "domain/progress.h"
#include "domain/reference.h"
#include "index/writer.h"

/* The view status is needed most when a table is locked and syncs have stopped. */
#define LOCK_PATIENCE "100ms"

typedef struct Description
{
    const Domain *domain;
    Part *part;
    Row *result;
} Description;

PG_FUNCTION_INFO_V1(sync_index_measure_domain);
PG_FUNCTION_INFO_V1(sync_index_describe_source);

Datum
sync_index_measure_domain(PG_FUNCTION_ARGS)
{
    IndexSize size = index_size(domain_get(row_text(row_of_arguments(fcinfo), "domain"))->id);
    Row *result = row_of_result(fcinfo);

    row_set(result, "documents", Int64GetDatum(size.documents));
    row_set(result, "deleted", Int64GetDatum(size.deleted));
    row_set(result, "segments", Int32GetDatum(size.segments));
    row_set(result, "bytes", Int64GetDatum(size.bytes));
    return row_as_result(result, fcinfo);
}

/* The query with which the next sync reads the part, with its values written in. */
static char *
next_query(const Domain *domain, const PartPlan *plan, const Parameters *parameters)
{
    const Part *part = plan->part;
    TimestampTz last_build_time = OPEN_WINDOW;
    Statement *statement;

    if (plan->tracking == TRACK_TIMESTAMP)
    {
        last_build_time = progress_last_build_time(progress_read(domain, part), part);
        statement = part_is_change_table(part) ? generate_latest_entries(plan)
                    : part->parent             ? generate_window_keys(plan, false)
                                               : generate_rows(plan, &(Selection){SELECT_WINDOW});
    }
    else
        statement = generate_rows(
            plan, &(Selection){plan->tracking == TRACK_LOGICAL ? SELECT_KEYS : SELECT_ALL});

    Node *query =
        parameters_bind((Node *) plan_parse(part, statement), parameters, last_build_time, nullptr);
    int level = require_qualified_names();
    char *sql = pg_get_querydef((Query *) query, true);

    AtEOXact_GUC(false, level);
    return sql + strspn(sql, " ");
}

static void
describe_plan(void *context)
{
    const Description *description = context;
    const Domain *domain = description->domain;
    Parameters parameters = {GetCurrentTimestamp(), row_jsonb(domain->state, "params"), true};
    Caller caller = owner_enter(domain);

    set_config_option("lock_timeout", LOCK_PATIENCE, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
                      true, 0, false);

    PartPlan *plan = plan_with_ancestors(domain, description->part, &parameters);

    check_types(plan);
    for (PartPlan *above = plan; above; above = (PartPlan *) above->parent)
        plan_read_moments(above, &parameters);
    row_set_text(description->result, "tracking", tracking_names[plan->tracking]);
    row_set_text(description->result, "reason", plan->reason);
    row_set_text(description->result, "query", next_query(domain, plan, &parameters));
    for (SqlOption option = DELETED_QUERY; option <= POST_SQL; option++)
        if (plan->part->sql[option])
            plan_parse(plan->part, statement_create(plan->part->sql[option]));
    stored_language(row_text(domain->definition, "language"));
    owner_leave(caller);
}

Datum
sync_index_describe_source(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);
    const Domain *domain = domain_get(row_text(arguments, "domain"));
    Part *part = part_with_id(domain, DatumGetInt32(row_get(arguments, "id")));
    Row *result = row_of_result(fcinfo);

    if (part == nullptr)
        PG_RETURN_NULL();
    for (ColumnList list = KEY_COLUMNS; list <= ATTRIBUTE_COLUMNS; list++)
        row_set_texts(result, column_list_names[list], definition_entries(part, list));
    if (definition_weights(part))
        row_set(result, "weights",
                DirectFunctionCall1(jsonb_in, CStringGetDatum(definition_weights(part))));

    const ErrorData *error = attempt_and_undo(describe_plan, &(Description){domain, part, result});

    if (error && error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
        row_set_text(result, "reason", "a table that it reads is locked");
    else if (error)
        row_set_text(result, "problem",
                     error->hint ? psprintf("%s. %s", error->message, error->hint)
                                 : error->message);
    return row_as_result(result, fcinfo);
}
