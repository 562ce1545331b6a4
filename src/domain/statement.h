/* Builds, parses and runs generated SQL. Values travel beside the text, never in it. */
#ifndef SYNC_INDEX_DOMAIN_STATEMENT_H
#define SYNC_INDEX_DOMAIN_STATEMENT_H

#include "executor/tuptable.h"
#include "lib/stringinfo.h"
#include "nodes/parsenodes.h"
#include "utils/snapshot.h"

typedef struct Statement
{
    StringInfoData text;
    List *values; /* a Const for each $n */
} Statement;

/* The row has all its values extracted. It and the current memory context last for the call. */
typedef void (*RowVisitor)(TupleTableSlot *row, void *context);

extern Statement *statement_create(const char *sql);
#define statement_add(statement, ...) appendStringInfo(&(statement)->text, __VA_ARGS__)

/* Returns the $n that stands for the value. */
extern char *statement_value(Statement *statement, Oid type, Datum value);

extern Query *statement_parse(const Statement *statement);

/* Expands views and rules, into a list of queries. */
extern List *statement_rewrite(Query *query);

/* Runs rewritten queries. `visit` may be NULL. */
extern void statement_run(List *queries, Snapshot snapshot, RowVisitor visit, void *context);

/* A registered snapshot that sees what this transaction has written so far. */
extern Snapshot statement_snapshot(void);

/* Parses and runs it under such a snapshot. */
extern void statement_perform(const Statement *statement, RowVisitor visit, void *context);

/* Raises if the queries cannot be planned, or if the user lacks a right that they need. */
extern void statement_check(List *queries);

#endif
