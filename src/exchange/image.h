/* Reads a table's rows as entries would show them. Call it within exchange_enter. */
#ifndef SYNC_INDEX_EXCHANGE_IMAGE_H
#define SYNC_INDEX_EXCHANGE_IMAGE_H

#include "exchange/entry.h"
#include "exchange/exchange.h"

typedef struct Image
{
    Table *table;
    Key key;
    bool is_selected; /* by where_clause */
    const TupleTableSlot *row;
} Image;

/* The image and the current memory context last for the call. */
typedef void (*ImageVisitor)(const Image *image, void *context);

/* Gives the GUID of a row that is referred to. */
typedef Guid (*RowNamer)(Table *table, Key key, void *context);

/* Visits the rows that have the keys, or with NULL all rows. */
extern void image_read(const Exchange *exchange, Table *table, const Key *keys, int count,
                       Snapshot snapshot, ImageVisitor visit, void *context);

/* Raises unless the owner may read all that travels. */
extern void image_check(const Exchange *exchange, const Table *table);

/* An entry with only its source, values and references. */
extern Entry *image_entry(const Image *image, RowNamer name_row, void *context);

#endif
