/* Things that are looked up by the key of a table's row. */
#ifndef SYNC_INDEX_EXCHANGE_KEYED_H
#define SYNC_INDEX_EXCHANGE_KEYED_H

#include "exchange/table.h"

/* A zeroed one is empty. It is filled, and then asked. */
typedef struct Keyed
{
    List *items;
    bool is_sorted;
} Keyed;

extern void keyed_add(Keyed *keyed, const Table *table, Key key, void *thing);

/* Returns NULL if there is none. */
extern void *keyed_find(Keyed *keyed, const Table *table, Key key);

/* The table's keys, each once, in the order of key_order. Returns how many there are. */
extern int keyed_keys(Keyed *keyed, const Table *table, Key **keys);

#endif
