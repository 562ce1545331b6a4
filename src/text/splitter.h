/* Finds the words of a UTF-8 text. The rules are in README.md. */
#ifndef SYNC_INDEX_TEXT_SPLITTER_H
#define SYNC_INDEX_TEXT_SPLITTER_H

#include "text/encoding.h"

/* The most words in one batch, and the most bytes given to ICU's dictionaries at once. */
constexpr int MAX_BATCH_WORDS = 768;
constexpr int MAX_BREAK_BYTES = 1500;

typedef enum WordKind
{
    WORD_PLAIN,
    WORD_CHARACTER, /* one Chinese, Japanese or Korean character */
    WORD_PAIR       /* that character and the next, at the same position and in the same batch */
} WordKind;

typedef struct Word
{
    uint32 start;
    uint32 length : 30;
    uint32 kind : 2;
} Word;

typedef struct Splitter
{
    Slice text;
    uint32 at; /* never inside a word */
    int count;
    Word words[MAX_BATCH_WORDS];
} Splitter;

static inline void
splitter_start(Splitter *splitter, Slice text)
{
    splitter->text = text;
    splitter->at = 0;
}

/* Fills `words` with the next batch and returns its size; 0 at the end. */
extern int splitter_next(Splitter *splitter);

/*
 * Where words end in a run of text without spaces, by ICU's dictionaries. Only the first
 * MAX_BREAK_BYTES of a longer run are read: go on from the last end. Returns 1 or more.
 */
extern int find_word_ends(Slice run, uint32 ends[MAX_BREAK_BYTES]);

static inline uint32
word_end(Word word)
{
    return word.start + word.length;
}

static inline Slice
word_spelling(Slice text, Word word)
{
    return (Slice) {text.bytes + word.start, word.length};
}

#endif
