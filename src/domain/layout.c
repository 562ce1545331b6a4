#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "domain/inventory.h"
#include "domain/layout.h"
#include "domain/reference.h"

typedef struct References
{
    Datum *items;
    int count;
} References;

/* What a user must be able to read to search something. */
typedef struct Needs
{
    References reads;
    References side_reads;
    bool is_restricted;
} Needs;

typedef struct Walk
{
    Needs *needs;
    List *queries; /* the innermost first; the last is the generated one */
} Walk;

static void
add_reference(References *references, Datum reference)
{
    for (int i = 0; i < references->count; i++)
        if (references->items[i] == reference)
            return;

    /* Copied, since the needs of a part are the start of those of each of its fields. */
    Datum *items = palloc((references->count + 1) * sizeof(Datum));

    for (int i = 0; i < references->count; i++)
        items[i] = references->items[i];
    items[references->count++] = reference;
    references->items = items;
}

static bool
answers_each_role_differently(Oid relation)
{
    return get_rel_relkind(relation) == RELKIND_VIEW ||
           get_rel_relkind(relation) == RELKIND_FOREIGN_TABLE;
}

static bool note_reads(Node *node, Walk *walk);

static void
note_column(const Var *column, const Walk *walk)
{
    const Query *query = list_nth(walk->queries, (int) column->varlevelsup);
    const RangeTblEntry *relation = rt_fetch(column->varno, query->rtable);

    if (relation->rtekind == RTE_RELATION)
        add_reference(query == llast(walk->queries) ? &walk->needs->reads
                                                    : &walk->needs->side_reads,
                      column_ref(relation->relid, Max(column->varattno, 0)));
    if (relation->rtekind == RTE_JOIN)
        note_reads(column->varattno > 0 ? list_nth(relation->joinaliasvars, column->varattno - 1)
                                        : relation->joinaliasvars,
                   &(Walk){walk->needs, list_copy_tail(walk->queries, (int) column->varlevelsup)});
}

/* A relation of which a subquery reads no column, as in count(*), is needed whole. */
static void
note_subquery_relations(const Query *query, Needs *needs)
{
    foreach_ptr (RangeTblEntry, relation, query->rtable)
    {
        bool is_read = false;

        if (relation->rtekind != RTE_RELATION)
            continue;
        for (int i = 0; i < needs->side_reads.count; i++)
            is_read |= column_ref_relation(needs->side_reads.items[i]) == relation->relid;
        if (!is_read)
            add_reference(&needs->side_reads, column_ref(relation->relid, 0));
        needs->is_restricted |= answers_each_role_differently(relation->relid);
    }
}

static bool
note_reads(Node *node, Walk *walk)
{
    if (node == nullptr)
        return false;
    if (IsA(node, Var))
        note_column((Var *) node, walk);
    if (!IsA(node, Query))
        return expression_tree_walker(node, note_reads, walk);

    Walk inner = {walk->needs, lcons(node, list_copy(walk->queries))};

    query_tree_walker((Query *) node, note_reads, &inner, QTW_IGNORE_JOINALIASES);
    note_subquery_relations((Query *) node, walk->needs);
    return false;
}

/* `tree` is a piece of `query`. */
static void
add_needs(Needs *needs, Query *query, Node *tree)
{
    List *functions = inventory_of(tree).functions;

    note_reads(tree, &(Walk){needs, list_make1(query)});

    /* There is no telling what such a function reads. */
    for (int i = 0; i < list_length(functions); i++)
        needs->is_restricted |=
            func_volatile(list_nth_oid(functions, i)) != PROVOLATILE_IMMUTABLE &&
            get_func_namespace(list_nth_oid(functions, i)) != catalog_namespace();
}

/* That a row is in the index at all tells of its key and of the columns that selected it. */
static Needs
needs_of_part(const PartPlan *plan)
{
    static const ColumnList selecting[] = {KEY_COLUMNS, VALID_TIME, TRANSACTION_TIME};
    Needs needs = plan->parent ? needs_of_part(plan->parent) : (Needs){};
    const RangeTblEntry *relation = linitial(plan->probe->rtable);

    if (relation->rtekind == RTE_SUBQUERY)
        add_needs(&needs, plan->probe, (Node *) relation->subquery);
    needs.is_restricted |=
        relation->rtekind == RTE_SUBQUERY || answers_each_role_differently(relation->relid);
    for (size_t list = 0; list < lengthof(selecting); list++)
        for (int i = 0; i < list_length(plan->part->columns[selecting[list]]); i++)
            add_needs(&needs, plan->probe, plan_expression(plan, selecting[list], i));
    add_needs(&needs, plan->probe, plan->probe->jointree->quals);
    if (plan->link)
        add_needs(&needs, plan->link, plan->link->jointree->quals);
    return needs;
}

static Row *
new_item(const PartPlan *plan, char kind, int number, const char *name, const Needs *needs)
{
    Row *item = catalog_new_row("indexed_item");

    row_set(item, "source_id", Int32GetDatum(plan->part->source));
    row_set(item, "kind", CharGetDatum(kind));
    row_set(item, "number", Int16GetDatum(number));
    row_set_text(item, "name", name);
    row_set_array(item, "reads", needs->reads.items, needs->reads.count);
    row_set_array(item, "side_reads", needs->side_reads.items, needs->side_reads.count);
    row_set(item, "is_restricted", BoolGetDatum(needs->is_restricted));
    return item;
}

static Row *
part_item(const PartPlan *plan, const Needs *needs)
{
    const Part *part = plan->part;
    Row *item = new_item(plan, ITEM_PART, part->number, part->name, needs);
    Datum key[MAX_KEY_COLUMNS];

    if (part->sql[SOURCE_QUERY])
        return item;
    for (int i = 0; i < key_column_count(plan->key); i++)
        key[i] = column_ref(part->relation, plan_plain_column(plan, KEY_COLUMNS, i));
    row_set(item, "relation", column_ref(part->relation, 0));
    row_set_array(item, "key", key, key_column_count(plan->key));
    return item;
}

static List *
items_of_part(const PartPlan *plan)
{
    const Part *part = plan->part;
    Needs part_needs = needs_of_part(plan);
    List *items = list_make1(part_item(plan, &part_needs));

    for (ColumnList list = FIELD_COLUMNS; list <= ATTRIBUTE_COLUMNS; list++)
        foreach_ptr (Column, column, part->columns[list])
        {
            Node *expression = plan_expression(plan, list, foreach_current_index(column));
            Needs needs = part_needs;

            add_needs(&needs, plan->probe, expression);

            Row *item = new_item(
                plan, list == FIELD_COLUMNS ? ITEM_FIELD : ITEM_ATTRIBUTE, column->number,
                part->parent ? psprintf("%s.%s", part->name, column->name) : column->name, &needs);

            if (list == ATTRIBUTE_COLUMNS)
                row_set_text(item, "type", type_name_of(getBaseType(exprType(expression))));
            items = lappend(items, item);
        }
    return items;
}

static bool
is_of_source(const Row *item, int32 source)
{
    return DatumGetInt32(row_get(item, "source_id")) == source;
}

static bool
is_replaced_by(const Row *old, const List *items)
{
    foreach_ptr (Row, item, items)
        if (DatumGetChar(row_get(item, "kind")) == DatumGetChar(row_get(old, "kind")) &&
            DatumGetInt16(row_get(item, "number")) == DatumGetInt16(row_get(old, "number")))
            return true;
    return false;
}

void
layout_store(const Domain *domain, const List *plans, bool keeps_old_documents)
{
    int32 source = ((PartPlan *) linitial(plans))->part->id;
    List *items = NIL;
    int32 position = 0;

    foreach_ptr (PartPlan, plan, plans)
        items = list_concat(items, items_of_part(plan));
    foreach_ptr (Row, old, catalog_read("indexed_item", domain->id, LATEST))
    {
        if (is_of_source(old, source) && (!keeps_old_documents || is_replaced_by(old, items)))
            catalog_delete(old);
        else
            position = DatumGetInt32(row_get(old, "position"));
    }
    foreach_ptr (Row, item, items)
    {
        row_set(item, "domain_id", Int32GetDatum(domain->id));
        row_set(item, "position", Int32GetDatum(++position));
        catalog_store(item);
    }
}

void
layout_forget_source(const Domain *domain, int32 source)
{
    foreach_ptr (Row, item, catalog_read("indexed_item", domain->id, LATEST))
        if (is_of_source(item, source))
            catalog_delete(item);
}

Bitmapset *
layout_numbers(const Domain *domain, int32 source, char kind)
{
    Bitmapset *numbers = nullptr;

    foreach_ptr (Row, item, catalog_read("indexed_item", domain->id, LATEST))
        if (is_of_source(item, source) && DatumGetChar(row_get(item, "kind")) == kind)
            numbers = bms_add_member(numbers, DatumGetInt16(row_get(item, "number")));
    return numbers;
}
