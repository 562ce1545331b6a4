#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "domain/generate.h"
#include "domain/reference.h"

static const char *
column_sql(const Part *part, ColumnList list, int position)
{
    return ((Column *) list_nth(part->columns[list], position))->sql;
}

static List *
key_sql(const Part *part)
{
    List *columns = NIL;

    foreach_ptr (Column, column, part->columns[KEY_COLUMNS])
        columns = lappend(columns, column->sql);
    return columns;
}

/* Continues the select list. Its columns are named c1, c2 and so on. */
static void
add_columns(Statement *statement, const Part *part, ColumnList first, ColumnList last, int *count)
{
    for (ColumnList list = first; list <= last; list++)
        foreach_ptr (Column, column, part->columns[list])
        {
            ++*count;
            statement_add(statement, "%s %s AS c%d", *count > 1 ? "," : "", column->sql, *count);
        }
}

static char *
relation_sql(const Part *part)
{
    if (part->sql[SOURCE_QUERY])
        return psprintf("(%s) AS %s", part->sql[SOURCE_QUERY], quote_identifier(part->name));
    return psprintf("%s AS %s", relation_name_of(part->relation), quote_identifier(part->name));
}

Statement *
generate_probe(const Part *part)
{
    Statement *statement = statement_create("SELECT");

    add_columns(statement, part, 0, COLUMN_LIST_COUNT - 1, &(int){});
    statement_add(statement, " FROM %s", relation_sql(part));
    if (part->sql[WHERE_CLAUSE])
        statement_add(statement, " WHERE %s", part->sql[WHERE_CLAUSE]);
    return statement;
}

Statement *
generate_link(const Part *part, const Part *parent)
{
    return statement_create(psprintf("SELECT FROM %s, %s WHERE %s", relation_sql(part),
                                     relation_sql(parent), part->sql[JOIN_ON]));
}

/* A moment in the type of one of a period's bounds. */
static char *
moment_sql(Statement *statement, const PartPlan *plan, int period, int bound, TimestampTz moment)
{
    Oid type = getBaseType(exprType(plan_expression(plan, VALID_TIME + period, bound)));

    if (type_is_range(type))
        type = get_range_subtype(type);
    return psprintf("CAST(%s AS %s)",
                    statement_value(statement, TIMESTAMPTZOID, TimestampTzGetDatum(moment)),
                    format_type_be(type));
}

static char *
period_holds_sql(Statement *statement, const PartPlan *plan, int period, TimestampTz moment)
{
    const char *start = column_sql(plan->part, VALID_TIME + period, 0);

    if (list_length(plan->part->columns[VALID_TIME + period]) == 1)
        return psprintf("%s @> %s", start, moment_sql(statement, plan, period, 0, moment));

    const char *end = column_sql(plan->part, VALID_TIME + period, 1);
    const char *at_start = moment_sql(statement, plan, period, 0, moment);

    return psprintf("%s <= %s AND (%s IS NULL OR %s > %s)", start, at_start, end, end,
                    moment_sql(statement, plan, period, 1, moment));
}

static bool
has_filter(const Part *part)
{
    return part->sql[WHERE_CLAUSE] || part->columns[VALID_TIME] || part->columns[TRANSACTION_TIME];
}

/* The condition on which the part selects a row. `guard` is that on which the row is wanted. */
static char *
filter_sql(Statement *statement, const PartPlan *plan, const char *guard)
{
    const Part *part = plan->part;
    const char *clause = part->sql[WHERE_CLAUSE];

    if (clause && plan->is_wary && guard)
        clause = psprintf("CASE WHEN %s THEN %s END", guard, clause);
    else if (clause == nullptr || (plan->is_wary && !plan->has_window))
        clause = "true";

    char *filter = psprintf("(%s)", clause);

    for (int period = 0; period < PERIOD_COUNT; period++)
        if (part->columns[VALID_TIME + period])
            filter = psprintf("%s AND %s", filter,
                              period_holds_sql(statement, plan, period, plan->moments[period]));
    return filter;
}

/* A row with no stamp is in every window. */
static char *
window_sql(const Part *part)
{
    const char *stamp = column_sql(part, TIMESTAMP_COLUMN, 0);

    return psprintf("(%s >= sync_index.last_build_time() OR %s IS NULL)", stamp, stamp);
}

static const PartPlan *
source_of(const PartPlan *plan)
{
    return plan->parent ? source_of(plan->parent) : plan;
}

static void
add_chain_keys(Statement *statement, const PartPlan *plan, int *count)
{
    if (plan->parent)
        add_chain_keys(statement, plan->parent, count);
    add_columns(statement, plan->part, KEY_COLUMNS, KEY_COLUMNS, count);
}

static void
add_chain_joins(Statement *statement, const PartPlan *plan, const char *guard)
{
    if (plan->parent == nullptr)
    {
        statement_add(statement, " FROM %s", relation_sql(plan->part));
        return;
    }
    add_chain_joins(statement, plan->parent, guard);

    const char *filter =
        filter_sql(statement, plan,
                   guard ? psprintf("(%s) AND %s", plan->part->sql[JOIN_ON], guard) : nullptr);

    statement_add(statement, " JOIN %s ON (%s) AND %s", relation_sql(plan->part),
                  plan->part->sql[JOIN_ON], filter);
}

/* FROM and WHERE for the selected rows of each part from the source down to this one. */
static void
add_chain(Statement *statement, const PartPlan *plan, const char *wanted_sources)
{
    add_chain_joins(statement, plan, wanted_sources);

    const char *filter = filter_sql(statement, source_of(plan), wanted_sources);

    statement_add(statement, " WHERE %s AND %s", filter, wanted_sources ? wanted_sources : "true");
}

static char *
key_condition(Statement *statement, const PartPlan *plan, const Key *keys, int key_count)
{
    int start = statement->text.len;

    key_add_condition(statement, plan->key, key_sql(plan->part), keys, key_count);

    char *condition = pstrdup(statement->text.data + start);

    statement->text.data[statement->text.len = start] = '\0';
    return condition;
}

Statement *
generate_rows(const PartPlan *plan, const Selection *selection)
{
    Statement *statement = statement_create("SELECT");
    int count = 0;

    add_chain_keys(statement, plan, &count);
    add_columns(statement, plan->part, FIELD_COLUMNS, ATTRIBUTE_COLUMNS, &count);
    add_chain(statement, plan,
              selection->kind == SELECT_KEYS
                  ? key_condition(statement, source_of(plan), selection->keys, selection->key_count)
                  : nullptr);
    if (selection->kind == SELECT_BLOCKS)
    {
        const char *place = part_column_sql(source_of(plan)->part, "ctid");

        statement_add(statement, " AND %s >= '(%u,0)' AND %s < '(%u,0)'", place,
                      selection->first_block, place, selection->end_block);
    }
    if (selection->kind == SELECT_WINDOW && plan->part->columns[TIMESTAMP_COLUMN])
        statement_add(statement, " AND %s", window_sql(plan->part));
    return statement;
}

Statement *
generate_owner_keys(const PartPlan *join, const Key *keys, int key_count)
{
    Statement *statement = statement_create("SELECT");

    add_columns(statement, source_of(join)->part, KEY_COLUMNS, KEY_COLUMNS, &(int){});
    add_chain(statement, join, nullptr);

    const char *condition = key_condition(statement, join, keys, key_count);

    statement_add(statement, " AND %s", condition);
    return statement;
}

static Statement *
select_own_keys(const Part *part)
{
    Statement *statement = statement_create("SELECT");

    add_columns(statement, part, KEY_COLUMNS, KEY_COLUMNS, &(int){});
    statement_add(statement, " FROM %s WHERE ", relation_sql(part));
    return statement;
}

Statement *
generate_keys(const PartPlan *plan)
{
    Statement *statement = select_own_keys(plan->part);

    appendStringInfoString(&statement->text, filter_sql(statement, plan, nullptr));
    return statement;
}

static bool
may_be_null(const PartPlan *plan, int position)
{
    AttrNumber column = plan_plain_column(plan, KEY_COLUMNS, position);
    HeapTuple tuple = SearchSysCacheCopyAttNum(plan->part->relation, column);

    return tuple == nullptr || !((Form_pg_attribute) GETSTRUCT(tuple))->attnotnull;
}

Statement *
generate_null_keys(const PartPlan *plan)
{
    const char *has_null = nullptr;

    foreach_ptr (Column, column, plan->part->columns[KEY_COLUMNS])
        if (may_be_null(plan, foreach_current_index(column)))
            has_null = psprintf("(%s IS NULL OR %s)", column->sql, has_null ? has_null : "false");
    if (has_null == nullptr)
        return nullptr;

    Statement *statement = select_own_keys(plan->part);
    const char *filter = filter_sql(statement, plan, has_null);

    statement_add(statement, "%s AND %s", has_null, filter);
    return statement;
}

Statement *
generate_window_keys(const PartPlan *plan, bool only_unselected)
{
    const Part *part = plan->part;

    if (part->columns[TIMESTAMP_COLUMN] == NIL)
        return only_unselected ? nullptr : generate_keys(plan);
    if (only_unselected && !has_filter(part))
        return nullptr;

    Statement *statement = select_own_keys(part);

    appendStringInfoString(&statement->text, window_sql(part));
    if (only_unselected)
        statement_add(statement, " AND (%s) IS NOT TRUE", filter_sql(statement, plan, nullptr));
    return statement;
}

Statement *
generate_boundary_keys(const PartPlan *plan, int period, TimestampTz earlier)
{
    Statement *statement = select_own_keys(plan->part);
    TimestampTz present = plan->moments[period];

    /* Written as two differences, and not with <>, so that an index on the period can serve. */
    for (int side = 0; side < 2; side++)
    {
        TimestampTz inside = side ? earlier : present;
        TimestampTz outside = side ? present : earlier;
        const char *holds = period_holds_sql(statement, plan, period, inside);

        statement_add(statement, "%s(%s AND NOT (%s))", side ? " OR " : "", holds,
                      period_holds_sql(statement, plan, period, outside));
    }
    return statement;
}

/* Continues a select list with the key's columns, as deleted_query returns them. */
static void
add_deleted_keys(Statement *statement, const PartPlan *plan)
{
    foreach_ptr (Column, column, plan->part->columns[KEY_COLUMNS])
    {
        int position = foreach_current_index(column);

        statement_add(
            statement, "%s %s AS c%d", position ? "," : "",
            key_cast_sql(plan->key, position, quote_qualified_identifier("deleted", column->name)),
            position + 1);
    }
}

Statement *
generate_deleted_keys(const PartPlan *plan)
{
    Statement *statement = statement_create("SELECT");

    add_deleted_keys(statement, plan);
    statement_add(statement, " FROM (%s) AS deleted", plan->part->sql[DELETED_QUERY]);
    return statement;
}

/* The name under which deleted_query returns the change table's own timestamp column, if it does.
 */
static const char *
deletion_stamp(const PartPlan *plan)
{
    const Part *part = plan->part;
    AttrNumber stamp = plan_plain_column(plan, TIMESTAMP_COLUMN, 0);
    const Query *deleted = plan_parse(part, statement_create(part->sql[DELETED_QUERY]));

    foreach_ptr (TargetEntry, entry, deleted->targetList)
        if (!entry->resjunk && stamp != 0 && entry->resorigtbl == part->relation &&
            entry->resorigcol == stamp)
            return entry->resname;
    return nullptr;
}

static char *
numbered_columns(const char *relation, int count)
{
    char *columns = psprintf("%s.c1", relation);

    for (int i = 2; i <= count; i++)
        columns = psprintf("%s, %s.c%d", columns, relation, i);
    return columns;
}

/* A subquery of the deleted keys, each with the stamp of the entry that deleted it. */
static void
add_deletions(Statement *statement, const PartPlan *plan)
{
    const Part *part = plan->part;
    const char *stamp = deletion_stamp(plan);
    int key_count = key_column_count(plan->key);

    statement_add(statement, "(SELECT");
    if (stamp)
    {
        add_deleted_keys(statement, plan);
        statement_add(statement, ", deleted.%s AS stamp FROM (%s) AS deleted)",
                      quote_identifier(stamp), part->sql[DELETED_QUERY]);
        return;
    }

    /* Otherwise any entry of a deleted key may be the deletion. */
    statement_add(statement, " * FROM (SELECT");
    add_columns(statement, part, KEY_COLUMNS, KEY_COLUMNS, &(int){});
    statement_add(statement, ", %s AS stamp FROM %s) AS other WHERE (%s) IN (%s))",
                  column_sql(part, TIMESTAMP_COLUMN, 0), relation_sql(part),
                  numbered_columns("other", key_count), generate_deleted_keys(plan)->text.data);
}

Statement *
generate_latest_entries(const PartPlan *plan)
{
    const Part *part = plan->part;
    int key_count = key_column_count(plan->key);
    int count = 0;

    if (part->columns[TIMESTAMP_COLUMN] == NIL)
        return generate_rows(plan, &(Selection){SELECT_ALL});

    Statement *statement = statement_create("SELECT * FROM (SELECT *, rank() OVER (PARTITION BY ");

    statement_add(statement, "%s ORDER BY stamp DESC NULLS LAST) FROM (SELECT",
                  numbered_columns("entry", key_count));
    add_columns(statement, part, KEY_COLUMNS, ATTRIBUTE_COLUMNS, &count);
    statement_add(statement, ", %s AS stamp", column_sql(part, TIMESTAMP_COLUMN, 0));
    add_chain(statement, plan, nullptr);
    statement_add(statement, ") AS entry) AS entry WHERE rank = 1");
    if (part->sql[DELETED_QUERY])
    {
        statement_add(statement, " AND NOT EXISTS (SELECT FROM ");
        add_deletions(statement, plan);
        statement_add(statement, " AS deletion WHERE (%s) = (%s) AND deletion.stamp > entry.stamp)",
                      numbered_columns("deletion", key_count),
                      numbered_columns("entry", key_count));
    }
    return statement;
}
