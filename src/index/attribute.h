/*
 * Turns attributes' values into stored bytes and back. The bytes do not depend on any setting or
 * OID. The first says what kind of value follows.
 */
#ifndef SYNC_INDEX_INDEX_ATTRIBUTE_H
#define SYNC_INDEX_INDEX_ATTRIBUTE_H

#include "fmgr.h"

#include "index/document.h"

/* For the hint of an error. */
#define SUPPORTED_ATTRIBUTE_TYPES                                                                  \
    "text, numbers, booleans, dates, times, intervals, uuid, enums, and arrays of those"

/* Arrays and domains included. */
extern bool attribute_type_is_supported(Oid type);

/* Visits the value, or each element that is not NULL. The bytes are in the current context. */
extern void attribute_encode(Datum value, Oid type, KeyVisitor visit, void *context);

/* The type of an attribute's single values. */
typedef struct ValueType
{
    Oid type; /* neither a domain nor an array */
    Oid collation;
    char kind;
    bool bytes_give_order;
    bool bytes_give_equality;
} ValueType;

extern ValueType value_type_of(Oid attribute_type, Oid collation);

extern Key value_encode(const ValueType *type, Datum value);

/* Returns false for bytes of another type, or for a label that its enum no longer has. */
extern bool value_decode(const ValueType *type, Key bytes, Datum *value);

/* As the type's output function gives it. NULL for bytes of another type. */
extern text *value_as_text(const ValueType *type, Key bytes);

/* Reads a string with the type's input function. */
extern Datum value_from_string(const ValueType *type, const char *string);

/* Whether values of `b` can be decoded and compared as if they were of `a`. */
extern bool value_types_compare(const ValueType *a, const ValueType *b);

extern int value_compare(const ValueType *type, Datum a, Datum b);

#endif
