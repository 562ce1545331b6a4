#include "postgres.h"

#include <ctype.h>

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/plannodes.h"
#include "parser/analyze.h"
#include "parser/parse_clause.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "attempt.h"
#include "compat.h"
#include "domain/literals.h"
#include "domain/owner.h"
#include "domain/reference.h"
#include "domain/resolve.h"
#include "domain/spelling.h"

constexpr int MAX_SQL_BYTES = 1024 * 1024;

/* One piece of a definition's SQL: a column of a list, or an option. */
typedef struct Fragment
{
    Resolution *resolution;
    Column *column;
    SqlOption option; /* unless it is a column */
    const char *option_name;
    char *text; /* as it is parsed */
    Node *tree;
    List *range_table; /* of an expression */
    bool is_named_by_column;
} Fragment;

struct Resolution
{
    Part *part;
    const Part *parent;
    List *fragments;
};

/* The relations that an expression may name. */
typedef struct Names
{
    const Part *parts[2];
    int count;
} Names;

static bool
is_statement(const Fragment *fragment)
{
    return !fragment->column &&
           (fragment->option == SOURCE_QUERY || fragment->option == DELETED_QUERY ||
            fragment->option == PRE_SQL || fragment->option == POST_SQL);
}

static bool
is_moment(const Fragment *fragment)
{
    return !fragment->column && (fragment->option == VALID_AT || fragment->option == KNOWN_AT);
}

static RawStmt *
one_statement(const char *sql, const char *option)
{
    List *statements = raw_parser(sql, RAW_PARSE_DEFAULT);

    if (list_length(statements) != 1)
        ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
                errmsg("%s must be exactly one statement", option));
    return linitial(statements);
}

static Query *
parse_statement(const Fragment *fragment)
{
    bool may_write = fragment->option == PRE_SQL || fragment->option == POST_SQL;
    RawStmt *raw = one_statement(fragment->text, fragment->option_name);
    Query *query = parse_analyze_fixedparams(raw, fragment->text, nullptr, 0, nullptr);

    if (may_write && query->commandType == CMD_UTILITY)
        ereport(
            ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("%s must be a SELECT, INSERT, UPDATE, DELETE or MERGE", fragment->option_name),
            IsA(raw->stmt, TruncateStmt)
                ? errhint("Use DELETE: TRUNCATE would remove rows that the run has not read.")
                : errhint("Put other commands in a function, and SELECT it."));
    if (!may_write &&
        (query->commandType != CMD_SELECT || query->hasModifyingCTE || query->rowMarks))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("%s must be a SELECT that writes and locks nothing", fragment->option_name));
    return query;
}

static bool
is_bare_star(const ResTarget *target)
{
    return IsA(target->val, ColumnRef) &&
           IsA(linitial(((ColumnRef *) target->val)->fields), A_Star);
}

/* The grammar that reads an expression would also take a *, and the rest of a SELECT after it. */
static ResTarget *
one_expression(const Fragment *fragment)
{
    RawStmt *raw = linitial(raw_parser(fragment->text, RAW_PARSE_PLPGSQL_EXPR));
    SelectStmt *select = castNode(SelectStmt, raw->stmt);
    SelectStmt *bare = makeNode(SelectStmt);

    bare->targetList = select->targetList;
    if (list_length(select->targetList) != 1 || !equal(select, bare) ||
        is_bare_star(linitial(select->targetList)) ||
        (linitial_node(ResTarget, select->targetList)->name &&
         !(fragment->column && spelling_ends_with_as_name(fragment->text))))
        ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
                errmsg("%s%s must be exactly one expression",
                       fragment->column ? "an entry of " : "", fragment->option_name),
                errdetail("It is: %s", fragment->text));
    return linitial(select->targetList);
}

static Node *
from_item(const Part *part)
{
    Alias *alias = makeAlias(part->name, NIL);

    if (part->sql[SOURCE_QUERY])
    {
        RangeSubselect *subquery = makeNode(RangeSubselect);

        subquery->subquery = one_statement(spelling_expand(part->sql[SOURCE_QUERY]), "query")->stmt;
        subquery->alias = alias;
        return (Node *) subquery;
    }
    if (get_rel_name(part->relation) == nullptr)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("the relation of %s no longer exists", part_label(part)));

    RangeVar *relation = makeRangeVar(get_namespace_name(get_rel_namespace(part->relation)),
                                      get_rel_name(part->relation), -1);

    relation->alias = alias;
    return (Node *) relation;
}

/* A part goes by its own name, but its table's name is understood too, where that is clear. */
static Node *
accept_relation_name(ParseState *parser, ColumnRef *reference)
{
    const Names *names = parser->p_ref_hook_state;
    const Part *match = nullptr;

    if (list_length(reference->fields) != 2)
        return nullptr;

    char *qualifier = strVal(linitial(reference->fields));

    if (refnameNamespaceItem(parser, nullptr, qualifier, reference->location, &(int){}))
        return nullptr;
    for (int i = 0; i < names->count; i++)
    {
        const char *relation = get_rel_name(names->parts[i]->relation);

        if (relation == nullptr || strcmp(relation, qualifier) != 0)
            continue;
        if (match)
            return nullptr;
        match = names->parts[i];
    }
    if (match)
        linitial(reference->fields) = makeString(match->name);
    return nullptr;
}

static ParseState *
open_names(const Fragment *fragment)
{
    ParseState *parser = make_parsestate(nullptr);
    Names *names = palloc0(sizeof(Names));
    List *from = NIL;

    if (!is_moment(fragment))
        names->parts[names->count++] = fragment->resolution->part;
    if (!fragment->column && fragment->option == JOIN_ON)
        names->parts[names->count++] = fragment->resolution->parent;
    for (int i = 0; i < names->count; i++)
        from = lappend(from, from_item(names->parts[i]));
    transformFromClause(parser, from);
    parser->p_sourcetext = fragment->text;
    parser->p_pre_columnref_hook = accept_relation_name;
    parser->p_ref_hook_state = names;
    return parser;
}

/* The name of the part's own column, if that is all that the expression is. */
static char *
column_of(const Fragment *fragment)
{
    const Var *column = (Var *) fragment->tree;
    const RangeTblEntry *relation = linitial(fragment->range_table);

    if (!IsA(column, Var) || column->varattno <= 0)
        return nullptr;
    if (relation->rtekind == RTE_RELATION)
        return column_name_of(relation->relid, column->varattno);
    return strVal(list_nth(relation->eref->colnames, column->varattno - 1));
}

static void
name_column(Fragment *fragment, char *given_name)
{
    Column *column = fragment->column;
    char *own_name = column_of(fragment);

    if (column->name == nullptr)
        column->name = given_name ? given_name : own_name;
    if (column->name == nullptr)
        ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
                errmsg("an expression in %s needs a name", fragment->option_name),
                errhint("Write it as: %s AS name", fragment->text));
    fragment->is_named_by_column = own_name && strcmp(own_name, column->name) == 0;
}

static Node *
as_moment(ParseState *parser, const Fragment *fragment, Node *expression)
{
    Node *moment = coerce_to_target_type(parser, expression, exprType(expression), TIMESTAMPTZOID,
                                         -1, COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);

    if (moment == nullptr)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("%s must be a date or a timestamp, not of type %s", fragment->option_name,
                       format_type_be(exprType(expression))));
    return moment;
}

static void
parse_expression(Fragment *fragment)
{
    ParseState *parser = open_names(fragment);
    ResTarget *target = one_expression(fragment);
    Node *tree = transformExpr(parser, target->val, EXPR_KIND_WHERE);

    if (is_moment(fragment))
        tree = as_moment(parser, fragment, tree);
    else if (!fragment->column)
        tree = coerce_to_boolean(parser, tree, fragment->option_name);
    assign_expr_collations(parser, tree);
    fragment->tree = tree;
    fragment->range_table = parser->p_rtable;
    if (fragment->column)
        name_column(fragment, target->name);
    free_parsestate(parser);
}

/* 2026-01-31 would be a subtraction. */
static bool
is_bare_date(const char *text)
{
    text += strspn(text, " ");
    return strspn(text, "0123456789") == 4 && text[4] == '-' && isdigit((unsigned char) text[5]);
}

static char *
entry_as_sql(const Fragment *fragment)
{
    ParseState *parser = open_names(fragment);
    const RangeTblEntry *relation = linitial(parser->p_rtable);

    foreach_ptr (String, name, relation->eref->colnames)
        if (fragment->text[0] != '\0' && strcmp(strVal(name), fragment->text) == 0)
            return part_column_sql(fragment->resolution->part, fragment->text);
    return fragment->text;
}

static void
prepare_text(void *context)
{
    Fragment *fragment = context;

    if (strlen(fragment->text) > MAX_SQL_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("%s is longer than %d bytes", fragment->option_name, MAX_SQL_BYTES),
                errhint("Move the SQL into a view or a function."));
    if (fragment->column && fragment->column->name == nullptr)
        fragment->text = entry_as_sql(fragment);
    if (is_moment(fragment) && is_bare_date(fragment->text))
        fragment->text = quote_literal_cstr(fragment->text);
    fragment->text = spelling_expand(fragment->text);
}

static void
parse_text(void *context)
{
    Fragment *fragment = context;

    if (is_statement(fragment))
        fragment->tree = (Node *) parse_statement(fragment);
    else
        parse_expression(fragment);
}

static const char *
hint_for(const Fragment *fragment)
{
    if (fragment->column)
        return "An entry is a column's name, or an expression followed by AS and a name.";
    if (is_statement(fragment))
        return "Give one complete SQL statement.";
    if (is_moment(fragment))
        return "Give a date, a timestamp, or an expression such as param('day').";
    return "Give one condition, as it would stand after WHERE.";
}

static void
add_fragment(Resolution *resolution, Column *column, SqlOption option, const char *option_name)
{
    Fragment *fragment = palloc0(sizeof(Fragment));

    fragment->resolution = resolution;
    fragment->column = column;
    fragment->option = option;
    fragment->option_name = option_name;
    fragment->text = column ? column->sql : resolution->part->sql[option];

    Advice advice = {
        .detail = psprintf("The error is in %s of %s.", option_name, part_label(resolution->part)),
        .hint = hint_for(fragment),
        .sql = fragment->text};

    advise_on_error(prepare_text, fragment, &advice);
    advice.sql = fragment->text;
    advise_on_error(parse_text, fragment, &advice);
    resolution->fragments = lappend(resolution->fragments, fragment);
}

Resolution *
resolve_part(Part *part, const Part *parent)
{
    Resolution *resolution = palloc0(sizeof(Resolution));

    resolution->part = part;
    resolution->parent = parent;
    for (SqlOption option = 0; option < SQL_OPTION_COUNT; option++)
        if (part->sql[option])
            add_fragment(resolution, nullptr, option, sql_option_names[option]);
    for (ColumnList list = 0; list < COLUMN_LIST_COUNT; list++)
        foreach_ptr (Column, column, part->columns[list])
            add_fragment(resolution, column, 0, column_list_names[list]);
    return resolution;
}

static char *
render(const Fragment *fragment)
{
    PlannedStmt *relations = makeNode(PlannedStmt);
    List *aliases = NIL;

    literals_untype(fragment->tree);
    if (is_statement(fragment))
    {
        char *sql = pg_get_querydef((Query *) fragment->tree, false);

        return sql + strspn(sql, " \n");
    }
    relations->rtable = fragment->range_table;
    foreach_ptr (RangeTblEntry, relation, fragment->range_table)
        aliases = lappend(aliases, relation->eref->aliasname);
    return deparse_expression(fragment->tree, deparse_context_for_plan_tree(relations, aliases),
                              true, false);
}

/* The columns of a UNION have the names that its first SELECT gives them. */
static const Query *
naming_query(const Query *query)
{
    const Node *first = query->setOperations;

    if (first == nullptr)
        return query;
    while (IsA(first, SetOperationStmt))
        first = ((SetOperationStmt *) first)->larg;
    return naming_query(rt_fetch(((RangeTblRef *) first)->rtindex, query->rtable)->subquery);
}

/* deleted_query returns the key's columns by name. */
static void
rename_deleted_column(const Resolution *resolution, const char *from, char *to)
{
    foreach_ptr (Fragment, fragment, resolution->fragments)
        if (!fragment->column && fragment->option == DELETED_QUERY)
            foreach_ptr (TargetEntry, entry, naming_query((Query *) fragment->tree)->targetList)
                if (entry->resname && strcmp(entry->resname, from) == 0)
                    entry->resname = to;
}

void
resolve_render(const Resolution *resolution)
{
    int level = require_qualified_names();

    foreach_ptr (Fragment, fragment, resolution->fragments)
        if (fragment->is_named_by_column)
        {
            char *name = column_of(fragment);

            rename_deleted_column(resolution, fragment->column->name, name);
            fragment->column->name = name;
        }
    foreach_ptr (Fragment, fragment, resolution->fragments)
        if (fragment->column)
            fragment->column->sql = render(fragment);
        else
            resolution->part->sql[fragment->option] = render(fragment);
    AtEOXact_GUC(false, level);
}
