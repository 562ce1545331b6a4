/* Writes a new segment from its first byte to its last. */
#ifndef SYNC_INDEX_INDEX_OUTPUT_H
#define SYNC_INDEX_INDEX_OUTPUT_H

#include "storage/buffile.h"

#include "index/arrays.h"
#include "index/segment.h"

typedef struct Output
{
    Store *store;
    SegmentInfo info; /* info.bytes is the offset of the next byte */
    bool has_weights;
    int spool_memory;
    ARRAY_OF(Section) sections;
    uint8 chunk[CHUNK_BYTES];
} Output;

/* `memory` is the budget of the whole job, of which each spool takes a small part. */
extern Output *output_begin(Store *store, Size memory);

extern void output_write(Output *output, const void *data, Size length);
extern void output_write64(Output *output, uint64 value);

/* Names the bytes from `start` to here. */
extern void output_end_section(Output *output, uint64 name, uint64 start, uint64 count);

/* It is known once the documents are written. */
extern float output_reference_length(const Output *output);

extern SegmentInfo output_finish(Output *output);

/* Bytes that wait for their turn: in `buffer`, and in a temporary file once that is too large. */
typedef struct Spool
{
    StringInfoData buffer;
    int limit;
    BufFile *file;
    uint64 file_bytes;
} Spool;

extern void spool_init(Spool *spool, const Output *output);
extern void spool_spill(Spool *spool);

/* The buffer to append the next item to. */
static inline StringInfo
spool_buffer(Spool *spool)
{
    if (unlikely(spool->buffer.len >= spool->limit))
        spool_spill(spool);
    return &spool->buffer;
}

static inline uint64
spool_size(const Spool *spool)
{
    return spool->file_bytes + spool->buffer.len;
}

/* Reads back part of one item. Nothing may be appended afterwards. */
extern void spool_read(Spool *spool, uint64 offset, void *to, Size length);

extern void spool_clear(Spool *spool);

/* Moves the spool's bytes to the output. */
extern void spool_drain(Spool *spool, Output *output);

/* Moves them there as a whole section. */
extern void spool_drain_as_section(Spool *spool, Output *output, uint64 name, uint64 count);

#endif
