/* Lets a definition's string literals follow a column to its new type. */
#ifndef SYNC_INDEX_DOMAIN_LITERALS_H
#define SYNC_INDEX_DOMAIN_LITERALS_H

#include "nodes/nodes.h"

/*
 * status = 'open' still parses once the column has become an enum; with 'open'::text it would not.
 * This takes the type from each literal that would get it back from its neighbour. The tree is then
 * fit only for rendering.
 */
extern void literals_untype(Node *tree);

#endif
