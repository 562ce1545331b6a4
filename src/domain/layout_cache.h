/* A backend's copy of what layout.c has recorded, kept until the domain's layout changes. */
#ifndef SYNC_INDEX_DOMAIN_LAYOUT_CACHE_H
#define SYNC_INDEX_DOMAIN_LAYOUT_CACHE_H

#include "domain/scope.h"
#include "sighting.h"

typedef struct ColumnNeed
{
    int relation; /* in Layout.relations */
    AttrNumber column;
    bool is_side_read;
} ColumnNeed;

typedef struct LayoutItem
{
    char kind;
    int number;
    ColumnNeed *needs;
    int need_count;
    bool is_restricted;
    List *readers;

    /* Of a source or join that is not a query: */
    Oid relation;
    List *key; /* column numbers; NIL if it has an expression */
} LayoutItem;

typedef struct Layout
{
    char *domain;
    int64 id;
    Sighting state; /* of the row that has the id */
    Oid owner;
    Scope whole;      /* for a user who may read everything */
    List *relations;  /* OIDs */
    List *user_types; /* OIDs of the attributes' types that are not built in */
    bool is_restricted;
    MemoryContext memory;
} Layout;

/* As the active snapshot sees it. It lasts at least as long as the transaction. */
extern const Layout *layout_of_domain(const text *domain);

#endif
