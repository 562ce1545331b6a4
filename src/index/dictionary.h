/*
 * A segment's sorted dictionary. It has three kinds of key, told apart by their first byte:
 *
 *   0x00, source, join, key   a joined row, with the documents that own it
 *   a term                    with its documents, and the words that it was made from
 *   0xFF, word, 0x00, term    a word that does not start with its term, so that it can be found
 */
#ifndef SYNC_INDEX_INDEX_DICTIONARY_H
#define SYNC_INDEX_INDEX_DICTIONARY_H

#include "index/records.h"

constexpr char JOINED_ROW_MARK = '\0';
constexpr char IRREGULAR_WORD_MARK = '\xFF';

/* In a payload's first varint, below the count of documents. */
constexpr int ENTRY_IS_INLINE = 1;
constexpr int ENTRY_HAS_WORDS = 2;
constexpr int ENTRY_HAS_VARIANTS = 4;
constexpr int ENTRY_FLAG_BITS = 3;

typedef struct TermEntry
{
    uint32 documents;  /* counting deleted ones; 0 if the segment lacks the term */
    bool has_variants; /* it has several words, and each position says which */
    uint64 postings;
    uint64 words;
    uint64 words_end;
} TermEntry;

static inline bool
dictionary_key_is_term(Key key)
{
    return key.length > 0 && key.bytes[0] != JOINED_ROW_MARK && key.bytes[0] != IRREGULAR_WORD_MARK;
}

extern void dictionary_open(RecordCursor *cursor, Segment *segment);

/* Of the term or joined row that the cursor is at. */
extern TermEntry dictionary_entry(const RecordCursor *cursor);

/* The same entry's count alone, and not checked. */
static inline uint64
dictionary_documents(const RecordCursor *cursor)
{
    uint64 offset = cursor->payload;

    return segment_read_varint(cursor->segment, &offset) >> ENTRY_FLAG_BITS;
}

/* `aim` is what records_aim gave for the key. */
extern TermEntry dictionary_find_from(RecordCursor *cursor, uint64 aim, Key key);

static inline TermEntry
dictionary_find(RecordCursor *cursor, Key key)
{
    return dictionary_find_from(cursor, records_aim(cursor, key), key);
}

extern void append_joined_row_key(StringInfo buffer, int32 source, uint16 join, Key key);
extern void append_irregular_word_key(StringInfo buffer, Key word, Key term);

/* Both point into `key`. */
extern void split_irregular_word_key(const Segment *segment, Key key, Key *word, Key *term);

/* Walks a term's words, as they were written. */
typedef struct WordCursor
{
    Segment *segment;
    TermEntry entry;
    Key term;
    uint64 offset;

    int32 variant;
    StringInfoData word;
    uint32 documents; /* counting deleted ones */
} WordCursor;

extern void words_init(WordCursor *cursor, Segment *segment);
extern void words_start(WordCursor *cursor, Key term, const TermEntry *entry);
extern bool words_next(WordCursor *cursor);

/* Moves to one word of the term. Returns false if the term lacks it. */
extern bool words_find(WordCursor *cursor, Key word);

#endif
