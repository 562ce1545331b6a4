/* A source's rows that could not be indexed: the view errors. */
#ifndef SYNC_INDEX_RUN_SET_ASIDE_H
#define SYNC_INDEX_RUN_SET_ASIDE_H

#include "domain/part.h"
#include "index/writer.h"

typedef struct SetAside SetAside;

extern SetAside *set_aside_read(const Domain *domain, const Part *source);
extern bool set_aside_is_empty(const SetAside *rows);
extern void set_aside_visit(const SetAside *rows, KeyVisitor visit, void *context);

/* Forgets all that the run has said since set_aside_read. */
extern void set_aside_begin(SetAside *rows);

/* Returns false if the row has failed in this run before. */
extern bool set_aside_add(SetAside *rows, Key key, const ErrorData *error);

/* The row has been read again, or is gone, so an earlier run's error no longer holds. */
extern void set_aside_clear(SetAside *rows, Key key);

/* A sweep clears every earlier error whose key has not been kept. */
extern void set_aside_keep(SetAside *rows, Key key);
extern void set_aside_sweep(SetAside *rows);

extern void set_aside_store(const SetAside *rows, int64 run);

#endif
