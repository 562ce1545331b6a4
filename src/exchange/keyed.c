#include "postgres.h"

#include "compat.h"
#include "exchange/keyed.h"

typedef struct KeyedItem
{
    int32 source;
    Key key;
    void *thing;
} KeyedItem;

void
keyed_add(Keyed *keyed, const Table *table, Key key, void *thing)
{
    KeyedItem *item = palloc(sizeof(KeyedItem));

    *item = (KeyedItem){table->source->id, key, thing};
    keyed->items = lappend(keyed->items, item);
    keyed->is_sorted = false;
}

static int
item_order(const void *left_cell, const void *right_cell)
{
    const KeyedItem *left = lfirst((const ListCell *) left_cell);
    const KeyedItem *right = lfirst((const ListCell *) right_cell);

    return left->source != right->source ? left->source - right->source
                                         : key_order(&left->key, &right->key);
}

/* Returns whether there is anything. */
static bool
sort(Keyed *keyed)
{
    if (keyed->items && !keyed->is_sorted)
        qsort(keyed->items->elements, list_length(keyed->items), sizeof(ListCell), item_order);
    keyed->is_sorted = true;
    return keyed->items != NIL;
}

void *
keyed_find(Keyed *keyed, const Table *table, Key key)
{
    ListCell wanted = {&(KeyedItem){table->source->id, key}};
    const ListCell *found = sort(keyed)
                                ? bsearch(&wanted, keyed->items->elements,
                                          list_length(keyed->items), sizeof(ListCell), item_order)
                                : nullptr;

    return found ? ((KeyedItem *) lfirst(found))->thing : nullptr;
}

int
keyed_keys(Keyed *keyed, const Table *table, Key **keys)
{
    int count = 0;

    sort(keyed);
    *keys = palloc(list_length(keyed->items) * sizeof(Key));
    foreach_ptr (KeyedItem, item, keyed->items)
        if (item->source == table->source->id &&
            (count == 0 || key_order(&item->key, &(*keys)[count - 1]) != 0))
            (*keys)[count++] = item->key;
    return count;
}
