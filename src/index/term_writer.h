/* Writes a segment's dictionary and postings, one key after another in ascending order. */
#ifndef SYNC_INDEX_INDEX_TERM_WRITER_H
#define SYNC_INDEX_INDEX_TERM_WRITER_H

#include "index/list_writer.h"

typedef struct TermWriter TermWriter;

/* The output must have its documents already. */
extern TermWriter *term_writer_begin(Output *output);

/* The key and the words must last until the term ends. A joined row has no words. */
extern void term_writer_start(TermWriter *writer, Key key, const Key *words, uint32 word_count);

/* Takes occurrences in order of document and position. */
extern void term_writer_add(TermWriter *writer, const Occurrence *occurrences, int count);

/* A term with no occurrences is left out. */
extern void term_writer_end(TermWriter *writer);

extern void term_writer_add_irregular_word(TermWriter *writer, Key key);

extern void term_writer_finish(TermWriter *writer);

#endif
