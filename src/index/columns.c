#include "postgres.h"

#include "index/columns.h"

enum
{
    PART_VALUES,
    PART_SLOTS, /* the first document, then a slot for each: an ordinal plus 1, or a list's end */
    PART_ORDINALS,
    PART_ROWS,
    PART_MASK = 0xFF
};

static int
ordinal_width(uint64 value_count)
{
    return value_count <= PG_UINT8_MAX ? 1 : value_count <= PG_UINT16_MAX ? 2 : 4;
}

static int
slot_width(ColumnShape shape, int width)
{
    return shape.has_lists ? sizeof(uint32) : width;
}

static void
spool_number(Spool *spool, uint32 number, int width)
{
    uint8 bytes[sizeof(number)];

    store32(bytes, number);
    append_bytes(spool_buffer(spool), bytes, width);
}

void
column_writer_begin(ColumnWriter *writer, Output *output, uint64 name, ColumnShape shape)
{
    *writer = (ColumnWriter){.output = output, .name = name, .shape = shape};
    records_begin(&writer->values, output, RECORDS_SORTED);
    spool_init(&writer->slots, output);
    spool_init(&writer->ordinals, output);
    spool_init(&writer->rows, output);
}

uint32
column_writer_add_value(ColumnWriter *writer, Key value)
{
    records_add(&writer->values, value, (Key){"", 0});
    return writer->values.count - 1;
}

/* Gives a slot to each document before `end`. A list's slot waits until the list is complete. */
static void
fill_slots_until(ColumnWriter *writer, uint32 end)
{
    for (; writer->next < end; writer->next++)
        spool_number(&writer->slots, writer->shape.has_lists ? writer->entry_count : 0,
                     slot_width(writer->shape, writer->width));
}

void
column_writer_add_entry(ColumnWriter *writer, uint32 document, uint32 ordinal, int32 row)
{
    if (writer->entry_count == 0)
    {
        writer->width = ordinal_width(writer->values.count);
        writer->first = writer->next = document;
        spool_number(&writer->slots, document, sizeof(uint32));
    }
    if (writer->entry_count == PG_UINT32_MAX)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("an attribute cannot have more than %u values", PG_UINT32_MAX));
    fill_slots_until(writer, document);
    writer->entry_count++;
    if (writer->shape.has_lists)
        spool_number(&writer->ordinals, ordinal, writer->width);
    else
    {
        spool_number(&writer->slots, ordinal + 1, writer->width);
        writer->next++;
    }
    if (writer->shape.has_rows)
        spool_number(&writer->rows, row, sizeof(uint32));
}

void
column_writer_finish(ColumnWriter *writer)
{
    Output *output = writer->output;

    if (writer->entry_count == 0)
        return;
    if (writer->shape.has_lists)
        fill_slots_until(writer, writer->next + 1);
    records_finish(&writer->values, output, writer->name + PART_VALUES);
    spool_drain_as_section(&writer->slots, output, writer->name + PART_SLOTS,
                           writer->next - writer->first);
    if (writer->shape.has_lists)
        spool_drain_as_section(&writer->ordinals, output, writer->name + PART_ORDINALS,
                               writer->entry_count);
    if (writer->shape.has_rows)
        spool_drain_as_section(&writer->rows, output, writer->name + PART_ROWS,
                               writer->entry_count);
}

uint64
column_next_name(Segment *segment, uint64 name)
{
    uint32 number =
        segment_find_section(segment, Max((name | PART_MASK) + 1, SECTION_NAME(SECTION_COLUMN)));
    uint64 found = number < segment->section_count ? segment_section(segment, number).name : 0;

    return found < SECTION_NAME(SECTION_COLUMN + 1) ? found & ~(uint64) PART_MASK : 0;
}

/* Its count is 0 if the section with this number has another name. */
static Section
find_part(Segment *segment, uint32 number, uint64 name)
{
    Section section = {};

    if (number < segment->section_count)
        section = segment_section(segment, number);
    return section.name == name ? section : (Section){};
}

void
column_open(Column *column, Segment *segment, uint64 name)
{
    uint32 number = segment_find_section(segment, name);
    Section values = find_part(segment, number, name);
    Section slots = find_part(segment, number + PART_SLOTS, name + PART_SLOTS);
    Section ordinals = find_part(segment, number + PART_ORDINALS, name + PART_ORDINALS);
    Section rows = find_part(segment, number + PART_ROWS, name + PART_ROWS);

    *column = (Column){.shape = {ordinals.count > 0, rows.count > 0},
                       .width = ordinal_width(values.count),
                       .entry_count = ordinals.count};
    records_open(&column->values, segment, &values, RECORDS_SORTED);
    if (values.count == 0)
        return;
    column->first = load32(segment_bytes(segment, slots.offset, sizeof(uint32)));
    column->slot_count = slots.count;
    if (values.count >= PG_UINT32_MAX || column->first + slots.count > segment->info.documents ||
        slots.length != sizeof(uint32) + slots.count * slot_width(column->shape, column->width) ||
        ordinals.length != ordinals.count * column->width ||
        (rows.count > 0 && rows.length != ordinals.count * sizeof(uint32)))
        segment_damaged(segment, "an attribute's section has the wrong length");
    column->slots =
        segment_array(segment, slots.offset + sizeof(uint32), slots.length - sizeof(uint32));
    column->ordinals = segment_array(segment, ordinals.offset, ordinals.length);
    column->rows = segment_array(segment, rows.offset, rows.length);
}
