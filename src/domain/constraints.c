#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "catalog/pg_constraint.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "domain/constraints.h"
#include "domain/reference.h"

static bool
is_inherited_constraint(Oid constraint, Oid relation)
{
    HeapTuple tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(constraint));
    Oid parent = ((Form_pg_constraint) GETSTRUCT(tuple))->conparentid;

    ReleaseSysCache(tuple);
    if (!OidIsValid(parent))
        return false;
    tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(parent));

    bool is_of_same_table = ((Form_pg_constraint) GETSTRUCT(tuple))->conrelid == relation;

    ReleaseSysCache(tuple);
    return is_of_same_table;
}

List *
constraints_foreign_keys(Oid oid)
{
    List *keys = NIL;

    if (!OidIsValid(oid))
        return NIL;

    Relation relation = relation_open(oid, AccessShareLock);

    foreach_ptr (ForeignKeyCacheInfo, key, (List *) copyObject(RelationGetFKeyList(relation)))
        if (!is_inherited_constraint(key->conoid, oid))
            keys = lappend(keys, key);
    relation_close(relation, NoLock);
    return keys;
}

static List *
primary_key_columns(Oid oid)
{
    Relation relation = relation_open(oid, AccessShareLock);
    List *indexes = RelationGetIndexList(relation);
    List *columns = NIL;

    for (int i = 0; i < list_length(indexes); i++)
    {
        Relation index = index_open(list_nth_oid(indexes, i), AccessShareLock);

        for (int j = 0; index->rd_index->indisprimary && j < index->rd_index->indnkeyatts; j++)
            columns = lappend_int(columns, index->rd_index->indkey.values[j]);
        index_close(index, AccessShareLock);
    }
    relation_close(relation, NoLock);
    return columns;
}

List *
constraints_default_key(const Part *part)
{
    List *columns = primary_key_columns(part->relation);
    List *links = constraints_foreign_keys(part->relation);
    List *names = NIL;

    if (columns == NIL && part->parent && list_length(links) >= 2)
        foreach_ptr (ForeignKeyCacheInfo, link, links)
            for (int i = 0; i < link->nkeys; i++)
                columns = list_append_unique_int(columns, link->conkey[i]);
    if (columns == NIL)
        ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
                errmsg("%s has no primary key", relation_name_of(part->relation)),
                errhint("Name columns that are unique and not null, as key => '{id}'."));
    for (int i = 0; i < list_length(columns); i++)
        names =
            lappend(names, column_name_of(part->relation, (AttrNumber) list_nth_int(columns, i)));
    return names;
}

/* The conditions of the foreign keys from one part's table to another's. */
static List *
conditions_from(const Part *from, const Part *to)
{
    List *conditions = NIL;

    foreach_ptr (ForeignKeyCacheInfo, key, constraints_foreign_keys(from->relation))
    {
        char *condition = "";

        if (key->confrelid != to->relation)
            continue;
        for (int i = 0; i < key->nkeys; i++)
            condition =
                psprintf("%s%s%s = %s", condition, i ? " AND " : "",
                         part_column_sql(from, column_name_of(from->relation, key->conkey[i])),
                         part_column_sql(to, column_name_of(to->relation, key->confkey[i])));
        conditions = lappend(conditions, condition);
    }
    return conditions;
}

char *
constraints_join_condition(const Part *join, const Part *parent)
{
    List *conditions = list_concat(conditions_from(join, parent), conditions_from(parent, join));
    char *candidates = "";

    if (conditions == NIL)
        ereport(ERROR, errcode(ERRCODE_INVALID_FOREIGN_KEY),
                errmsg("there is no foreign key between %s and %s", part_label(join),
                       part_label(parent)),
                errhint("Give the condition, as join_on => %s.",
                        quote_literal_cstr(psprintf("%s = %s", part_column_sql(join, "parent_id"),
                                                    part_column_sql(parent, "id")))));
    if (list_length(conditions) == 1)
        return linitial(conditions);
    foreach_ptr (char, condition, conditions)
        candidates = psprintf("%s\njoin_on => %s", candidates, quote_literal_cstr(condition));
    ereport(
        ERROR, errcode(ERRCODE_INVALID_FOREIGN_KEY),
        errmsg("there is more than one way to join %s to %s", part_label(join), part_label(parent)),
        errhint("Choose one of:%s", candidates));
}

static void
advise_index(const Part *part, const Bitmapset *columns)
{
    const char *names = "";
    bool is_served = false;
    int member = -1;

    if (part->sql[SOURCE_QUERY] || bms_is_empty(columns) ||
        get_rel_relkind(part->relation) == RELKIND_VIEW ||
        get_rel_relkind(part->relation) == RELKIND_FOREIGN_TABLE)
        return;

    Relation relation = relation_open(part->relation, NoLock);
    List *indexes = RelationGetIndexList(relation);

    for (int i = 0; i < list_length(indexes); i++)
    {
        Relation index = index_open(list_nth_oid(indexes, i), AccessShareLock);

        is_served |= bms_is_member(
            index->rd_index->indkey.values[0] - FirstLowInvalidHeapAttributeNumber, columns);
        index_close(index, AccessShareLock);
    }
    relation_close(relation, NoLock);
    while ((member = bms_next_member(columns, member)) >= 0)
    {
        const char *name = column_name_of(
            part->relation, (AttrNumber) (member + FirstLowInvalidHeapAttributeNumber));

        if (name)
            names = psprintf("%s%s%s", names, *names ? ", " : "", quote_identifier(name));
    }
    if (!is_served && *names)
        ereport(
            NOTICE,
            errmsg("no index serves the join on %s (%s)", relation_name_of(part->relation), names),
            errdetail("A sync reads the whole table to follow one changed row."),
            errhint("CREATE INDEX ON %s (%s);", relation_name_of(part->relation), names));
}

/* A plain index can serve only a column that is itself compared, not one inside an expression. */
static Bitmapset *
compared_columns(Node *condition, Index side)
{
    Bitmapset *columns = nullptr;

    foreach_ptr (Node, clause, make_ands_implicit((Expr *) condition))
    {
        const List *operands = IsA(clause, OpExpr) ? ((OpExpr *) clause)->args
                               : IsA(clause, ScalarArrayOpExpr)
                                   ? list_make1(linitial(((ScalarArrayOpExpr *) clause)->args))
                                   : NIL;

        if (IsA(clause, BoolExpr))
            foreach_ptr (Node, branch, ((BoolExpr *) clause)->args)
                columns = bms_join(columns, compared_columns(branch, side));
        foreach_ptr (Node, operand, operands)
            if (IsA(strip_implicit_coercions(operand), Var))
                pull_varattnos(operand, side, &columns);
    }
    return columns;
}

void
constraints_advise_indexes(const PartPlan *join)
{
    const Part *sides[] = {join->part, join->parent->part};

    for (size_t side = 0; side < lengthof(sides); side++)
        advise_index(sides[side], compared_columns(join->link->jointree->quals, side + 1));
}
