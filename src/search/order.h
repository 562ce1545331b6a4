/* The option `order_by`. */
#ifndef SYNC_INDEX_SEARCH_ORDER_H
#define SYNC_INDEX_SEARCH_ORDER_H

#include "search/attributes.h"

typedef struct OrderKey
{
    Attribute *attributes; /* by the scope's sources; NULL to order by the score */
    const ValueType *type; /* which they share */
    bool is_descending;
    bool nulls_first;
} OrderKey;

typedef ARRAY_OF(OrderKey) Order;

extern Order order_parse(const Searcher *searcher, const char *text, const bool *is_chosen);

typedef struct SortValue
{
    bool is_null;
    Key bytes;
    Datum datum; /* unless the bytes give the order */
} SortValue;

/* Of several values, a document sorts by the one that comes first. */
extern SortValue order_value(const OrderKey *key, View *view, int source, uint32 document);

/* Negative if `a` comes first. */
extern int order_compare(const OrderKey *key, const SortValue *a, const SortValue *b);

/*
 * Among one view's documents of one source, a higher priority comes first. It is cheap to get,
 * and 0 for all of them if the bytes do not give the order.
 */
extern uint32 order_priority(const OrderKey *key, View *view, int source, uint32 document);

#endif
