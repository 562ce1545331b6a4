/*
 * Checks the SQL in a definition and resolves its names. What is stored is the server's own
 * rendering of the parsed SQL, so it is exactly one expression or statement wherever it is put.
 */
#ifndef SYNC_INDEX_DOMAIN_RESOLVE_H
#define SYNC_INDEX_DOMAIN_RESOLVE_H

#include "domain/part.h"

typedef struct Resolution Resolution;

/* Parses all of the part's SQL. A column with no name yet is an entry as the user gave it. */
extern Resolution *resolve_part(Part *part, const Part *parent);

/* Rewrites the part's SQL, with the names that things have now. Call it within owner_enter. */
extern void resolve_render(const Resolution *resolution);

#endif
