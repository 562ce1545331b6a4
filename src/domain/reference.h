/* The types role_ref and column_ref, and looking up what a user has named. */
#ifndef SYNC_INDEX_DOMAIN_REFERENCE_H
#define SYNC_INDEX_DOMAIN_REFERENCE_H

#include "access/attnum.h"

/* A role_ref for every role. InvalidOid, which the server uses for that, is a missing role here. */
constexpr Oid EVERY_ROLE = 1;

/* Column 0 is the whole relation. */
static inline Datum
column_ref(Oid relation, AttrNumber column)
{
    return Int64GetDatum((int64) column << 32 | relation);
}

static inline Oid
column_ref_relation(Datum reference)
{
    return (Oid) DatumGetInt64(reference);
}

static inline AttrNumber
column_ref_column(Datum reference)
{
    return (AttrNumber) (DatumGetInt64(reference) >> 32);
}

/* Quoted and qualified names; NULL for what has been dropped. */
extern char *relation_name_of(Oid relation);
extern char *language_name_of(Oid language);
extern char *type_name_of(Oid type);
extern char *role_name_of(Oid role);

/* As OPERATOR(schema.=). */
extern char *operator_name_of(Oid operator_oid);

/* Not quoted; NULL if the column has been dropped. */
extern char *column_name_of(Oid relation, AttrNumber column);

/* These three read a name as a user types it, and raise if there is no such thing. */
extern Oid relation_named(const char *name);
extern Oid language_named(const char *name);
extern Oid role_named(const char *name);

/* The value is a name or a regclass, and either is read through its text form. */
extern Oid relation_of_value(Datum value, Oid type);

/* For names from the functions above. They need no right on the schema. */
extern Oid stored_relation(const char *name); /* InvalidOid if it is gone */
extern Oid stored_type(const char *name);     /* likewise */
extern Oid stored_language(const char *name);

#endif
