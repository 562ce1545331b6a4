#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "attempt.h"
#include "compat.h"
#include "domain/check.h"
#include "domain/generate.h"
#include "domain/inventory.h"
#include "domain/reference.h"
#include "index/attribute.h"

constexpr int MAX_JOINS_PER_SOURCE = 255;
constexpr int MAX_JOIN_DEPTH = 32;

#define refuse(code, hint, ...)                                                                    \
    ereport(ERROR, errcode(code), errmsg(__VA_ARGS__), errhint("%s", hint))

void
check_relation(Oid relation)
{
    char kind = get_rel_relkind(relation);

    if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE && kind != RELKIND_VIEW &&
        kind != RELKIND_MATVIEW && kind != RELKIND_FOREIGN_TABLE)
        refuse(ERRCODE_WRONG_OBJECT_TYPE, "Name a table, a view or a foreign table.",
               "%s has no rows to index", relation_name_of(relation));
}

static void
check_periods(const Part *part)
{
    for (int period = 0; period < PERIOD_COUNT; period++)
    {
        const char *name = column_list_names[VALID_TIME + period];
        int count = list_length(part->columns[VALID_TIME + period]);

        if (count > 2)
            refuse(ERRCODE_INVALID_PARAMETER_VALUE, "Name a start and an end, or one range.",
                   "%s has %d columns", name, count);
        if (count == 0 && part->sql[VALID_AT + period])
            refuse(ERRCODE_INVALID_PARAMETER_VALUE, "Name the period's columns.", "%s needs %s",
                   sql_option_names[VALID_AT + period], name);
        if (count > 0 && part_is_change_table(part))
            refuse(ERRCODE_FEATURE_NOT_SUPPORTED,
                   "Its rows may be gone before their period begins.",
                   "a source with post_sql cannot have %s", name);
    }
}

static void
check_place(const Domain *domain, const Part *part)
{
    const Part *source = part->parent ? part_with_id(domain, part->source) : part;
    int depth = 0;
    int joins = 0;

    for (const Part *above = part_with_id(domain, part->parent); above;
         above = part_with_id(domain, above->parent))
    {
        if (above->id == part->id)
            refuse(ERRCODE_INVALID_RECURSION, "Choose a parent that is not below it.",
                   "%s would be its own ancestor", part_label(part));
        depth++;
    }
    foreach_ptr (Part, other, domain->parts)
        joins += other->source == source->id && other->parent != 0;
    if (joins > 0 && part_is_change_table(source))
        refuse(ERRCODE_FEATURE_NOT_SUPPORTED,
               "Its rows may be gone when a joined row changes. Put the text in the change table.",
               "a source with post_sql cannot have joins");
    if (depth > MAX_JOIN_DEPTH || joins > MAX_JOINS_PER_SOURCE)
        refuse(ERRCODE_PROGRAM_LIMIT_EXCEEDED, "Gather some of the tables in a view.",
               "a source can have at most %d joins, nested %d deep", MAX_JOINS_PER_SOURCE,
               MAX_JOIN_DEPTH);
}

void
check_options(const Domain *domain, const Part *part)
{
    int key_count = list_length(part->columns[KEY_COLUMNS]);

    if (part->name[0] == '\0' || strlen(part->name) >= NAMEDATALEN)
        refuse(ERRCODE_INVALID_NAME, "Pass another name.", "a name must have 1 to %d bytes",
               NAMEDATALEN - 1);
    if (key_count == 0 || key_count > MAX_KEY_COLUMNS)
        refuse(ERRCODE_INVALID_PARAMETER_VALUE, "Name columns that are unique and not null.",
               "a key must have 1 to %d columns", MAX_KEY_COLUMNS);
    if (part->parent == 0 && part->columns[FIELD_COLUMNS] == NIL)
        refuse(ERRCODE_INVALID_PARAMETER_VALUE, "Name the columns to search, as '{title,body}'.",
               "a source needs at least one field");
    if (list_length(part->columns[FIELD_COLUMNS]) + list_length(part->columns[ATTRIBUTE_COLUMNS]) >
        MAX_FIELDS_PER_SOURCE)
        refuse(ERRCODE_PROGRAM_LIMIT_EXCEEDED, "Join several columns into one field.",
               "a source can have at most %d fields and attributes", MAX_FIELDS_PER_SOURCE);
    if (part->overlap &&
        (part->overlap->month < 0 || part->overlap->day < 0 || part->overlap->time < 0))
        refuse(ERRCODE_INVALID_PARAMETER_VALUE, "It is how far each window reaches back.",
               "overlap must not be negative");
    check_periods(part);
    check_place(domain, part);
}

static void
check_names(const Part *part, ColumnList list)
{
    foreach_ptr (Column, column, part->columns[list])
        for (int i = 0; i < foreach_current_index(column); i++)
            if (strcmp(column->name, ((Column *) list_nth(part->columns[list], i))->name) == 0)
                refuse(ERRCODE_DUPLICATE_COLUMN, "Leave one out, or give it another name with AS.",
                       "\"%s\" is in %s twice", column->name, column_list_names[list]);
}

static bool
is_moment_type(Oid type)
{
    return type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID;
}

/* What the column's type should be, or NULL if it is fine. */
static const char *
wanted_type(const Part *part, ColumnList list, Oid type)
{
    if (list == KEY_COLUMNS && get_typtype(type) == TYPTYPE_PSEUDO)
        return "a type that a column can have";
    if (list == ATTRIBUTE_COLUMNS && !attribute_type_is_supported(type))
        return "one of " SUPPORTED_ATTRIBUTE_TYPES;
    if (list == TIMESTAMP_COLUMN && part_is_change_table(part))
        return OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr) ? nullptr
                                                                             : "an ordered type";
    if ((list == VALID_TIME || list == TRANSACTION_TIME) && list_length(part->columns[list]) == 1)
        return is_moment_type(get_range_subtype(type))
                   ? nullptr
                   : "a range of dates or timestamps, or a start and an end column";
    if (list >= TIMESTAMP_COLUMN && !is_moment_type(type))
        return "timestamptz, timestamp or date";
    return nullptr;
}

void
check_types(const PartPlan *plan)
{
    for (ColumnList list = 0; list < COLUMN_LIST_COUNT; list++)
        foreach_ptr (Column, column, list == FIELD_COLUMNS ? NIL : plan->part->columns[list])
        {
            Oid type = exprType(plan_expression(plan, list, foreach_current_index(column)));
            const char *wanted = wanted_type(plan->part, list, getBaseType(type));

            if (wanted)
                refuse(ERRCODE_DATATYPE_MISMATCH, psprintf("It must be %s.", wanted),
                       "\"%s\" in %s of %s is of type %s", column->name, column_list_names[list],
                       part_label(plan->part), format_type_be(type));
        }
}

static void
check_no_window(const PartPlan *plan, Node *tree, const char *option, const Parameters *parameters)
{
    ParameterUse use = {};

    parameters_bind(tree, parameters, OPEN_WINDOW, &use);
    if (use.last_build_time)
        refuse(ERRCODE_FEATURE_NOT_SUPPORTED, "Use it in where_clause.",
               "%s of %s cannot use the last build time", option, part_label(plan->part));
}

static void
check_columns(const PartPlan *plan, ColumnList list, const Parameters *parameters)
{
    check_names(plan->part, list);
    for (int i = 0; i < list_length(plan->part->columns[list]); i++)
        check_no_window(plan, plan_expression(plan, list, i), column_list_names[list], parameters);
}

static void
check_statement(const PartPlan *plan, const Statement *statement, const Parameters *parameters)
{
    Query *query = statement_parse(statement);
    Inventory inventory = inventory_of((Node *) query);
    bool is_temporary = false;

    for (int i = 0; i < list_length(inventory.relations); i++)
        is_temporary |=
            get_rel_persistence(list_nth_oid(inventory.relations, i)) == RELPERSISTENCE_TEMP;
    for (int i = 0; i < list_length(inventory.functions); i++)
        is_temporary |=
            isAnyTempNamespace(get_func_namespace(list_nth_oid(inventory.functions, i)));
    if (is_temporary)
        refuse(ERRCODE_FEATURE_NOT_SUPPORTED, "Other sessions could not sync it.",
               "%s uses a temporary table or function", part_label(plan->part));
    statement_check(statement_rewrite(
        (Query *) parameters_bind((Node *) query, parameters, OPEN_WINDOW, nullptr)));
}

static void
check_deleted_query(const PartPlan *plan, const Parameters *parameters)
{
    const Query *query = statement_parse(statement_create(plan->part->sql[DELETED_QUERY]));

    foreach_ptr (Column, column, plan->part->columns[KEY_COLUMNS])
    {
        bool is_returned = false;

        foreach_ptr (TargetEntry, entry, query->targetList)
            is_returned |= !entry->resjunk && strcmp(entry->resname, column->name) == 0;
        if (!is_returned)
            refuse(ERRCODE_UNDEFINED_COLUMN, "It returns the key's columns by name; AS gives one.",
                   "deleted_query does not return the key column \"%s\"", column->name);
    }
    check_statement(plan, generate_deleted_keys(plan), parameters);
}

typedef struct Trial
{
    const PartPlan *plan;
    const Parameters *parameters;
} Trial;

static void
check_statements(void *context)
{
    const PartPlan *plan = ((Trial *) context)->plan;
    const Parameters *parameters = ((Trial *) context)->parameters;
    const Part *part = plan->part;

    check_statement(plan, generate_probe(part), parameters);
    check_statement(plan,
                    part_is_change_table(part) ? generate_latest_entries(plan)
                                               : generate_rows(plan, &(Selection){SELECT_KEYS}),
                    parameters);
    for (SqlOption option = PRE_SQL; option <= KNOWN_AT; option++)
        if (part->sql[option])
            check_statement(plan,
                            statement_create(psprintf("%s%s", option >= VALID_AT ? "SELECT " : "",
                                                      part->sql[option])),
                            parameters);
}

void
check_plan(const PartPlan *plan, const Parameters *parameters)
{
    check_types(plan);
    for (ColumnList list = 0; list < COLUMN_LIST_COUNT; list++)
        check_columns(plan, list, parameters);
    if (plan->link)
        check_no_window(plan, plan->link->jointree->quals, "join_on", parameters);
    if (plan->part->sql[DELETED_QUERY])
        check_deleted_query(plan, parameters);
    advise_on_error(
        check_statements, &(Trial){plan, parameters},
        &(Advice){.hint = "The domain's owner runs this SQL, and needs the rights for it."});
}
