/*
 * One attribute of one source, in a segment: its distinct values in order of their bytes, and for
 * each document the numbers (*ordinals*) of those that it has.
 */
#ifndef SYNC_INDEX_INDEX_COLUMNS_H
#define SYNC_INDEX_INDEX_COLUMNS_H

#include "index/records.h"

/* The name of a column's first section. Its other sections have the next names. */
static inline uint64
column_name(int32 source, uint16 attribute)
{
    return SECTION_NAME(SECTION_COLUMN) | (uint64) (uint32) source << 24 | (uint64) attribute << 8;
}

/* The name of the segment's first column after `name`, or 0. */
extern uint64 column_next_name(Segment *segment, uint64 name);

typedef struct ColumnShape
{
    bool has_lists; /* a document can have several values, or one from a joined row */
    bool has_rows;  /* the latter */
} ColumnShape;

typedef struct ColumnWriter
{
    Output *output;
    uint64 name;
    ColumnShape shape;
    RecordWriter values;
    int width;
    uint32 first;
    uint32 next; /* the first document with no slot yet */
    uint64 entry_count;
    Spool slots;
    Spool ordinals;
    Spool rows;
} ColumnWriter;

extern void column_writer_begin(ColumnWriter *writer, Output *output, uint64 name,
                                ColumnShape shape);

/* First come all the values, in order. Returns the ordinal. */
extern uint32 column_writer_add_value(ColumnWriter *writer, Key value);

/* Then the entries, in order of document. */
extern void column_writer_add_entry(ColumnWriter *writer, uint32 document, uint32 ordinal,
                                    int32 row);

/* A column with no entries is left out. */
extern void column_writer_finish(ColumnWriter *writer);

typedef struct Column
{
    ColumnShape shape;
    RecordCursor values;
    int width;    /* of an ordinal */
    uint32 first; /* document */
    uint32 slot_count;
    uint64 entry_count;
    Array slots;
    Array ordinals;
    Array rows;
} Column;

/* A column that the segment lacks has no values. */
extern void column_open(Column *column, Segment *segment, uint64 name);

static inline uint32
array_number(const Array *array, uint64 index, int width)
{
    const uint8 *item = array_at(array, index * width);

    return width == 1 ? *item : width == 2 ? load16(item) : load32(item);
}

/* In a column without lists: the document's ordinal plus 1, or 0. It is not checked. */
static inline uint32
column_slot(const Column *column, uint32 document)
{
    uint32 index = document - column->first;

    return index < column->slot_count ? array_number(&column->slots, index, column->width) : 0;
}

/* Walks one document's values. */
typedef struct ColumnEntry
{
    uint32 next;
    uint32 end;
    uint32 ordinal;
    int32 row;
} ColumnEntry;

static inline ColumnEntry
column_entries(const Column *column, uint32 document)
{
    uint32 index = document - column->first;

    if (!column->shape.has_lists)
    {
        uint32 slot = column_slot(column, document);

        return (ColumnEntry) {0, slot > 0, slot - 1, OWN_ROW};
    }
    if (index >= column->slot_count)
        return (ColumnEntry) {};
    return (ColumnEntry) {index == 0 ? 0 : array_number(&column->slots, index - 1, sizeof(uint32)),
                          array_number(&column->slots, index, sizeof(uint32)), 0, OWN_ROW};
}

static inline bool
column_next_entry(const Column *column, ColumnEntry *entry)
{
    if (entry->next >= entry->end)
        return false;
    if (column->shape.has_lists)
    {
        if (unlikely(entry->next >= column->entry_count))
            segment_damaged(column->values.segment, "an attribute's list is out of bounds");
        entry->ordinal = array_number(&column->ordinals, entry->next, column->width);
        if (column->shape.has_rows)
            entry->row = (int32) array_number(&column->rows, entry->next, sizeof(uint32));
    }
    if (unlikely(entry->ordinal >= column->values.count))
        segment_damaged(column->values.segment, "an attribute's value is missing");
    entry->next++;
    return true;
}

/* Valid until the next read of a value. */
static inline Key
column_value(Column *column, uint32 ordinal)
{
    records_move_to(&column->values, ordinal);
    return records_key(&column->values);
}

#endif
