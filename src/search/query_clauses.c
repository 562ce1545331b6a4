#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "search/query_clauses.h"

/* Nested and repeated boosts stay where a float can multiply and add them. */
constexpr double MIN_TOTAL_BOOST = 1e-6;
constexpr double MAX_TOTAL_BOOST = 1e6;

Clause *
clause_create(ClauseKind kind)
{
    Clause *clause = palloc(sizeof(Clause));

    *clause = (Clause){.kind = kind, .boost = 1, .field = ANY_FIELD};
    return clause;
}

/* A group hands the factor down, so its own boost is always 1. */
void
clause_boost(Clause *clause, double factor)
{
    if (factor == 1)
        return;
    check_stack_depth();
    if (clause->kind != CLAUSE_GROUP)
        clause->boost = Max(Min(clause->boost * factor, MAX_TOTAL_BOOST), MIN_TOTAL_BOOST);
    foreach_ptr (Clause, member, clause->required)
        clause_boost(member, factor);
    foreach_ptr (Clause, member, clause->optional)
        clause_boost(member, factor);
}

static bool
ask_the_same(const Clause *a, const Clause *b)
{
    ListCell *left, *right;

    if (a->kind != b->kind || a->kind == CLAUSE_GROUP || a->field != b->field ||
        a->max_edits != b->max_edits || list_length(a->terms) != list_length(b->terms))
        return false;
    forboth (left, a->terms, right, b->terms)
    {
        if (!ask_the_same(lfirst(left), lfirst(right)))
            return false;
    }
    if (a->kind == CLAUSE_PHRASE || a->kind == CLAUSE_EVERYTHING)
        return true;
    if (!slices_are_equal(form_term(&a->form), form_term(&b->form)) ||
        list_length(a->alternatives) != list_length(b->alternatives))
        return false;
    forboth (left, a->alternatives, right, b->alternatives)
    {
        if (!slices_are_equal(form_term(lfirst(left)), form_term(lfirst(right))))
            return false;
    }
    return a->kind == CLAUSE_TERM || slices_are_equal(form_word(&a->form), form_word(&b->form));
}

/* A clause that is among the first `known_count` already counts again. */
static List *
add_clause(List *clauses, int known_count, Clause *clause)
{
    CHECK_FOR_INTERRUPTS();
    for (int i = 0; i < known_count; i++)
    {
        Clause *known = list_nth(clauses, i);

        if (ask_the_same(known, clause))
        {
            known->boost = Min(known->boost + clause->boost, MAX_TOTAL_BOOST);
            return clauses;
        }
    }
    return lappend(clauses, clause);
}

/*
 * The clauses without repeats, and with its members in place of a group that is only of the same
 * kind. Those are distinct already, so no two clauses are compared twice, however deep they lie.
 */
static List *
flatten(List *clauses, bool all_needed)
{
    List *flat = NIL;

    foreach_ptr (Clause, clause, clauses)
    {
        List *others = all_needed ? clause->optional : clause->required;
        int known_count = list_length(flat);

        if (clause->kind != CLAUSE_GROUP || others != NIL || clause->excluded != NIL)
            flat = add_clause(flat, known_count, clause);
        else
            foreach_ptr (Clause, member, all_needed ? clause->required : clause->optional)
                flat = add_clause(flat, known_count, member);
    }
    return flat;
}

static Clause *
make_group(List *required, List *optional, List *excluded)
{
    required = flatten(required, true);
    optional = flatten(optional, false);
    if (excluded == NIL && list_length(required) + list_length(optional) == 1)
        return linitial(required != NIL ? required : optional);

    Clause *group = clause_create(CLAUSE_GROUP);

    group->required = required;
    group->optional = optional;
    group->excluded = flatten(excluded, false);
    return group;
}

void
item_list_add(ItemList *list, Item item)
{
    if (item.clause != nullptr)
        list->clauses[item.role] = lappend(list->clauses[item.role], item.clause);
}

Item
item_list_combine(ItemList *list, bool match_all)
{
    List *required = list->clauses[ROLE_REQUIRED];
    List *bare = list->clauses[ROLE_BARE];
    List *excluded = list->clauses[ROLE_EXCLUDED];
    bool has_only_fillers = required == NIL && bare == NIL;

    if (has_only_fillers)
        bare = list->clauses[ROLE_FILLER];
    if (required == NIL && bare == NIL)
        return excluded == NIL ? NO_ITEM : (Item){make_group(NIL, excluded, NIL), ROLE_EXCLUDED};
    return (Item){match_all ? make_group(list_concat(required, bare), NIL, excluded)
                            : make_group(required, bare, excluded),
                  has_only_fillers && excluded == NIL ? ROLE_FILLER : ROLE_BARE};
}

Clause *
item_as_clause(Item item)
{
    if (item.clause == nullptr || item.role != ROLE_EXCLUDED)
        return item.clause;
    return make_group(list_make1(clause_create(CLAUSE_EVERYTHING)), NIL, list_make1(item.clause));
}
