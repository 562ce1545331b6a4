/* Values by name: a table's row, or a function's arguments or result. */
#ifndef SYNC_INDEX_ROW_H
#define SYNC_INDEX_ROW_H

#include "access/tupdesc.h"
#include "datatype/timestamp.h"
#include "fmgr.h"
#include "storage/itemptr.h"
#include "utils/jsonb.h"

typedef struct Row
{
    Oid table;
    ItemPointerData tid; /* invalid until stored */
    int count;
    char **names;
    Oid *types;
    Datum *values;
    bool *nulls;
} Row;

/* These three give a row of NULLs. */
extern Row *row_of_type(TupleDesc type);
extern Row *row_like(const Row *model);
extern Row *row_of_result(FunctionCallInfo call);

/* The row's values that have the type's names, as a row or a composite value. */
extern Row *row_converted(const Row *row, TupleDesc type);
extern Datum row_as_datum(const Row *row, TupleDesc type);
extern Datum row_as_result(const Row *row, FunctionCallInfo call);

extern Row *row_of_arguments(FunctionCallInfo call);

/* Raises unless the arguments were given. The list of names ends with NULL. */
extern void row_require(const Row *row, const char *const *names);

/* False for a NULL, and for a name that the row lacks. Such a value reads as 0, NULL or NIL. */
extern bool row_has(const Row *row, const char *name);
extern Datum row_get(const Row *row, const char *name);
extern char *row_text(const Row *row, const char *name);
extern Jsonb *row_jsonb(const Row *row, const char *name);
extern List *row_texts(const Row *row, const char *name);
extern Datum *row_array(const Row *row, const char *name, int *count);

/* The present less an interval. */
extern TimestampTz row_time_ago(const Row *row, const char *name);

extern void row_set(Row *row, const char *name, Datum value);
extern void row_set_nullable(Row *row, const char *name, Datum value, bool is_null);
extern void row_set_text(Row *row, const char *name, const char *value);
extern void row_set_texts(Row *row, const char *name, const List *values);
extern void row_set_array(Row *row, const char *name, Datum *values, int count);

#endif
