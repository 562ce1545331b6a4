/* Builds clauses and combines them into groups, for the query parser. */
#ifndef SYNC_INDEX_SEARCH_QUERY_CLAUSES_H
#define SYNC_INDEX_SEARCH_QUERY_CLAUSES_H

#include "search/query.h"

/* How a clause takes part in the list that it is in. */
typedef enum Role
{
    ROLE_FILLER, /* a stop word or a star: bare if the list has nothing else, otherwise left out */
    ROLE_BARE,
    ROLE_REQUIRED,
    ROLE_EXCLUDED
} Role;

typedef struct Item
{
    Clause *clause; /* NULL for text without words, which is left out */
    Role role;
} Item;

#define NO_ITEM ((Item) {nullptr, ROLE_FILLER})

/* Items side by side, by role. */
typedef struct ItemList
{
    List *clauses[ROLE_EXCLUDED + 1];
} ItemList;

extern Clause *clause_create(ClauseKind kind);
extern void clause_boost(Clause *clause, double factor);

extern void item_list_add(ItemList *list, Item item);

/* One item for the list: a filler if all are fillers, an exclusion if all are exclusions. */
extern Item item_list_combine(ItemList *list, bool match_all);

/* The clause that matches what the item asks for: for an exclusion, everything else. */
extern Clause *item_as_clause(Item item);

#endif
