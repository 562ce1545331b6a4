/* The part of a batch that holds attributes' values. */
#include "postgres.h"

#include "miscadmin.h"

#include "index/batch.h"
#include "index/columns.h"

typedef struct BatchEntry
{
    uint32 document;
    int32 row;
    uint32 ordinal;
} BatchEntry;

struct BatchColumn
{
    uint64 name;
    ColumnShape shape;
    ARRAY_OF(BatchEntry) entries;
    SortedKeys values; /* with the numbers of their entries */
};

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

    *column = (BatchColumn){.name = name};
    return column;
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
        *ARRAY_PUSH(column->values) = sorted_key(batch_keep(batch, value->bytes), count);
        *ARRAY_PUSH(column->entries) = (BatchEntry){batch->documents.count, value->row, 0};
    }
}

static void
write_column(BatchColumn *column, Output *output)
{
    const SortedKey *values = column->values.items;
    BatchEntry *entries = column->entries.items;
    ColumnWriter writer;
    uint32 ordinal = 0;

    sort_keys(column->values.items, column->values.count);
    column_writer_begin(&writer, output, column->name, column->shape);
    for (Size i = 0; i < column->values.count; i++)
    {
        CHECK_FOR_INTERRUPTS();
        if (i == 0 || !key_equals(key_of_sorted(&values[i]), key_of_sorted(&values[i - 1])))
            ordinal = column_writer_add_value(&writer, key_of_sorted(&values[i]));
        entries[values[i].number].ordinal = ordinal;
    }
    for (Size i = 0; i < column->entries.count; i++)
        column_writer_add_entry(&writer, entries[i].document, entries[i].ordinal, entries[i].row);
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
