/* The part of a batch that holds attributes' values. */
#include "postgres.h"

#include "miscadmin.h"

#include "index/batch.h"
#include "index/columns.h"
#include "index/keys.h"

typedef struct BatchEntry
{
    uint32 document;
    int32 row;
    uint32 value; /* in order of first sight */
} BatchEntry;

typedef struct KnownValue
{
    uint32 value;
    uint32 hash;
    char status;
} KnownValue;

struct BatchColumn
{
    uint64 name;
    ColumnShape shape;
    ARRAY_OF(BatchEntry) entries;
    SortedKeys values; /* each one once */
    struct KnownValues_hash *known;
};

/* The value being looked up is kept just past the column's last. */
static inline const SortedKey *
value_at(void *column, uint32 value)
{
    return &((BatchColumn *) column)->values.items[value];
}

#define SH_PREFIX KnownValues
#define SH_ELEMENT_TYPE KnownValue
#define SH_KEY_TYPE uint32
#define SH_KEY value
#define SH_HASH_KEY(table, key) key_hash(0, key_of_sorted(value_at((table)->private_data, key)))
#define SH_EQUAL(table, a, b)                                                                      \
    (compare_sorted_bytes(value_at((table)->private_data, a),                                      \
                          value_at((table)->private_data, b)) == 0)
#define SH_STORE_HASH
#define SH_GET_HASH(table, known) (known)->hash
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

static BatchColumn *
find_column(Batch *batch, uint64 name)
{
    /* Documents give their attributes in the same order, so the next column is the likeliest. */
    for (Size tries = 0; tries < batch->columns.count; tries++)
    {
        if (batch->columns.items[batch->last_column].name == name)
            return &batch->columns.items[batch->last_column];
        batch->last_column = (batch->last_column + 1) % batch->columns.count;
    }

    BatchColumn *column = ARRAY_PUSH(batch->columns);

    *column = (BatchColumn){.name = name, .known = KnownValues_create(batch->context, 8, nullptr)};
    return column;
}

static uint32
number_value(Batch *batch, BatchColumn *column, Key bytes)
{
    uint32 next = column->values.count;
    bool is_known;

    ARRAY_RESERVE(column->values, next + 1);
    column->values.items[next] = sorted_key(bytes, next);
    column->known->private_data = column; /* which moves as the batch gains others */

    uint32 number = KnownValues_insert(column->known, next, &is_known)->value;

    if (!is_known)
        column->values.items[column->values.count++].bytes = batch_keep(batch, bytes).bytes;
    return number;
}

void
batch_add_values(Batch *batch, const Document *document)
{
    for (int i = 0; i < document->value_count; i++)
    {
        const AttributeValue *value = &document->values[i];
        BatchColumn *column = find_column(batch, column_name(document->source, value->attribute));
        Size count = column->entries.count;

        column->shape.has_rows |= value->row != OWN_ROW;
        column->shape.has_lists |=
            column->shape.has_rows ||
            (count > 0 && column->entries.items[count - 1].document == batch->documents.count);
        *ARRAY_PUSH(column->entries) = (BatchEntry){batch->documents.count, value->row,
                                                    number_value(batch, column, value->bytes)};
    }
}

static void
write_column(BatchColumn *column, Output *output)
{
    const SortedKey *values = column->values.items;
    const BatchEntry *entries = column->entries.items;
    ColumnWriter writer;

    KnownValues_destroy(column->known);

    uint32 *ordinals = allocate_array(column->values.count, sizeof(uint32));

    sort_keys(column->values.items, column->values.count);
    column_writer_begin(&writer, output, column->name, column->shape);
    for (Size i = 0; i < column->values.count; i++)
    {
        CHECK_FOR_INTERRUPTS();
        ordinals[values[i].number] = column_writer_add_value(&writer, key_of_sorted(&values[i]));
    }
    for (Size i = 0; i < column->entries.count; i++)
        column_writer_add_entry(&writer, entries[i].document, ordinals[entries[i].value],
                                entries[i].row);
    column_writer_finish(&writer);
}

void
batch_write_columns(Batch *batch, Output *output)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index column", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);

    for (Size i = 0; i < batch->columns.count; i++, MemoryContextReset(context))
        write_column(&batch->columns.items[i], output);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(context);
}
