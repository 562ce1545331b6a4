/* A set of keys of any size, in bounded memory. It is filled, and then read once. */
#ifndef SYNC_INDEX_RUN_KEY_SET_H
#define SYNC_INDEX_RUN_KEY_SET_H

#include "utils/tuplesort.h"

#include "index/document.h"

typedef struct KeySet KeySet;
typedef void (*KeyBatchVisitor)(const Key *keys, int count, void *context);

extern KeySet *key_set_create(void);

/* How many times a key has been added. */
extern int64 key_set_size(const KeySet *set);

/* Makes a set that has been read ready to be filled again. */
extern void key_set_restart(KeySet *set);

/* `set` is a KeySet; this is a KeyVisitor. */
extern void key_set_add(Key key, void *set);

/* Adds the keys of `from` that `except` lacks. It reads both. */
extern void key_set_add_difference(KeySet *set, KeySet *from, KeySet *except);

typedef bool (*KeySource)(void *source, Key *key);

/* Gathers keys, each of which lasts until the next is asked for, into batches of bounded size. */
extern void read_in_batches(KeySource next, void *source, KeyBatchVisitor visit, void *context);

/* Visits each key once, in the order of key_order, a batch at a time. */
extern void key_set_read(KeySet *set, KeyBatchVisitor visit, void *context);

/* A sort of bytea values, and the next of them or NULL. The caller frees it. */
extern Tuplesortstate *byte_sort_begin(int kilobytes);
extern bytea *byte_sort_next(Tuplesortstate *sort);

#endif
