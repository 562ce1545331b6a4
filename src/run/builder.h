/* Makes a document, and its signature, of the rows that generate_rows selects. */
#ifndef SYNC_INDEX_RUN_BUILDER_H
#define SYNC_INDEX_RUN_BUILDER_H

#include "domain/plan.h"

typedef struct Builder Builder;
typedef struct RowReader RowReader;

/* `analysis` is the analyzer's fingerprint, so that a new analysis changes every signature. */
extern Builder *builder_create(int32 source, uint64 analysis);

/* For a part's rows, whose fields begin at `first_column`. */
extern RowReader *row_reader_create(const PartPlan *plan, int first_column);

/* The document points into the key, the rows and the current memory context until it is done. */
extern void builder_begin(Builder *builder, Key key);

/* Returns the joined row's number. */
extern int32 builder_add_joined_row(Builder *builder, const Part *join, int32 parent, Key key);

extern void builder_add_values(Builder *builder, const RowReader *reader, const Datum *values,
                               const bool *nulls, int32 row);

extern const Document *builder_document(const Builder *builder);

#endif
