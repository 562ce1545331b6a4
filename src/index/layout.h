/* Where a stored document's positions come from: its spans, and its joined rows. */
#ifndef SYNC_INDEX_INDEX_LAYOUT_H
#define SYNC_INDEX_INDEX_LAYOUT_H

#include "index/records.h"

/* Weights, and the frequencies made from them, are counted in hundredths. */
constexpr int UNIT_WEIGHT = 100;

/* A document's only span does not store how many words it has. */
constexpr int ALL_WORDS = PG_INT32_MAX;

/* A span starts one unused position after the end of the span before it. */
typedef struct StoredSpan
{
    uint32 words;
    uint32 weight;
    uint16 field;
    int32 row;
} StoredSpan;

typedef struct Layout
{
    ARRAY_OF(StoredSpan) spans; /* those that have words */
    ARRAY_OF(JoinedRow) rows;
    StringInfoData bytes; /* that the rows' keys point into */
} Layout;

extern void layout_append(StringInfo buffer, const StoredSpan *spans, int span_count,
                          const JoinedRow *rows, int row_count);

extern void layout_init(Layout *layout);

/* Of the document that the cursor is at. The joined rows are read only if asked for. */
extern void layout_read(Layout *layout, const RecordCursor *documents, bool with_rows);

/* A document's length, from the sum of its words' weights. */
static inline ShortFloat
length_of_weight(uint64 weight)
{
    return short_float_encode((float) ((double) weight / UNIT_WEIGHT));
}

#endif
