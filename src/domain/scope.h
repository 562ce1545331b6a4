/* What of a domain the current user may search, as its last run left it. */
#ifndef SYNC_INDEX_DOMAIN_SCOPE_H
#define SYNC_INDEX_DOMAIN_SCOPE_H

#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"

#include "index/writer.h"

/* In place of a join's number: the source's own rows. Joins are numbered from 1. */
constexpr int OWN_ROWS = 0;

typedef struct ScopeSource
{
    int32 id; /* Document.source */
    const text *name;
    Oid relation; /* InvalidOid for a query */

    int field_count;
    const char *const *field_names; /* by Span.field; "" for a number that is not in use */
    Bitmapset *hidden_fields;       /* those that the user may not read; NULL if none */

    int attribute_count;
    const char *const *attribute_names; /* likewise */
    const Oid *attribute_types;
    Bitmapset *hidden_attributes;

    /* OWN_ROWS and the joins of which the user may read only some rows; NULL if none. */
    Bitmapset *checked_parts;

    List *items; /* private to this folder */
} ScopeSource;

typedef struct Scope
{
    int32 index;
    Oid language;
    ScopeSource *sources; /* only those of which the user may read something */
    int source_count;
    bool is_whole; /* every stored document, row, field and attribute is within the scope */
} Scope;

/*
 * Reads under the active snapshot. Raises if the domain is unknown or the user may read none of it.
 * The result is valid while the current memory context and the transaction last.
 */
extern const Scope *scope_of_domain(const text *domain);

/*
 * Visits those of the keys, or with NULL all keys, whose rows the user can read now. `part` is
 * OWN_ROWS or a join's number. They come in any order, and a key may come twice.
 */
extern void scope_visit_readable(const ScopeSource *source, int part, const Key *keys,
                                 int key_count, KeyVisitor visit, void *context);

/* Is given a row of the source's relation, as a value of its row type. */
typedef void (*SourceRowVisitor)(Key key, Datum row, void *context);

/* Visits the current rows that have the keys and that the user can read, in any order. */
extern void scope_visit_rows(const ScopeSource *source, const Key *keys, int key_count,
                             SourceRowVisitor visit, void *context);

#endif
