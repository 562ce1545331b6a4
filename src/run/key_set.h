/* A set of keys of any size, in bounded memory. It is filled, and then read once. */
#ifndef SYNC_INDEX_RUN_KEY_SET_H
#define SYNC_INDEX_RUN_KEY_SET_H

#include "utils/tuplesort.h"

#include "index/document.h"

typedef struct KeySet KeySet;
typedef void (*KeyBatchVisitor)(const Key *keys, int count, void *context);

extern KeySet *key_set_create(void);
extern bool key_set_is_empty(const KeySet *set);

/* `set` is a KeySet; this is a KeyVisitor. */
extern void key_set_add(Key key, void *set);

/* Adds the keys of `from` that `except` lacks. It reads both. */
extern void key_set_add_difference(KeySet *set, KeySet *from, KeySet *except);

/* Visits each key once, in the order of key_compare, a batch at a time. */
extern void key_set_read(KeySet *set, KeyBatchVisitor visit, void *context);

/* A sort of bytea values, and the next of them or NULL. The caller frees it. */
extern Tuplesortstate *byte_sort_begin(int kilobytes);
extern bytea *byte_sort_next(Tuplesortstate *sort);

#endif
