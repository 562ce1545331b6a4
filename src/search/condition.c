#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "search/condition.h"

#define FILTER_HINT                                                                                \
    "A filter looks like {\"status\": \"open\", \"priority\": [1, 2], "                            \
    "\"created_at\": {\">=\": \"2026-01-01\"}, \"owner\": {\"not\": null}}."

static const struct
{
    const char *name;
    int passes;
} comparisons[] = {{"=", MAY_BE_EQUAL},
                   {"<", MAY_BE_LESS},
                   {"<=", MAY_BE_LESS | MAY_BE_EQUAL},
                   {">", MAY_BE_GREATER},
                   {">=", MAY_BE_GREATER | MAY_BE_EQUAL}};

static Condition *parse_condition(Attribute *attribute, const JsonbValue *json, int depth);

static Condition *
new_condition(ConditionKind kind, Attribute *attribute)
{
    Condition *condition = palloc0(sizeof(Condition));

    condition->kind = kind;
    condition->attribute = attribute;
    return condition;
}

static bool
is_plain_value(const JsonbValue *json)
{
    return json->type == jbvString || json->type == jbvNumeric || json->type == jbvBool;
}

static char *
string_of(const JsonbValue *json)
{
    if (json->type == jbvNumeric)
        return numeric_normalize(json->val.numeric);
    if (json->type == jbvBool)
        return json->val.boolean ? "true" : "false";
    return pnstrdup(json->val.string.val, json->val.string.len);
}

/* An input function's error names the value. This makes it name the attribute too. */
static Datum
read_value(const Attribute *attribute, const JsonbValue *json)
{
    MemoryContext caller = CurrentMemoryContext;
    volatile Datum value = 0;

    PG_TRY();
    {
        value = value_from_string(&attribute->type, string_of(json));
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(caller);

        ErrorData *error = CopyErrorData();

        FlushErrorState();
        if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_DATA_EXCEPTION)
            error->message =
                psprintf("invalid filter on attribute \"%s\": %s", attribute->name, error->message);
        ReThrowError(error);
    }
    PG_END_TRY();
    return value;
}

static void
add_operand(Condition *condition, const JsonbValue *json, int passes)
{
    Datum value = condition->attribute->exists ? read_value(condition->attribute, json) : 0;

    *ARRAY_PUSH(condition->operands) = (Operand){value, passes};
}

/* Gives an object's next key and value, or with a NULL `key` an array's next element. */
static bool
next_member(JsonbIterator **members, char **key, JsonbValue *value)
{
    for (JsonbIteratorToken token; (token = JsonbIteratorNext(members, value, true)) != WJB_DONE;)
    {
        CHECK_FOR_INTERRUPTS();
        if (token == WJB_KEY && key)
            *key = string_of(value);
        if (token == WJB_VALUE || token == WJB_ELEM)
            return true;
    }
    return false;
}

/* Plain values share one condition, so that a long list costs no more to test than a short one. */
static Condition *
parse_list(Attribute *attribute, JsonbContainer *list, int depth)
{
    Condition *any = new_condition(CONDITION_ANY, attribute);
    Condition *equals = new_condition(CONDITION_EQUALS, attribute);
    JsonbIterator *members = JsonbIteratorInit(list);
    JsonbValue member;

    while (next_member(&members, nullptr, &member))
        if (is_plain_value(&member))
            add_operand(equals, &member, MAY_BE_EQUAL);
        else
            any->children = lappend(any->children, parse_condition(attribute, &member, depth + 1));
    if (any->children == NIL)
        return equals;
    any->children = lappend(any->children, equals);
    return any;
}

static int
comparison_named(const Attribute *attribute, const char *name)
{
    for (Size i = 0; i < lengthof(comparisons); i++)
        if (strcmp(name, comparisons[i].name) == 0)
            return comparisons[i].passes;
    ereport(
        ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
        errmsg("unknown operator \"%s\" in the filter on attribute \"%s\"", name, attribute->name),
        errhint("The operators are =, <, <=, >, >= and not."));
}

static Condition *
parse_operators(Attribute *attribute, JsonbContainer *object, int depth)
{
    Condition *all = new_condition(CONDITION_ALL, attribute);
    Condition *range = new_condition(CONDITION_RANGE, attribute);
    JsonbIterator *members = JsonbIteratorInit(object);
    JsonbValue member;

    for (char *name = nullptr; next_member(&members, &name, &member);)
    {
        if (strcmp(name, "not") == 0)
        {
            Condition *negation = new_condition(CONDITION_NOT, attribute);

            negation->children = list_make1(parse_condition(attribute, &member, depth + 1));
            all->children = lappend(all->children, negation);
        }
        else if (comparison_named(attribute, name) == MAY_BE_EQUAL)
            all->children = lappend(all->children, parse_condition(attribute, &member, depth + 1));
        else if (is_plain_value(&member))
            add_operand(range, &member, comparison_named(attribute, name));
        else
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("operator \"%s\" in the filter on attribute \"%s\" needs one value",
                           name, attribute->name),
                    errhint(FILTER_HINT));
    }
    if (range->operands.count > 0)
        all->children = lcons(range, all->children);
    if (all->children == NIL)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the filter on attribute \"%s\" has no operator", attribute->name),
                errhint(FILTER_HINT));
    return list_length(all->children) == 1 ? linitial(all->children) : all;
}

static Condition *
parse_condition(Attribute *attribute, const JsonbValue *json, int depth)
{
    if (depth > MAX_FILTER_DEPTH)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("the filter on attribute \"%s\" is nested more than %d deep",
                       attribute->name, MAX_FILTER_DEPTH));
    if (json->type == jbvNull)
        return new_condition(CONDITION_IS_NULL, attribute);
    if (json->type == jbvBinary && JsonContainerIsObject(json->val.binary.data))
        return parse_operators(attribute, json->val.binary.data, depth);
    if (json->type == jbvBinary)
        return parse_list(attribute, json->val.binary.data, depth);

    Condition *equals = new_condition(CONDITION_EQUALS, attribute);

    add_operand(equals, json, MAY_BE_EQUAL);
    return equals;
}

Condition *
conditions_parse(const Searcher *searcher, Jsonb *filter, const bool *is_chosen)
{
    int count = searcher->scope->source_count;
    Condition *conditions = palloc0(count * sizeof(Condition));
    JsonbIterator *members = JsonbIteratorInit(&filter->root);
    JsonbValue member;

    if (!JB_ROOT_IS_OBJECT(filter))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("filter must be a JSON object"), errhint(FILTER_HINT));
    for (char *name = nullptr; next_member(&members, &name, &member);)
    {
        Attribute *attributes = attributes_named(searcher, name);

        for (int i = 0; i < count; i++)
        {
            attributes[i].exists &= is_chosen[i];
            conditions[i].children =
                lappend(conditions[i].children, parse_condition(&attributes[i], &member, 1));
        }
    }
    return conditions;
}
