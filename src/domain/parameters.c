#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "catalog.h"
#include "compat.h"
#include "domain/parameters.h"

/* No clock is further behind UTC than this. The extra hour is for a change of our own offset. */
constexpr int64 WESTMOST_ZONE = (12 + 1) * USECS_PER_HOUR;

typedef struct Binding
{
    const Parameters *parameters;
    TimestampTz last_build_time;
    ParameterUse *use;
    Node *tree;
    bool is_in_comparison;
    int64 slack; /* in that comparison */
} Binding;

PG_FUNCTION_INFO_V1(sync_index_unbound_parameter);

Datum
sync_index_unbound_parameter(PG_FUNCTION_ARGS)
{
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("%s() has a value only in a source's own SQL",
                   get_func_name(fcinfo->flinfo->fn_oid)),
            errhint("Call it directly in where_clause, query, deleted_query, pre_sql, post_sql, "
                    "valid_at or known_at, not inside a view or a function."));
}

static int64
offset_from_utc(TimestampTz moment)
{
    return DatumGetTimestamp(
               DirectFunctionCall1(timestamptz_timestamp, TimestampTzGetDatum(moment))) -
           moment;
}

/*
 * How much earlier than the write a column's stamp can appear to be. One without a zone was written
 * in the writer's zone and is read in ours; a date or a short timestamp was also rounded down.
 */
static bool
find_slack(Node *node, Binding *binding)
{
    if (node == nullptr)
        return false;
    if (IsA(node, Query))
        return !binding->is_in_comparison &&
               query_tree_walker((Query *) node, find_slack, binding, 0);
    if (!IsA(node, Var))
        return expression_tree_walker(node, find_slack, binding);

    int32 precision = ((Var *) node)->vartypmod;
    Oid type = getBaseTypeAndTypmod(((Var *) node)->vartype, &precision);
    int64 slack = 0;

    if (type == TIMESTAMPOID || type == DATEOID)
        slack += WESTMOST_ZONE + offset_from_utc(binding->last_build_time);
    if (type == DATEOID)
        slack += USECS_PER_DAY;
    if ((type == TIMESTAMPOID || type == TIMESTAMPTZOID) && precision >= 0)
        slack += USECS_PER_SEC;
    binding->slack = Max(binding->slack, slack);
    return false;
}

static Node *
moment_constant(TimestampTz moment)
{
    return (Node *) makeConst(TIMESTAMPTZOID, -1, InvalidOid, sizeof(moment),
                              TimestampTzGetDatum(moment), false, FLOAT8PASSBYVAL);
}

static Node *
param_constant(const FuncExpr *call, const Parameters *parameters)
{
    const Const *argument = linitial(call->args);

    if (!IsA(argument, Const) || argument->constisnull)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("the argument of param() must be a string constant"),
                errhint("Write it as param('name')."));

    char *name = TextDatumGetCString(argument->constvalue);
    JsonbValue *value = parameters->values
                            ? getKeyJsonValueFromContainer(&parameters->values->root, name,
                                                           (int) strlen(name), nullptr)
                            : nullptr;

    if (value == nullptr && !parameters->is_dry_run)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_PARAMETER),
                errmsg("parameter \"%s\" has never been given", name),
                errhint("Pass it to build or sync, as params => '{\"%s\": \"...\"}'.", name));
    if (value == nullptr || value->type == jbvNull)
        return (Node *) makeNullConst(TEXTOID, -1, DEFAULT_COLLATION_OID);
    return (Node *) makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1,
                              DirectFunctionCall2(jsonb_object_field_text,
                                                  JsonbPGetDatum(parameters->values),
                                                  argument->constvalue),
                              false, false);
}

static Node *
bind_call(const FuncExpr *call, Binding *binding)
{
    if (call->funcid < FirstNormalObjectId ||
        get_func_namespace(call->funcid) != catalog_namespace())
        return nullptr;

    const char *name = get_func_name(call->funcid);

    if (strcmp(name, "last_build_time") == 0)
    {
        binding->use->last_build_time = true;
        /* Passed on under another name, it may be compared with any column. */
        if (!binding->is_in_comparison && binding->last_build_time != OPEN_WINDOW)
            find_slack(binding->tree, binding);
        return moment_constant(binding->last_build_time - binding->slack);
    }
    if (strcmp(name, "build_time") == 0)
    {
        binding->use->build_time = true;
        return moment_constant(binding->parameters->build_time);
    }
    return strcmp(name, "param") == 0 ? param_constant(call, binding->parameters) : nullptr;
}

static bool
is_comparison(Node *node)
{
    return (IsA(node, OpExpr) || IsA(node, FuncExpr) || IsA(node, RowCompareExpr)) &&
           exprType(node) == BOOLOID;
}

static Node *
bind_node(Node *node, Binding *outer)
{
    Binding binding = *outer;

    if (node == nullptr)
        return nullptr;
    if (IsA(node, Query))
        return (Node *) query_tree_mutator((Query *) node, bind_node, &binding, 0);

    Node *value = IsA(node, FuncExpr) ? bind_call((FuncExpr *) node, &binding) : nullptr;

    if (value)
        return value;
    if (binding.last_build_time != OPEN_WINDOW && is_comparison(node))
    {
        binding.is_in_comparison = true;
        find_slack(node, &binding);
    }
    return expression_tree_mutator(node, bind_node, &binding);
}

Node *
parameters_bind(Node *tree, const Parameters *parameters, TimestampTz last_build_time,
                ParameterUse *use)
{
    Binding binding = {parameters, last_build_time, use ? use : &(ParameterUse){}, tree};

    return bind_node(tree, &binding);
}

Jsonb *
parameters_merge(Jsonb *stored, Jsonb *given)
{
    if (given == nullptr)
        return stored;
    if (!JB_ROOT_IS_OBJECT(given))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("params must be a JSON object"),
                errhint("Write it as '{\"name\": \"value\"}'."));
    if (stored == nullptr)
        return given;
    return DatumGetJsonbP(
        DirectFunctionCall2(jsonb_concat, JsonbPGetDatum(stored), JsonbPGetDatum(given)));
}
