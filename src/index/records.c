#include "postgres.h"

#include "miscadmin.h"

#include "index/records.h"

constexpr int RECORDS_PER_BLOCK = 16;
constexpr int USUAL_RECORD_BYTES = 12;

/* In either half of a change's first byte: a varint holds the rest of the length. */
constexpr int LONG_LENGTH = 15;

/* Above any document key, joined key or attribute value, with its prefix. */
constexpr int MAX_RECORD_KEY_BYTES = 1024 * 1024;

void
append_key_change(StringInfo buffer, Key previous, Key key)
{
    uint32 shared = key_shared_length(previous, key);
    uint32 rest = key.length - shared;

    appendStringInfoCharMacro(buffer, Min(shared, LONG_LENGTH) << 4 | Min(rest, LONG_LENGTH));
    if (shared >= LONG_LENGTH)
        append_varint(buffer, shared - LONG_LENGTH);
    if (rest >= LONG_LENGTH)
        append_varint(buffer, rest - LONG_LENGTH);
    append_bytes(buffer, key.bytes + shared, rest);
}

void
records_begin(RecordWriter *writer, const Output *output, RecordOrder order)
{
    writer->order = order;
    writer->count = 0;
    initStringInfo(&writer->last_key);
    spool_init(&writer->records, output);
    spool_init(&writer->offsets, output);
    spool_init(&writer->abbreviations, output);
}

void
records_add(RecordWriter *writer, Key key, Key payload)
{
    StringInfo buffer = spool_buffer(&writer->records);

    if (writer->count++ % RECORDS_PER_BLOCK == 0)
    {
        writer->last_key.len = 0;
        append64(spool_buffer(&writer->offsets), spool_size(&writer->records));
        if (writer->order == RECORDS_SORTED)
            append64(spool_buffer(&writer->abbreviations), key_abbreviation(key));
    }
    append_key_change(buffer, buffer_key(&writer->last_key), key);
    append_varint(buffer, payload.length);
    append_bytes(buffer, payload.bytes, payload.length);
    writer->last_key.len = 0;
    append_bytes(&writer->last_key, key.bytes, key.length);
}

void
records_finish(RecordWriter *writer, Output *output, uint64 section_name)
{
    uint64 start = output->info.bytes;

    spool_drain(&writer->records, output);
    spool_drain(&writer->offsets, output);
    spool_drain(&writer->abbreviations, output);
    output_end_section(output, section_name, start, writer->count);
}

static inline bool
is_short_change(uint64 shared, uint64 rest, uint64 previous_length)
{
    return shared < LONG_LENGTH && rest < LONG_LENGTH && shared <= previous_length;
}

/* A fixed length makes this one instruction. Any buffer has room for it. */
static inline void
copy_short_rest(char *to, const uint8 *from)
{
    memcpy(to, from, LONG_LENGTH + 1);
}

/* Returns a pointer to the bytes after the change, of which at least a varint can be read. */
static pg_attribute_always_inline const uint8 *
apply_key_change(Segment *segment, uint64 *offset, StringInfo key)
{
    const uint8 *start = segment_bytes(segment, *offset, 0);
    const uint8 *from = start + 1;
    uint64 shared = *start >> 4;
    uint64 rest = *start & LONG_LENGTH;

    if (likely(is_short_change(shared, rest, key->len)))
    {
        copy_short_rest(key->data + shared, from);
        key->len = shared + rest;
        *offset += 1 + rest;
        return from + rest;
    }
    if (shared == LONG_LENGTH)
        shared += read_varint(&from);
    if (rest == LONG_LENGTH)
        rest += read_varint(&from);
    if (shared > (uint64) key->len || rest > MAX_RECORD_KEY_BYTES - shared)
        segment_damaged(segment, "a key is invalid");
    *offset += from - start;
    from = segment_bytes(segment, *offset, rest);
    key->len = shared;
    append_bytes(key, from, rest);
    *offset += rest;
    return from + rest;
}

void
read_key_change(Segment *segment, uint64 *offset, StringInfo key)
{
    apply_key_change(segment, offset, key);
}

void
records_open(RecordCursor *cursor, Segment *segment, const Section *section, RecordOrder order)
{
    uint64 array_bytes =
        (section->count + RECORDS_PER_BLOCK - 1) / RECORDS_PER_BLOCK * sizeof(uint64);
    uint64 all_array_bytes = array_bytes * (order == RECORDS_SORTED ? 2 : 1);
    uint64 arrays = section->offset + section->length - all_array_bytes;

    if (all_array_bytes > section->length)
        segment_damaged(segment, "a section has the wrong length");
    cursor->segment = segment;
    cursor->start = section->offset;
    cursor->count = section->count;
    cursor->offsets = segment_array(segment, arrays, array_bytes);
    cursor->abbreviations = segment_array(segment, arrays + array_bytes, array_bytes);
    cursor->number = -1;
    cursor->payload_end = section->offset;
    initStringInfo(&cursor->key);
}

static pg_attribute_always_inline void
read_record(RecordCursor *cursor)
{
    uint64 offset = cursor->payload_end;
    const uint8 *start = apply_key_change(cursor->segment, &offset, &cursor->key);
    const uint8 *end = start;
    uint64 length = read_varint(&end);

    if (unlikely(length >= MaxAllocSize))
        segment_damaged(cursor->segment, "a record is too long");
    cursor->payload = offset + (end - start);
    cursor->payload_end = cursor->payload + length;
    cursor->number++;
}

/* Steps over at most `count` records, for as long as they are short and in one chunk. */
static inline void
pass_short_records(RecordCursor *cursor, int count)
{
    const uint8 *start = segment_bytes(cursor->segment, cursor->payload_end, 0);
    int64 room = segment_bytes_in_a_row(cursor->segment, cursor->payload_end);
    char *key = cursor->key.data;
    int length = cursor->key.len;
    int64 at = 0;
    int passed = 0;

    for (; passed < count && at <= room; passed++)
    {
        int shared = start[at] >> 4;
        int rest = start[at] & LONG_LENGTH;
        uint8 payload_length = start[at + 1 + rest];

        if (unlikely(!is_short_change(shared, rest, length) || payload_length >= 0x80))
            break;
        copy_short_rest(key + shared, start + at + 1);
        length = shared + rest;
        at += 2 + rest + payload_length;
    }
    cursor->key.len = length;
    cursor->payload_end += at;
    cursor->number += passed;
}

static inline uint64
block_offset(const RecordCursor *cursor, uint64 block)
{
    return cursor->start + load64(array_at(&cursor->offsets, block * sizeof(uint64)));
}

void
records_prefetch(const RecordCursor *cursor, uint64 number)
{
    if (number < cursor->count)
        segment_prefetch(cursor->segment, block_offset(cursor, number / RECORDS_PER_BLOCK),
                         RECORDS_PER_BLOCK * USUAL_RECORD_BYTES);
}

void
records_prefetch_offset(const RecordCursor *cursor, uint64 number)
{
    array_prefetch(&cursor->offsets, number / RECORDS_PER_BLOCK * sizeof(uint64));
}

static void
move_to_block(RecordCursor *cursor, uint64 block)
{
    cursor->payload_end = block_offset(cursor, block);
    cursor->number = block * RECORDS_PER_BLOCK - 1;
    cursor->key.len = 0;
    read_record(cursor);
}

bool
records_next(RecordCursor *cursor)
{
    if (cursor->number + 1 >= (int64) cursor->count)
    {
        cursor->number = cursor->count;
        return false;
    }
    read_record(cursor);
    return true;
}

void
records_move_to(RecordCursor *cursor, uint64 number)
{
    if (number >= cursor->count)
        segment_damaged(cursor->segment, "a record is missing");
    if (cursor->number > (int64) number ||
        cursor->number + 1 < (int64) (number - number % RECORDS_PER_BLOCK))
        move_to_block(cursor, number / RECORDS_PER_BLOCK);
    while (cursor->number < (int64) number)
    {
        pass_short_records(cursor, number - cursor->number - 1);
        read_record(cursor);
    }
}

static bool
block_starts_after(RecordCursor *cursor, uint64 block, Key key, uint64 abbreviation)
{
    uint64 first = load64(array_at(&cursor->abbreviations, block * sizeof(uint64)));

    if (likely(first != abbreviation))
        return first > abbreviation;
    move_to_block(cursor, block);
    return key_compare(records_key(cursor), key) > 0;
}

uint64
records_aim(RecordCursor *cursor, Key key)
{
    uint64 abbreviation = key_abbreviation(key);
    uint64 block = 0;

    for (uint64 size = cursor->offsets.length / sizeof(uint64); size > 1; size -= size / 2)
        block += block_starts_after(cursor, block + size / 2, key, abbreviation) ? 0 : size / 2;
    records_prefetch(cursor, Min((block + 1) * RECORDS_PER_BLOCK, cursor->count) - 1);
    return block;
}

bool
records_seek_from(RecordCursor *cursor, uint64 block, Key key)
{
    if (cursor->count == 0)
        return records_next(cursor);
    move_to_block(cursor, block);
    while (records_key_is_below(cursor, key))
        if (!records_next(cursor))
            return false;
    return true;
}

void
record_union_begin(RecordUnion *walk, RecordCursor *cursors, int count)
{
    *walk = (RecordUnion){cursors, count, palloc(count * sizeof(int)), count};
    for (int i = 0; i < count; i++)
        walk->holders[i] = i;
}

bool
record_union_next(RecordUnion *walk)
{
    CHECK_FOR_INTERRUPTS();
    for (int i = 0; i < walk->holder_count; i++)
        records_next(&walk->cursors[walk->holders[i]]);
    walk->holder_count = 0;
    for (int i = 0; i < walk->cursor_count; i++)
    {
        if (records_at_end(&walk->cursors[i]))
            continue;

        int order = walk->holder_count == 0
                        ? 0
                        : key_compare(records_key(&walk->cursors[i]), record_union_key(walk));

        if (order < 0)
            walk->holder_count = 0;
        if (order <= 0)
            walk->holders[walk->holder_count++] = i;
    }
    return walk->holder_count > 0;
}
