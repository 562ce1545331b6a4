#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "nodes/nodeFuncs.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "attempt.h"
#include "compat.h"
#include "domain/generate.h"
#include "domain/owner.h"
#include "domain/plan.h"
#include "domain/tracking.h"

typedef struct Parse
{
    const Statement *statement;
    Query *query;
} Parse;

static char *
repair_hint(const Part *part)
{
    return psprintf("Define it again with replace => true, or remove it with sync_index.%s.",
                    part->parent ? "drop_join" : "drop_source");
}

static void
parse(void *context)
{
    Parse *work = context;

    work->query = statement_parse(work->statement);
}

Query *
plan_parse(const Part *part, const Statement *statement)
{
    Parse work = {statement, nullptr};
    Advice advice = {
        .detail = psprintf("The definition of %s does not fit the schema.", part_label(part)),
        .hint = repair_hint(part),
        .replaces_hint = true};

    advise_on_error(parse, &work, &advice);
    return work.query;
}

List *
plan_prepare(const Part *part, const Statement *statement, const Parameters *parameters,
             TimestampTz last_build_time)
{
    Node *query = (Node *) plan_parse(part, statement);

    return owner_unset_emptied_settings(
        statement_rewrite((Query *) parameters_bind(query, parameters, last_build_time, nullptr)));
}

Node *
plan_expression(const PartPlan *plan, ColumnList list, int position)
{
    for (ColumnList earlier = 0; earlier < list; earlier++)
        position += list_length(plan->part->columns[earlier]);
    return (Node *) list_nth_node(TargetEntry, plan->probe->targetList, position)->expr;
}

/* The query's columns from `*column` on must have the types of the list's. */
static void
expect_types(const PartPlan *plan, ColumnList list, const Query *query, int *column)
{
    foreach_ptr (Column, defined, plan->part->columns[list])
    {
        Oid planned = exprType(plan_expression(plan, list, foreach_current_index(defined)));
        Oid type =
            exprType((Node *) list_nth_node(TargetEntry, query->targetList, (*column)++)->expr);

        if (type != planned && getBaseType(type) != getBaseType(planned))
            ereport(
                ERROR, errcode(ERRCODE_OBJECT_IN_USE),
                errmsg("the type of \"%s\" of %s changed during the run", defined->name,
                       part_label(plan->part)),
                errhint("Change it outside the domain's hooks and source SQL, and sync again."));
    }
}

static void
expect_chain_keys(const PartPlan *plan, const Query *query, int *column)
{
    if (plan->parent)
        expect_chain_keys(plan->parent, query, column);
    expect_types(plan, KEY_COLUMNS, query, column);
}

List *
plan_prepare_rows(const PartPlan *plan, const Statement *statement, const Parameters *parameters,
                  TimestampTz last_build_time)
{
    List *queries = plan_prepare(plan->part, statement, parameters, last_build_time);
    int column = 0;

    expect_chain_keys(plan, linitial(queries), &column);
    expect_types(plan, FIELD_COLUMNS, linitial(queries), &column);
    expect_types(plan, ATTRIBUTE_COLUMNS, linitial(queries), &column);
    return queries;
}

List *
plan_prepare_keys(const PartPlan *plan, const Statement *statement, const Parameters *parameters,
                  TimestampTz last_build_time)
{
    List *queries = plan_prepare(plan->part, statement, parameters, last_build_time);

    expect_types(plan, KEY_COLUMNS, linitial(queries), &(int){});
    return queries;
}

AttrNumber
plan_plain_column(const PartPlan *plan, ColumnList list, int position)
{
    const Var *column = (Var *) plan_expression(plan, list, position);

    return IsA(column, Var) && column->varattno > 0 ? column->varattno : 0;
}

static bool
index_is_within(Oid index_oid, const Bitmapset *columns)
{
    Relation index = index_open(index_oid, AccessShareLock);
    Form_pg_index form = index->rd_index;
    bool is_within = form->indisunique && form->indimmediate && form->indisvalid &&
                     heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, nullptr);

    for (int i = 0; i < form->indnkeyatts; i++)
        is_within &= bms_is_member(Max(form->indkey.values[i], 0), columns);
    index_close(index, AccessShareLock);
    return is_within;
}

static bool
key_is_unique(const PartPlan *plan)
{
    Oid oid = plan->part->relation;
    Bitmapset *columns = nullptr;
    bool is_unique = false;

    if (!OidIsValid(oid) ||
        (get_rel_relkind(oid) != RELKIND_PARTITIONED_TABLE && has_subclass(oid)))
        return false;
    for (int i = 0; i < key_column_count(plan->key); i++)
        if (plan_plain_column(plan, KEY_COLUMNS, i))
            columns = bms_add_member(columns, plan_plain_column(plan, KEY_COLUMNS, i));

    Relation relation = relation_open(oid, NoLock);
    List *indexes = RelationGetIndexList(relation);

    for (int i = 0; i < list_length(indexes); i++)
        is_unique |= index_is_within(list_nth_oid(indexes, i), columns);
    relation_close(relation, NoLock);
    return is_unique;
}

static KeyFormat *
key_format_of(const PartPlan *plan)
{
    int count = list_length(plan->part->columns[KEY_COLUMNS]);
    Oid types[MAX_KEY_COLUMNS];
    int32 typmods[MAX_KEY_COLUMNS];

    for (int i = 0; i < count; i++)
    {
        types[i] = exprType(plan_expression(plan, KEY_COLUMNS, i));
        typmods[i] = exprTypmod(plan_expression(plan, KEY_COLUMNS, i));
    }
    return key_format_create(count, types, typmods);
}

/* The lock keeps the relation's name from changing between here and the parsing of its SQL. */
static void
lock_relation(const Part *part)
{
    if (part->sql[SOURCE_QUERY])
        return;
    if (OidIsValid(part->relation))
        LockRelationOid(part->relation, AccessShareLock);
    if (get_rel_name(part->relation) == nullptr)
        ereport(
            ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
            errmsg("relation %s of %s no longer exists", row_text(part->row, "relation_name"),
                   part_label(part)),
            errdetail("It was dropped. A new relation of the same name does not take its place."),
            errhint("%s", repair_hint(part)));
}

void
plan_lock_relations(Domain *domain)
{
    foreach_ptr (Part, part, domain->parts)
        lock_relation(part);
    foreach_ptr (Row, row, catalog_read("source_definition", domain->id, LATEST))
    {
        Part *part = part_with_id(domain, DatumGetInt32(row_get(row, "id")));

        if (!ItemPointerEquals(&row->tid, &part->row->tid))
            *part = *part_of_row(row);
    }
}

static PartPlan *
plan_part(Part *part, const PartPlan *parent, const Parameters *parameters)
{
    PartPlan *plan = palloc0(sizeof(PartPlan));
    Parameters timeless = {.values = parameters->values, .is_dry_run = parameters->is_dry_run};
    ParameterUse use = {};

    lock_relation(part);
    plan->part = part;
    plan->parent = parent;
    plan->probe = plan_parse(part, generate_probe(part));
    if (parent)
        plan->link = plan_parse(part, generate_link(part, parent->part));
    plan->expanded = linitial(statement_rewrite(
        (Query *) parameters_bind((Node *) plan->probe, &timeless, OPEN_WINDOW, &use)));
    plan->has_window = use.last_build_time;
    plan->uses_build_time = use.build_time;
    plan->key = key_format_of(plan);
    plan->key_is_unique = key_is_unique(plan);
    tracking_decide(plan);
    return plan;
}

PartPlan *
plan_with_ancestors(const Domain *domain, Part *part, const Parameters *parameters)
{
    Part *parent = part_with_id(domain, part->parent);

    return plan_part(part, parent ? plan_with_ancestors(domain, parent, parameters) : nullptr,
                     parameters);
}

List *
plan_source(const Domain *domain, Part *source, const Parameters *parameters)
{
    List *plans = NIL;

    foreach_ptr (Part, part, part_and_descendants(domain, source))
    {
        const PartPlan *parent = nullptr;

        foreach_ptr (PartPlan, earlier, plans)
            if (earlier->part->id == part->parent)
                parent = earlier;
        plans = lappend(plans, plan_part(part, parent, parameters));
    }
    return plans;
}

static void
take_moment(TupleTableSlot *row, void *context)
{
    *(NullableDatum *) context = (NullableDatum){row->tts_values[0], row->tts_isnull[0]};
}

void
plan_read_moments(PartPlan *plan, const Parameters *parameters)
{
    for (int period = 0; period < PERIOD_COUNT; period++)
    {
        const char *sql = plan->part->sql[VALID_AT + period];
        NullableDatum moment;

        plan->moments[period] = parameters->build_time;
        if (sql == nullptr)
            continue;
        statement_run(plan_prepare(plan->part, statement_create(psprintf("SELECT %s", sql)),
                                   parameters, OPEN_WINDOW),
                      GetActiveSnapshot(), take_moment, &moment);
        if (moment.isnull && !parameters->is_dry_run)
            ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                    errmsg("%s of %s is null", sql_option_names[VALID_AT + period],
                           part_label(plan->part)),
                    errhint("To fall back on the present, use coalesce(..., build_time())."));
        if (!moment.isnull)
            plan->moments[period] = DatumGetTimestampTz(moment.value);
    }
}
