/* Writes lists of postings, one after another: their positions, blocks, bounds and champions. */
#ifndef SYNC_INDEX_INDEX_LIST_WRITER_H
#define SYNC_INDEX_INDEX_LIST_WRITER_H

#include "index/output.h"

typedef struct Occurrence
{
    uint32 document;
    uint32 position;
    uint32 variant;    /* which of the term's words it is */
    uint32 weight;     /* adds to the document's frequency */
    ShortFloat length; /* the document's */
} Occurrence;

typedef struct ListWriter ListWriter;

extern ListWriter *list_writer_create(Output *output);

/* With variants, each position says which of the term's words stood there. */
extern void list_writer_start(ListWriter *writer, bool has_variants);

/* In order of document and position. */
extern void list_writer_add(ListWriter *writer, const Occurrence *occurrences, int count);

extern uint32 list_writer_documents(const ListWriter *writer);

/* For a list that is not empty. Returns whether it is to be inline, in its dictionary entry. */
extern bool list_writer_end(ListWriter *writer);

/* One of these two follows. The second returns the offset that the entry gives. */
extern void list_writer_append_inline(ListWriter *writer, StringInfo entry);
extern uint64 list_writer_write_rest(ListWriter *writer);

#endif
