/* The option `filter`, read for one source. */
#ifndef SYNC_INDEX_SEARCH_CONDITION_H
#define SYNC_INDEX_SEARCH_CONDITION_H

#include "utils/jsonb.h"

#include "search/attributes.h"

constexpr int MAX_FILTER_DEPTH = 32;

typedef enum ConditionKind
{
    CONDITION_ALL,
    CONDITION_ANY,
    CONDITION_NOT,
    CONDITION_IS_NULL,
    CONDITION_EQUALS, /* some value equals any operand */
    CONDITION_RANGE   /* some value passes every operand */
} ConditionKind;

/* How a value may compare with an operand. */
constexpr int MAY_BE_LESS = 1;
constexpr int MAY_BE_EQUAL = 2;
constexpr int MAY_BE_GREATER = 4;

typedef struct Operand
{
    Datum value;
    int passes;
} Operand;

typedef struct Condition
{
    ConditionKind kind;
    List *children;
    Attribute *attribute;
    ARRAY_OF(Operand) operands;

    /* The ordinals that pass in the attribute's current view. */
    View *view;
    uint32 first;
    uint32 end;
    uint64 *ordinals; /* NULL if all from `first` to `end` do */
    uint64 *compared; /* NULL, or those ordinals that are known so far */
} Condition;

/* Returns one for each of the scope's sources. Values are read only for the chosen ones. */
extern Condition *conditions_parse(const Searcher *searcher, Jsonb *filter, const bool *is_chosen);

#endif
