/* Reads a source's documents and keys, under the run's snapshot. */
#ifndef SYNC_INDEX_RUN_FETCH_H
#define SYNC_INDEX_RUN_FETCH_H

#include "domain/generate.h"
#include "run/run.h"

/* The document and the current memory context last for the call. A key may come twice. */
typedef void (*DocumentVisitor)(const Document *document, void *context);

extern void fetch_documents(const SourceRun *source, const Selection *selection,
                            DocumentVisitor visit, void *context);

/* Runs a statement, if there is one, that selects keys of `plan`. It passes over NULLs. */
extern void fetch_keys(const Run *run, const PartPlan *plan, const Statement *statement,
                       TimestampTz last_build_time, KeyVisitor visit, void *context);

/* For a source that is read by key, which would pass over a row whose key is null: raises if any.
 */
extern void fetch_refuse_null_keys(const SourceRun *source);

/* For fetch.c and assemble.c: the row's key, which must not be NULL. */
extern Key fetch_required_key(const PartPlan *plan, const TupleTableSlot *row, int first_column);

[[noreturn]] extern void fetch_refuse_duplicate(const Part *part, Key key);

#endif
