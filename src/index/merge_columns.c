/* The part of a merge that joins attributes' columns. */
#include "postgres.h"

#include "miscadmin.h"

#include "index/columns.h"
#include "index/merge.h"

typedef struct ColumnInput
{
    MergeInput *input;
    Column column;
    uint64 *used; /* the ordinals that a live document has */
    Spool new_ordinals;
} ColumnInput;

typedef void (*EntryVisitor)(ColumnInput *input, uint32 new_document, const ColumnEntry *entry,
                             ColumnWriter *writer);

static void
visit_live_entries(ColumnInput *input, EntryVisitor visit, ColumnWriter *writer)
{
    const Column *column = &input->column;

    for (uint32 document = column->first; document < column->first + column->slot_count; document++)
    {
        uint32 new_document = merge_renumber(input->input, document);
        ColumnEntry entry = column_entries(column, document);

        CHECK_FOR_INTERRUPTS();
        while (new_document != NO_DOCUMENT && column_next_entry(column, &entry))
            visit(input, new_document, &entry, writer);
    }
}

static void
mark_used(ColumnInput *input, uint32 new_document, const ColumnEntry *entry, ColumnWriter *writer)
{
    bitmap_set(input->used, entry->ordinal);
}

static void
copy_entry(ColumnInput *input, uint32 new_document, const ColumnEntry *entry, ColumnWriter *writer)
{
    uint32 ordinal;

    spool_read(&input->new_ordinals, (uint64) entry->ordinal * sizeof(ordinal), &ordinal,
               sizeof(ordinal));
    column_writer_add_entry(writer, new_document, ordinal, entry->row);
}

static void
merge_values(ColumnInput *inputs, int count, ColumnWriter *writer)
{
    RecordCursor *cursors = palloc(count * sizeof(RecordCursor));
    RecordUnion walk;

    for (int i = 0; i < count; i++)
        cursors[i] = inputs[i].column.values;
    for (record_union_begin(&walk, cursors, count); record_union_next(&walk);)
    {
        bool is_used = false;

        for (int i = 0; i < walk.holder_count; i++)
            is_used |= bitmap_test(inputs[walk.holders[i]].used, cursors[walk.holders[i]].number);

        uint32 ordinal = is_used ? column_writer_add_value(writer, record_union_key(&walk)) : 0;

        for (int i = 0; i < walk.holder_count; i++)
            append_bytes(spool_buffer(&inputs[walk.holders[i]].new_ordinals), &ordinal,
                         sizeof(ordinal));
    }
}

static void
merge_column(MergeInput *segments, int count, uint64 name, Output *output)
{
    ColumnInput *inputs = palloc(count * sizeof(ColumnInput));
    ColumnShape shape = {false, false};
    ColumnWriter writer;

    for (int i = 0; i < count; i++)
    {
        ColumnInput *input = &inputs[i];

        input->input = &segments[i];
        column_open(&input->column, &segments[i].segment, name);
        input->used = bitmap_create(input->column.values.count);
        spool_init(&input->new_ordinals, output);
        visit_live_entries(input, mark_used, nullptr);
        shape.has_lists |= input->column.shape.has_lists;
        shape.has_rows |= input->column.shape.has_rows;
    }
    column_writer_begin(&writer, output, name, shape);
    merge_values(inputs, count, &writer);
    for (int i = 0; i < count; i++)
    {
        visit_live_entries(&inputs[i], copy_entry, &writer);
        spool_clear(&inputs[i].new_ordinals);
    }
    column_writer_finish(&writer);
}

/* The least name after `name` that any input has, or 0. */
static uint64
next_name(MergeInput *inputs, int count, uint64 name)
{
    uint64 least = 0;

    for (int i = 0; i < count; i++)
    {
        uint64 next = column_next_name(&inputs[i].segment, name);

        if (next != 0 && (least == 0 || next < least))
            least = next;
    }
    return least;
}

void
merge_columns(MergeInput *inputs, int count, Output *output)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index column", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);

    for (uint64 name = 0; (name = next_name(inputs, count, name)) != 0; MemoryContextReset(context))
        merge_column(inputs, count, name, output);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(context);
}
