/* What of a domain the current user may search, as its last run left it. */
#ifndef SYNC_INDEX_DOMAIN_SCOPE_H
#define SYNC_INDEX_DOMAIN_SCOPE_H

#include "nodes/bitmapset.h"

typedef struct ScopeSource
{
    int32 id; /* Document.source */
    const text *name;
    Oid relation; /* InvalidOid for a query */
    int field_count;
    const char *const *field_names; /* by Span.field */
    Bitmapset *hidden_fields;       /* those that the user may not read; NULL if none */
} ScopeSource;

typedef struct Scope
{
    int32 index;
    Oid language;
    ScopeSource *sources; /* only those of which the user may read something */
    int source_count;
    bool is_whole; /* every stored document and field is within the scope */
} Scope;

/*
 * Reads under the active snapshot. Raises if the domain is unknown or the user may read none of it.
 * The result is valid until the next call.
 */
extern const Scope *scope_of_domain(const text *domain);

#endif
