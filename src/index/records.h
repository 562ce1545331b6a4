/*
 * A numbered list of records, each a key and a payload. It holds a segment's documents, its terms
 * and each attribute's values. A record is found by its number or, in a sorted list, by its key.
 */
#ifndef SYNC_INDEX_INDEX_RECORDS_H
#define SYNC_INDEX_INDEX_RECORDS_H

#include "index/output.h"

typedef enum RecordOrder
{
    RECORDS_UNSORTED,
    RECORDS_SORTED
} RecordOrder;

typedef struct RecordWriter
{
    RecordOrder order;
    uint64 count;
    StringInfoData last_key;
    Spool records;
    Spool offsets;
    Spool abbreviations;
} RecordWriter;

extern void records_begin(RecordWriter *writer, const Output *output, RecordOrder order);
extern void records_add(RecordWriter *writer, Key key, Key payload);
extern void records_finish(RecordWriter *writer, Output *output, uint64 section_name);

/* Appends what `key` shares with `previous`, and the rest of it. */
extern void append_key_change(StringInfo buffer, Key previous, Key key);

/* Applies a stored change to `key`, and moves `offset` past it. */
extern void read_key_change(Segment *segment, uint64 *offset, StringInfo key);

typedef struct RecordCursor
{
    Segment *segment;
    uint64 start;
    uint64 count;
    Array offsets;
    Array abbreviations;

    /* The current record. Its number is `count` at the end. */
    int64 number;
    StringInfoData key;
    uint64 payload;
    uint64 payload_end;
} RecordCursor;

/* The cursor starts before the first record. */
extern void records_open(RecordCursor *cursor, Segment *segment, const Section *section,
                         RecordOrder order);

/* These return false at the end. */
extern bool records_next(RecordCursor *cursor);

/* The halves of records_seek. Between them, the waits for several lists can overlap. */
extern uint64 records_aim(RecordCursor *cursor, Key key);
extern bool records_seek_from(RecordCursor *cursor, uint64 aim, Key key);

/* Moves to the first record whose key is `key` or greater. */
static inline bool
records_seek(RecordCursor *cursor, Key key)
{
    return records_seek_from(cursor, records_aim(cursor, key), key);
}

extern void records_move_to(RecordCursor *cursor, uint64 number);

/* A hint for a move soon to come. The waits for several records then overlap. */
constexpr int RECORDS_AHEAD = 12;
extern void records_prefetch(const RecordCursor *cursor, uint64 number);

/* A hint for that hint, which has to read where the record is. */
extern void records_prefetch_offset(const RecordCursor *cursor, uint64 number);

static inline Key
records_key(const RecordCursor *cursor)
{
    return buffer_key(&cursor->key);
}

/* Neighbours in a list differ within a few bytes, which is too few to call memcmp for. */
static inline bool
records_key_is_below(const RecordCursor *cursor, Key key)
{
    uint32 shared = key_shared_length(records_key(cursor), key);

    return shared < key.length && (shared == (uint32) cursor->key.len ||
                                   (uint8) cursor->key.data[shared] < (uint8) key.bytes[shared]);
}

/* This avoids memcmp for the same reason. */
static inline bool
records_key_equals(const RecordCursor *cursor, Key key)
{
    return key.length == (uint32) cursor->key.len &&
           key_shared_length(records_key(cursor), key) == key.length;
}

static inline bool
records_at_end(const RecordCursor *cursor)
{
    return cursor->number >= (int64) cursor->count;
}

/* Valid until the next read from any segment. */
static inline Key
records_payload(const RecordCursor *cursor)
{
    uint32 length = cursor->payload_end - cursor->payload;

    return (Key) {(const char *) segment_bytes(cursor->segment, cursor->payload, length), length};
}

/* Walks several sorted lists as one. */
typedef struct RecordUnion
{
    RecordCursor *cursors;
    int cursor_count;
    int *holders; /* the cursors that are at the current key, in their order */
    int holder_count;
} RecordUnion;

/* The cursors must be before their first records. */
extern void record_union_begin(RecordUnion *walk, RecordCursor *cursors, int count);
extern bool record_union_next(RecordUnion *walk);

static inline Key
record_union_key(const RecordUnion *walk)
{
    return records_key(&walk->cursors[walk->holders[0]]);
}

#endif
