/* Documents that are analyzed and wait in memory to become a segment. */
#ifndef SYNC_INDEX_INDEX_BATCH_H
#define SYNC_INDEX_INDEX_BATCH_H

#include "index/layout.h"
#include "text/analyzer.h"

/* A token is its form's number plus 1, or NO_FORM for a position that has none. */
constexpr int NO_FORM = 0;
constexpr uint32 AT_SAME_POSITION = 0x80000000;

/* What the postings need to know of a span. */
typedef struct SpanFacts
{
    uint64 document : 31;
    uint64 weight : 17;
    uint64 length : 16;
    uint32 first_word;     /* in the batch */
    uint32 first_position; /* in its document */
} SpanFacts;

typedef struct BatchDocument
{
    const char *bytes; /* its key, then its details */
    uint32 details_length;
    uint16 key_length;
    ShortFloat length;
    int32 source;
    uint32 hash;
} BatchDocument;

/* A key to sort, and a number that goes with it. */
typedef struct SortedKey
{
    uint64 abbreviation;
    const char *bytes;
    uint32 length;
    uint32 number;
} SortedKey;

typedef ARRAY_OF(SortedKey) SortedKeys;

typedef struct BatchColumn BatchColumn;

typedef struct Batch
{
    MemoryContext context;
    Analyzer *analyzer;
    bool has_weights;
    ARRAY_OF(uint32) tokens;
    uint32 word_count; /* the tokens without AT_SAME_POSITION */
    ARRAY_OF(SpanFacts) span_facts;
    ARRAY_OF(BatchDocument) documents;
    SortedKeys joined_rows; /* dictionary keys, with their documents */
    ARRAY_OF(BatchColumn) columns;
    Size last_column;

    /* Finds documents by key. It is filled only as far as someone has asked. */
    struct BatchKeys_hash *keys;

    /* Where batch_keep puts bytes next. */
    char *free_bytes;
    Size free_byte_count;

    /* For the document being added. */
    ARRAY_OF(StoredSpan) spans;
    StringInfoData scratch;
} Batch;

/* It has a memory context of its own, under the current one. */
extern Batch *batch_create(Analyzer *analyzer);
extern void batch_destroy(Batch *batch);

extern void batch_add(Batch *batch, const Document *document);
extern bool batch_contains(Batch *batch, int32 source, Key key);

/* The memory that writing the batch takes, counting what it and the analyzer hold. */
extern Size batch_memory(const Batch *batch);

extern SegmentInfo batch_write(Batch *batch, Store *store, Size memory);

/* The rest is for the files that each handle one part of a batch. */

extern void batch_add_values(Batch *batch, const Document *document);
extern void batch_write_columns(Batch *batch, Output *output);

/* Copies bytes to where they last as long as the batch. */
extern Key batch_keep(Batch *batch, Key bytes);

static inline SortedKey
sorted_key(Key key, uint32 number)
{
    return (SortedKey) {key_abbreviation(key), key.bytes, key.length, number};
}

static inline Key
key_of_sorted(const SortedKey *sorted)
{
    return (Key) {sorted->bytes, sorted->length};
}

/* A key that fits in its abbreviation is not read again. */
static inline int
compare_sorted_bytes(const SortedKey *a, const SortedKey *b)
{
    if (a->abbreviation != b->abbreviation)
        return a->abbreviation < b->abbreviation ? -1 : 1;
    if (Min(a->length, b->length) <= sizeof(a->abbreviation))
        return COMPARE_NUMBERS(a->length, b->length);
    return key_compare(key_of_sorted(a), key_of_sorted(b));
}

/* By key, then by number. */
extern void sort_keys(SortedKey *keys, Size count);

#endif
