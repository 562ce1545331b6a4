#include "postgres.h"

#include "access/relation.h"
#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "domain/reference.h"
#include "exchange/settings.h"
#include "exchange/table.h"

[[noreturn]] static void
refuse(const Part *source, const char *reason, const char *hint)
{
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("sync sets cannot carry %s, since %s", part_label(source), reason),
            errhint("%s", hint));
}

/* What is left of the source when only its rows matter. Its columns are added later. */
static Part *
bare_part(const Part *source)
{
    Part *part = palloc(sizeof(Part));

    *part = (Part){.row = source->row,
                   .id = source->id,
                   .source = source->id,
                   .name = source->name,
                   .relation = source->relation,
                   .columns[KEY_COLUMNS] = source->columns[KEY_COLUMNS],
                   .sql[WHERE_CLAUSE] = source->sql[WHERE_CLAUSE],
                   .track = source->track == TRACK_TIMESTAMP ? TRACK_AUTO : source->track};
    return part;
}

static void
check_source(const Part *source)
{
    char kind = get_rel_relkind(source->relation);

    if (source->sql[SOURCE_QUERY] ||
        (kind && kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE))
        refuse(source, "it is not a table", "Enable sync sets on the tables that it reads.");
    if (part_is_change_table(source))
        refuse(source, "it is a change table", "Enable sync sets on the table that it describes.");
    if (kind && get_rel_persistence(source->relation) != RELPERSISTENCE_PERMANENT)
        refuse(source, "its table is unlogged, and a crash would look like a delete of every row",
               psprintf("ALTER TABLE %s SET LOGGED;", relation_name_of(source->relation)));
}

static void
find_key(Table *table)
{
    const PartPlan *plan = table->plan;

    table->key_count = key_column_count(plan->key);
    for (int i = 0; i < table->key_count; i++)
        if ((table->key[i] = plan_plain_column(plan, KEY_COLUMNS, i) - 1) < 0)
            refuse(table->source, "its key is an expression", "Key it by columns of its table.");
    if (!plan->key_is_unique)
        refuse(table->source, "no unique index covers its key",
               "Key it by a primary key or unique index that is not deferrable. A table with "
               "inheritance children has none.");
}

static bool
is_binary(Oid type)
{
    type = getBaseType(type);
    return type == BYTEAOID ||
           (OidIsValid(get_element_type(type)) && is_binary(get_element_type(type)));
}

static bool
is_ignored(const Table *table, const FormData_pg_attribute *attribute)
{
    foreach_ptr (char, name, settings_ignored(table->settings, table->source->relation))
        if (strcmp(name, NameStr(attribute->attname)) == 0)
            return true;
    return !DatumGetBool(row_get(table->settings, "include_bytea")) &&
           is_binary(attribute->atttypid);
}

static bool
calls_nextval(Node *node, void *context)
{
    if (node == nullptr)
        return false;
    if (IsA(node, NextValueExpr) ||
        (IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == F_NEXTVAL))
        return true;
    return expression_tree_walker(node, calls_nextval, context);
}

/* A number from a sequence would collide in any unique index; a random value is only a key. */
static bool
is_generated_here(Relation relation, const FormData_pg_attribute *attribute, bool is_in_key)
{
    Node *initial = build_column_default(relation, attribute->attnum);
    bool is_unique = bms_is_member(attribute->attnum - FirstLowInvalidHeapAttributeNumber,
                                   RelationGetIndexAttrBitmap(relation, INDEX_ATTR_BITMAP_KEY));

    return attribute->attidentity == ATTRIBUTE_IDENTITY_ALWAYS ||
           (is_unique && calls_nextval(initial, nullptr)) ||
           (is_in_key && contain_volatile_functions(initial));
}

static TableColumn
plan_column(const Table *table, Relation relation, const FormData_pg_attribute *attribute)
{
    TableColumn column = {.name = NameStr(attribute->attname)};
    bool is_in_key = false;
    Oid input;

    for (int i = 0; i < table->key_count; i++)
        is_in_key |= table->key[i] == attribute->attnum - 1;
    column.is_required = attribute->attnotnull || is_in_key;
    column.carriage = attribute->attgenerated || is_ignored(table, attribute) ? STAYS
                      : is_generated_here(relation, attribute, is_in_key)     ? LOCAL_KEY
                                                                              : AS_VALUE;
    if (is_in_key && column.carriage == STAYS && !build_column_default(relation, attribute->attnum))
        refuse(table->source, psprintf("its key column \"%s\" would be left out", column.name),
               "Take it out of ignore, keep include_bytea on, or give it a default.");
    column.format = key_format_create(1, &attribute->atttypid, &attribute->atttypmod);
    getTypeInputInfo(attribute->atttypid, &input, &column.input_parameter);
    fmgr_info(input, &column.input);
    return column;
}

Table *
table_plan(const Domain *domain, Row *settings, const Parameters *parameters)
{
    Table *table = palloc0(sizeof(Table));

    table->source = settings_source(domain, settings);
    table->settings = settings;
    table->wanted = key_set_create();
    check_source(table->source);

    Part *part = bare_part(table->source);

    table->plan = plan_with_ancestors(domain, part, parameters);
    find_key(table);

    Relation relation = relation_open(part->relation, NoLock);

    table->type = CreateTupleDescCopyConstr(RelationGetDescr(relation));
    table->columns = palloc0(table->type->natts * sizeof(TableColumn));
    for (int i = 0; i < table->type->natts; i++)
    {
        if (!TupleDescAttr(table->type, i)->attisdropped)
            table->columns[i] = plan_column(table, relation, TupleDescAttr(table->type, i));
        if (table->columns[i].carriage == STAYS)
            continue;

        Column *field = palloc(sizeof(Column));

        *field = (Column){pstrdup(table->columns[i].name), table_column_sql(table, part->name, i)};
        part->columns[FIELD_COLUMNS] = lappend(part->columns[FIELD_COLUMNS], field);
    }
    relation_close(relation, NoLock);
    table->plan = plan_with_ancestors(domain, part, parameters);
    return table;
}

int
table_column_named(const Table *table, const char *name)
{
    for (int i = 0; i < table->type->natts; i++)
        if (table->columns[i].name && strcmp(table->columns[i].name, name) == 0)
            return i;
    return -1;
}

char *
table_text(const Table *table, int column, Datum value)
{
    return key_to_cstring(key_of_values(table->columns[column].format, &value));
}

char *
table_sql(const Table *table, const char *alias)
{
    return psprintf("%s AS %s", relation_name_of(table->source->relation), quote_identifier(alias));
}

char *
table_column_sql(const Table *table, const char *alias, int column)
{
    return quote_qualified_identifier(alias, table->columns[column].name);
}

static List *
table_key_columns(const Table *table, const char *alias)
{
    List *columns = NIL;

    for (int i = 0; i < table->key_count; i++)
        columns = lappend(columns, table_column_sql(table, alias, table->key[i]));
    return columns;
}

char *
table_key_sql(const Table *table, const char *alias)
{
    char *sql = nullptr;

    foreach_ptr (char, column, table_key_columns(table, alias))
        sql = sql ? psprintf("%s, %s", sql, column) : column;
    return sql;
}

void
table_add_keys(Statement *statement, const Table *table, const char *alias, const Key *keys,
               int count)
{
    statement_add(statement, " WHERE ");
    key_add_condition(statement, table->plan->key, table_key_columns(table, alias), keys, count);
}
