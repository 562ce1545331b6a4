#include "postgres.h"

#include "access/sysattr.h"
#include "access/transam.h"
#include "catalog/pg_inherits.h"
#include "nodes/nodeFuncs.h"

#include "compat.h"
#include "domain/inventory.h"

static bool
note_function(Oid function, void *context)
{
    Inventory *inventory = context;

    if (function >= FirstNormalObjectId)
        inventory->functions = list_append_unique_oid(inventory->functions, function);
    return false;
}

static bool
take_stock(Node *node, Inventory *inventory)
{
    if (node == nullptr)
        return false;
    if (IsA(node, Query))
        return query_tree_walker((Query *) node, take_stock, inventory, QTW_EXAMINE_RTES_BEFORE);
    if (IsA(node, RangeTblEntry))
    {
        const RangeTblEntry *entry = (RangeTblEntry *) node;

        if (entry->rtekind == RTE_RELATION)
            inventory->relations =
                list_concat(inventory->relations,
                            entry->inh ? find_all_inheritors(entry->relid, AccessShareLock, nullptr)
                                       : list_make1_oid(entry->relid));
        return false;
    }
    if (IsA(node, Var))
    {
        const Var *column = (Var *) node;

        inventory->types = list_append_unique_oid(inventory->types, column->vartype);
        inventory->has_system_column |=
            column->varattno < 0 && column->varattno != TableOidAttributeNumber;
    }
    inventory->has_subquery |= IsA(node, SubLink);
    check_functions_in_node(node, note_function, inventory);
    return expression_tree_walker(node, take_stock, inventory);
}

Inventory
inventory_of(Node *tree)
{
    Inventory inventory = {};

    take_stock(tree, &inventory);
    return inventory;
}
