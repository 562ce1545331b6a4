/* What a segment holds for each document: its source, key, signature and length. */
#ifndef SYNC_INDEX_INDEX_DOCUMENTS_H
#define SYNC_INDEX_INDEX_DOCUMENTS_H

#include "index/records.h"

typedef struct DocumentWriter
{
    Output *output;
    RecordWriter records;
    Spool lengths;
    Spool sources;
    int32 source; /* of the last document */
} DocumentWriter;

extern void documents_begin(DocumentWriter *writer, Output *output);

/* `details` is the signature, followed by the layout. */
extern void documents_add(DocumentWriter *writer, int32 source, Key key, Key details,
                          ShortFloat length);
extern void documents_finish(DocumentWriter *writer);

extern void documents_open(RecordCursor *cursor, Segment *segment);

/* Of the document that the cursor is at. */
extern uint64 documents_signature(const RecordCursor *cursor);

/* Consecutive documents of one source. */
typedef struct SourceRun
{
    int32 source;
    uint32 from;
    uint32 to;
} SourceRun;

extern SourceRun segment_source_run(Segment *segment, uint32 document);

/* Looks the source up only if the document is outside `run`, which may start zeroed. */
static inline int32
segment_source(Segment *segment, SourceRun *run, uint32 document)
{
    if (unlikely(document < run->from || document >= run->to))
        *run = segment_source_run(segment, document);
    return run->source;
}

#endif
