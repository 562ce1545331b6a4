#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "domain/literals.h"

/* The type that a literal beside the expression gets, if it is one that migrations replace. */
static Oid
type_beside(const Node *expression)
{
    Oid type = IsA(expression, Const) ? InvalidOid : exprType(expression);

    return type == TEXTOID || type_is_enum(type) ? type : InvalidOid;
}

static Node *
untyped(Node *node, Oid type)
{
    const Const *value = (Const *) node;
    Oid output;
    bool is_varlena;

    if (!IsA(node, Const) || value->constisnull || value->consttype != type)
        return node;
    getTypeOutputInfo(type, &output, &is_varlena);
    return (Node *) makeConst(UNKNOWNOID, -1, InvalidOid, -2,
                              CStringGetDatum(OidOutputFunctionCall(output, value->constvalue)),
                              false, false);
}

/* For values that are compared with each other, or of which one is chosen. */
static void
untype_among(List *values)
{
    Oid type = InvalidOid;

    foreach_ptr (Node, value, values)
        if (!OidIsValid(type))
            type = type_beside(value);
    for (int i = 0; i < list_length(values); i++)
        lfirst(list_nth_cell(values, i)) = untyped(list_nth(values, i), type);
}

/* An IN list is parsed into ARRAY[...], which has a type of its own; '{...}' has none. */
static void
untype_list(ScalarArrayOpExpr *comparison)
{
    Oid type = type_beside(linitial(comparison->args));
    Node *list = lsecond(comparison->args);

    if (!OidIsValid(type))
        return;
    if (IsA(list, ArrayExpr))
    {
        foreach_ptr (Node, element, ((ArrayExpr *) list)->elements)
            if (!IsA(element, Const))
                return;
        list = eval_const_expressions(nullptr, list);
    }
    lsecond(comparison->args) = untyped(list, get_array_type(type));
}

static bool
untype_within(Node *node, void *context)
{
    if (node == nullptr)
        return false;
    if (IsA(node, Query))
        return query_tree_walker((Query *) node, untype_within, context, 0);
    if (IsA(node, OpExpr) || IsA(node, DistinctExpr) || IsA(node, NullIfExpr))
        untype_among(((OpExpr *) node)->args);
    else if (IsA(node, CoalesceExpr))
        untype_among(((CoalesceExpr *) node)->args);
    else if (IsA(node, ScalarArrayOpExpr))
        untype_list((ScalarArrayOpExpr *) node);
    return expression_tree_walker(node, untype_within, context);
}

void
literals_untype(Node *tree)
{
    untype_within(tree, nullptr);
}
