#include "postgres.h"

#include "index/layout.h"

/* In a span's first varint, below its field: which other varints follow. */
constexpr int SPAN_HAS_ROW = 1;
constexpr int SPAN_HAS_WEIGHT = 2;
constexpr int SPAN_FLAG_BITS = 2;

/* It needs no bytes at all. */
static const StoredSpan plain_span = {ALL_WORDS, UNIT_WEIGHT, 0, OWN_ROW};

static uint32
span_head(const StoredSpan *span)
{
    return span->field << SPAN_FLAG_BITS | (span->row != OWN_ROW ? SPAN_HAS_ROW : 0) |
           (span->weight != UNIT_WEIGHT ? SPAN_HAS_WEIGHT : 0);
}

void
layout_append(StringInfo buffer, const StoredSpan *spans, int span_count, const JoinedRow *rows,
              int row_count)
{
    if (row_count == 0 && span_count == 1 && span_head(spans) == span_head(&plain_span))
        return;
    append_varint(buffer, span_count);
    for (const StoredSpan *span = spans; span < spans + span_count; span++)
    {
        append_varint(buffer, span_head(span));
        if (span->row != OWN_ROW)
            append_varint(buffer, span->row);
        if (span->weight != UNIT_WEIGHT)
            append_varint(buffer, span->weight);
        if (span_count > 1)
            append_varint(buffer, span->words);
    }
    for (int i = 0; i < row_count; i++)
    {
        append_varint(buffer, rows[i].join);
        append_varint(buffer, rows[i].parent - OWN_ROW);
        append_varint(buffer, rows[i].key.length);
        append_bytes(buffer, rows[i].key.bytes, rows[i].key.length);
    }
}

void
layout_init(Layout *layout)
{
    memset(layout, 0, sizeof(Layout));
    initStringInfo(&layout->bytes);
    ARRAY_RESERVE(layout->spans, 1);
    ARRAY_RESERVE(layout->rows, 1);
}

typedef struct LayoutReader
{
    const Segment *segment;
    const uint8 *from;
    const uint8 *end;
} LayoutReader;

static uint32
read_number(LayoutReader *reader, uint64 limit)
{
    uint64 number = read_varint(&reader->from);

    if (reader->from > reader->end || number > limit)
        segment_damaged(reader->segment, "a document's layout is invalid");
    return (uint32) number;
}

static void
read_spans(LayoutReader *reader, Layout *layout)
{
    uint32 count = read_number(reader, PG_INT32_MAX);

    for (uint32 i = 0; i < count; i++)
    {
        uint32 head = read_number(reader, PG_INT32_MAX);
        StoredSpan *span = ARRAY_PUSH(layout->spans);

        *span = plain_span;
        span->field = head >> SPAN_FLAG_BITS;
        if (head & SPAN_HAS_ROW)
            span->row = read_number(reader, PG_INT32_MAX);
        if (head & SPAN_HAS_WEIGHT)
            span->weight = read_number(reader, MAX_FIELD_WEIGHT * UNIT_WEIGHT);
        if (count > 1)
            span->words = read_number(reader, PG_INT32_MAX);
    }
}

static void
read_rows(LayoutReader *reader, Layout *layout)
{
    /* A copy, since the caller reads from segments while it uses the keys. */
    resetStringInfo(&layout->bytes);
    append_bytes(&layout->bytes, reader->from, reader->end - reader->from + READ_SLACK);
    reader->from = (const uint8 *) layout->bytes.data;
    reader->end = reader->from + layout->bytes.len - READ_SLACK;
    while (reader->from != reader->end)
    {
        JoinedRow row;

        row.join = read_number(reader, PG_UINT16_MAX);
        row.parent = (int32) read_number(reader, layout->rows.count) + OWN_ROW;
        row.key.length = read_number(reader, MAX_KEY_BYTES);
        row.key.bytes = (const char *) reader->from;
        if (row.key.length > reader->end - reader->from)
            segment_damaged(reader->segment, "a joined row's key is invalid");
        reader->from += row.key.length;
        *ARRAY_PUSH(layout->rows) = row;
    }
}

void
layout_read(Layout *layout, const RecordCursor *documents, bool with_rows)
{
    layout->spans.count = 0;
    layout->rows.count = 0;
    if (documents->payload_end - documents->payload <= sizeof(uint64))
    {
        *ARRAY_PUSH(layout->spans) = plain_span;
        return;
    }

    Key details = records_payload(documents);
    LayoutReader reader = {documents->segment, (const uint8 *) details.bytes + sizeof(uint64),
                           (const uint8 *) details.bytes + details.length};

    read_spans(&reader, layout);
    if (with_rows)
        read_rows(&reader, layout);
}
