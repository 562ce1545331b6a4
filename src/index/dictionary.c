#include "postgres.h"

#include "index/dictionary.h"

void
dictionary_open(RecordCursor *cursor, Segment *segment)
{
    records_open(cursor, segment, &segment->sections[SECTION_TERMS], RECORDS_SORTED);
}

TermEntry
dictionary_entry(const RecordCursor *cursor)
{
    Segment *segment = cursor->segment;
    uint64 offset = cursor->payload;
    uint64 head = segment_read_varint(segment, &offset);
    uint64 documents = head >> ENTRY_FLAG_BITS;
    uint64 word_bytes = head & ENTRY_HAS_WORDS ? segment_read_varint(segment, &offset) : 0;
    TermEntry entry = {.documents = documents,
                       .has_variants = (head & ENTRY_HAS_VARIANTS) != 0,
                       .words = offset,
                       .words_end = offset + word_bytes};

    if (documents == 0 || documents > segment->info.documents || offset >= cursor->payload_end ||
        word_bytes >= cursor->payload_end - offset)
        segment_damaged(segment, "a term's entry is invalid");
    offset = entry.words_end;
    entry.postings = head & ENTRY_IS_INLINE ? offset : segment_read_varint(segment, &offset);
    return entry;
}

TermEntry
dictionary_find_from(RecordCursor *cursor, uint64 aim, Key key)
{
    if (records_seek_from(cursor, aim, key) && records_key_equals(cursor, key))
        return dictionary_entry(cursor);
    return (TermEntry){};
}

void
append_joined_row_key(StringInfo buffer, int32 source, uint16 join, Key key)
{
    uint8 prefix[1 + sizeof(source) + sizeof(join)] = {JOINED_ROW_MARK};

    store32(prefix + 1, source);
    store16(prefix + 1 + sizeof(source), join);
    append_bytes(buffer, prefix, sizeof(prefix));
    append_bytes(buffer, key.bytes, key.length);
}

void
append_irregular_word_key(StringInfo buffer, Key word, Key term)
{
    appendStringInfoChar(buffer, IRREGULAR_WORD_MARK);
    append_bytes(buffer, word.bytes, word.length);
    appendStringInfoChar(buffer, '\0');
    append_bytes(buffer, term.bytes, term.length);
}

void
split_irregular_word_key(const Segment *segment, Key key, Key *word, Key *term)
{
    const char *separator = key.length > 1 ? memchr(key.bytes + 1, '\0', key.length - 1) : nullptr;

    if (!separator)
        segment_damaged(segment, "a word has no term");
    *word = (Key){key.bytes + 1, separator - key.bytes - 1};
    *term = (Key){separator + 1, key.length - word->length - 2};
}

void
words_init(WordCursor *cursor, Segment *segment)
{
    cursor->segment = segment;
    initStringInfo(&cursor->word);
}

void
words_start(WordCursor *cursor, Key term, const TermEntry *entry)
{
    cursor->entry = *entry;
    cursor->term = term;
    cursor->offset = entry->words;
    cursor->variant = -1;
}

bool
words_next(WordCursor *cursor)
{
    const TermEntry *entry = &cursor->entry;

    /* A term with no list of words is its own only word. */
    bool is_listed = entry->words != entry->words_end;

    do
    {
        if (is_listed ? cursor->offset >= entry->words_end
                      : cursor->variant >= 0 || entry->documents == 0)
            return false;
        cursor->variant++;
        cursor->word.len = 0;
        append_bytes(&cursor->word, cursor->term.bytes, cursor->term.length);
        cursor->documents = entry->documents;
        if (is_listed)
            read_key_change(cursor->segment, &cursor->offset, &cursor->word);
        if (is_listed && entry->has_variants)
            cursor->documents = segment_read_varint(cursor->segment, &cursor->offset);
    } while (cursor->documents == 0);
    return true;
}

bool
words_find(WordCursor *cursor, Key word)
{
    while (words_next(cursor))
        if (key_equals(buffer_key(&cursor->word), word))
            return true;
    return false;
}
