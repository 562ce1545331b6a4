/*
 * Finds the rows whose expressions raise. Sources are first read with no precaution, so good rows
 * pay nothing. After an error they are read again by key, and a batch that fails is halved.
 */
#ifndef SYNC_INDEX_RUN_WARY_H
#define SYNC_INDEX_RUN_WARY_H

#include "attempt.h"
#include "run/fetch.h"
#include "run/key_set.h"

typedef void (*FailureVisitor)(Key key, const ErrorData *error, void *context);

/* Does the step. If a row makes it fail, it is undone, and done again with the sources wary. */
extern void wary_retry(Run *run, const List *sources, Step step, void *context);

/* For a wary source, in place of reading all its documents at once. */
extern KeySet *wary_all_keys(const SourceRun *source);

/* Adds the source's keys that a statement selects; if it is wary and a row raises, all of them. */
extern void wary_find_keys(const SourceRun *source, const Statement *statement, KeySet *keys);

/* Reads documents by key. Only if the source is wary is a row's error visited instead of raised. */
extern void wary_fetch(const SourceRun *source, const Key *keys, int count, DocumentVisitor visit,
                       FailureVisitor visit_failure, void *context);

#endif
