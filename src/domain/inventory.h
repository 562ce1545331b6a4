/* What a parsed query reads and calls. */
#ifndef SYNC_INDEX_DOMAIN_INVENTORY_H
#define SYNC_INDEX_DOMAIN_INVENTORY_H

#include "nodes/parsenodes.h"

typedef struct Inventory
{
    List *relations; /* OIDs; with their partitions and children, which are locked */
    List *functions; /* OIDs; not the built-in ones */
    List *types;     /* OIDs of the columns' types */
    bool has_subquery;
    bool has_system_column;
} Inventory;

extern Inventory inventory_of(Node *tree);

#endif
