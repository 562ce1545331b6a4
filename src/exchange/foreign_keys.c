#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "domain/constraints.h"
#include "domain/reference.h"
#include "exchange/foreign_keys.h"

Reference *
reference_named(const Table *table, const char *name)
{
    foreach_ptr (Reference, reference, table->references)
        if (strcmp(reference->name, name) == 0)
            return reference;
    return nullptr;
}

char *
reference_sql(const Reference *reference, const char *alias, const char *target_alias)
{
    StringInfoData sql;

    initStringInfo(&sql);
    for (int i = 0; i < reference->count; i++)
    {
        int own = reference->columns[i];
        int other = reference->target_columns[i];
        Form_pg_attribute column = TupleDescAttr(reference->table->type, own);
        Form_pg_attribute target = TupleDescAttr(reference->target->type, other);

        appendStringInfoString(&sql, i ? " AND " : "");
        generate_operator_clause(&sql, table_column_sql(reference->target, target_alias, other),
                                 target->atttypid, reference->operators[i],
                                 table_column_sql(reference->table, alias, own), column->atttypid);
        if (OidIsValid(target->attcollation) && OidIsValid(column->attcollation) &&
            target->attcollation != column->attcollation)
            appendStringInfo(&sql, " COLLATE %s", generate_collation_name(target->attcollation));
    }
    return sql.data;
}

static FormData_pg_constraint
constraint_of(const ForeignKeyCacheInfo *key)
{
    HeapTuple tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(key->conoid));
    FormData_pg_constraint constraint = *(Form_pg_constraint) GETSTRUCT(tuple);

    ReleaseSysCache(tuple);
    return constraint;
}

/* The key may be one of a partition, whose columns have other numbers. */
static Reference *
reference_of(Table *table, const ForeignKeyCacheInfo *key, const List *tables)
{
    Reference *reference = palloc(sizeof(Reference));

    *reference =
        (Reference){.table = table,
                    .count = key->nkeys,
                    .cascades_deletes = constraint_of(key).confdeltype == FKCONSTR_ACTION_CASCADE,
                    .cascades_updates = constraint_of(key).confupdtype == FKCONSTR_ACTION_CASCADE};
    foreach_ptr (Table, other, tables)
        if (other->source->relation == key->confrelid)
            reference->target = other;
    for (int i = 0; i < key->nkeys; i++)
    {
        const char *name = column_name_of(key->conrelid, key->conkey[i]);

        reference->name = i ? psprintf("%s, %s", reference->name, name) : name;
        reference->columns[i] = table_column_named(table, name);
        reference->target_columns[i] = key->confkey[i] - 1;
        reference->operators[i] = key->conpfeqop[i];
    }
    return reference;
}

static Bitmapset *
carried_columns(const Reference *reference)
{
    Bitmapset *columns = nullptr;

    for (int i = 0; i < reference->count; i++)
        if (reference->table->columns[reference->columns[i]].carriage != STAYS)
            columns = bms_add_member(columns, reference->columns[i]);
    return columns;
}

static bool
is_shared(const Table *table, Oid relation)
{
    int count;
    const Datum *shared = row_array(table->settings, "shared", &count);

    for (int i = 0; i < count; i++)
        if (column_ref_relation(shared[i]) == relation)
            return true;
    return false;
}

/* Not so a key with a PERIOD, whose last column may be covered by several rows. */
static bool
is_to_one_row(const Reference *reference)
{
    return get_mergejoin_opfamilies(reference->operators[reference->count - 1]) != NIL;
}

/* Of two foreign keys on the same columns, every database picks the same one. */
static void
add_reference(Table *table, Reference *reference)
{
    Reference *twin = reference_named(table, reference->name);

    if (twin == nullptr)
        table->references = lappend(table->references, reference);
    else if (strcmp(reference->target->source->name, twin->target->source->name) < 0)
        *twin = *reference;
}

static void
report_stranded(const Domain *domain, const Reference *reference, const ForeignKeyCacheInfo *key,
                bool is_enabling)
{
    const char *remedy = "Add that table as a source and enable sync sets on it";
    bool can_wait = false;

    foreach_ptr (Part, part, domain->parts)
        if (part->parent == 0 && part->relation == key->confrelid && reference->target == nullptr)
        {
            remedy = psprintf("Enable sync sets on %s too", part_label(part));
            can_wait = is_enabling;
        }
    if (reference->target)
        remedy = "Declare it on the whole table, without a PERIOD, and ignore none of its columns";
    ereport(can_wait ? NOTICE : ERROR, errcode(ERRCODE_INVALID_FOREIGN_KEY),
            errmsg("the foreign key (%s) of %s to %s cannot travel%s", reference->name,
                   part_label(reference->table->source), relation_name_of(key->confrelid),
                   can_wait ? " yet" : ""),
            errdetail("Its values may stand for other rows in another database."),
            errhint("%s. Or put the key's columns in ignore, or the table in shared if it is the "
                    "same everywhere.",
                    remedy));
}

static List *
declared_foreign_keys(Oid relation)
{
    List *relations = find_all_inheritors(relation, AccessShareLock, nullptr);
    List *keys = NIL;

    for (int i = 0; i < list_length(relations); i++)
        foreach_ptr (ForeignKeyCacheInfo, key, constraints_foreign_keys(list_nth_oid(relations, i)))
            if (i == 0 || !OidIsValid(constraint_of(key).conparentid))
                keys = lappend(keys, key);
    return keys;
}

/* Returns whether every foreign key is taken care of. */
static bool
link_table(const Domain *domain, Table *table, const List *tables, bool is_enabling)
{
    Bitmapset *settled = nullptr;
    List *others = NIL;
    bool is_linked = true;

    foreach_ptr (ForeignKeyCacheInfo, key, declared_foreign_keys(table->source->relation))
    {
        Reference *reference = reference_of(table, key, tables);
        const Bitmapset *columns = carried_columns(reference);

        if (reference->target && key->conrelid == table->source->relation &&
            is_to_one_row(reference) && bms_num_members(columns) == reference->count)
            add_reference(table, reference);
        else if (!is_shared(table, key->confrelid))
        {
            others = lappend(others, key);
            continue;
        }
        settled = bms_add_members(settled, columns);
    }
    foreach_ptr (ForeignKeyCacheInfo, key, others)
    {
        const Reference *reference = reference_of(table, key, tables);

        if (bms_is_subset(carried_columns(reference), settled))
            table->ignored_references =
                lappend(table->ignored_references, (char *) reference->name);
        else
        {
            report_stranded(domain, reference, key, is_enabling);
            is_linked = false;
        }
    }
    return is_linked;
}

/* Whether following references from the column leads to `goal`. */
static bool
leads_to(const Table *table, int column, const TableColumn *goal, List **seen)
{
    check_stack_depth();
    if (&table->columns[column] == goal)
        return true;
    if (list_member_ptr(*seen, &table->columns[column]))
        return false;
    *seen = lappend(*seen, &table->columns[column]);
    foreach_ptr (Reference, reference, table->references)
        for (int i = 0; i < reference->count; i++)
            if (reference->columns[i] == column &&
                leads_to(reference->target, reference->target_columns[i], goal, seen))
                return true;
    return false;
}

/* A column that would come from itself, as a tenant's id does in a tree, travels as it is. */
static void
find_supplied_columns(Reference *reference)
{
    for (int i = 0; i < reference->count; i++)
    {
        TableColumn *column = &reference->table->columns[reference->columns[i]];

        reference->supplies[i] =
            !leads_to(reference->target, reference->target_columns[i], column, &(List *){NIL});
        if (reference->supplies[i])
            column->carriage = BY_REFERENCE;
    }
}

/* 0 if the table refers to none of the others, 1 if it may, and 2 if it must. */
static int
dependence(const Table *table, const List *others)
{
    int level = 0;

    foreach_ptr (Reference, reference, table->references)
    {
        bool is_required = true;

        for (int i = 0; i < reference->count; i++)
            is_required &= table->columns[reference->columns[i]].is_required;
        if (reference->target != table && list_member_ptr(others, reference->target))
            level = Max(level, 1 + is_required);
    }
    return level;
}

static List *
in_order(List *tables)
{
    List *ordered = NIL;

    while (tables)
    {
        Table *first = linitial(tables);

        foreach_ptr (Table, table, tables)
            if (dependence(table, tables) < dependence(first, tables))
                first = table;
        ordered = lappend(ordered, first);
        tables = list_delete_ptr(tables, first);
    }
    return ordered;
}

List *
foreign_keys_link(const Domain *domain, List *tables, bool is_enabling)
{
    bool is_linked = true;

    foreach_ptr (Table, table, tables)
        is_linked &= link_table(domain, table, tables, is_enabling);
    foreach_ptr (Table, table, tables)
        foreach_ptr (Reference, reference, table->references)
        {
            find_supplied_columns(reference);
            reference->target->referrers = lappend(reference->target->referrers, reference);
        }
    return is_linked ? in_order(tables) : NIL;
}
