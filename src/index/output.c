#include "postgres.h"

#include "index/deletes.h"
#include "index/output.h"

/* A spool's buffer doubles as it grows, and several are in use at once. */
constexpr int SPOOLS_PER_BUDGET = 48;
constexpr int MAX_SPOOL_MEMORY = 64 * 1024 * 1024;

Output *
output_begin(Store *store, Size memory)
{
    Output *output = palloc(sizeof(Output));

    memset(output, 0, offsetof(Output, chunk));
    output->store = store;
    ARRAY_RESERVE(output->sections, REQUIRED_SECTIONS);
    output->info.id = store_random_id();
    output->spool_memory = Min(memory / SPOOLS_PER_BUDGET, MAX_SPOOL_MEMORY);
    return output;
}

/* Stores the chunk that holds the last byte written. */
static void
store_last_chunk(Output *output)
{
    uint64 last = output->info.bytes - 1;

    store_insert(output->store, output->info.id, (int32) (last / CHUNK_BYTES), output->chunk,
                 last % CHUNK_BYTES + 1);
}

void
output_write(Output *output, const void *data, Size length)
{
    for (const char *from = data; length > 0;)
    {
        Size within = output->info.bytes % CHUNK_BYTES;
        Size piece = Min(length, CHUNK_BYTES - within);

        memcpy(output->chunk + within, from, piece);
        output->info.bytes += piece;
        from += piece;
        length -= piece;
        if (within + piece == CHUNK_BYTES)
            store_last_chunk(output);
    }
}

void
output_write64(Output *output, uint64 value)
{
    uint8 bytes[sizeof(value)];

    store64(bytes, value);
    output_write(output, bytes, sizeof(bytes));
}

void
output_end_section(Output *output, uint64 name, uint64 start, uint64 count)
{
    *ARRAY_PUSH(output->sections) = (Section){name, start, output->info.bytes - start, count};
}

float
output_reference_length(const Output *output)
{
    double mean = output->info.total_length / output->info.documents;

    return mean > 0 ? (float) mean : 1;
}

static int
compare_sections(const void *a, const void *b)
{
    return COMPARE_NUMBERS(((const Section *) a)->name, ((const Section *) b)->name);
}

SegmentInfo
output_finish(Output *output)
{
    uint8 footer[SEGMENT_FOOTER_BYTES + READ_SLACK] = {};

    ARRAY_SORT(output->sections, compare_sections);
    for (Size i = 0; i < output->sections.count; i++)
    {
        const Section *section = &output->sections.items[i];

        output_write64(output, section->name);
        output_write64(output, section->offset);
        output_write64(output, section->length);
        output_write64(output, section->count);
    }
    store32(footer, output->sections.count);
    store32(footer + 4, SEGMENT_HAS_CHAMPIONS | (output->has_weights ? SEGMENT_HAS_WEIGHTS : 0));
    store32(footer + 8, float_bits(output_reference_length(output)));
    store32(footer + 12, FORMAT_VERSION);
    store32(footer + 16, SEGMENT_MAGIC);
    output_write(output, footer, sizeof(footer));
    if (output->info.bytes % CHUNK_BYTES != 0)
        store_last_chunk(output);
    deletes_create(output->store, &output->info);
    return output->info;
}

void
spool_init(Spool *spool, const Output *output)
{
    *spool = (Spool){.limit = output->spool_memory};
    initStringInfo(&spool->buffer);
}

void
spool_spill(Spool *spool)
{
    if (!spool->file)
    {
        MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(spool->buffer.data));

        spool->file = BufFileCreateTemp(false);
        MemoryContextSwitchTo(caller);
    }
    BufFileWrite(spool->file, spool->buffer.data, spool->buffer.len);
    spool->file_bytes += spool->buffer.len;
    spool->buffer.len = 0;
}

void
spool_read(Spool *spool, uint64 offset, void *to, Size length)
{
    if (offset >= spool->file_bytes)
        memcpy(to, spool->buffer.data + (offset - spool->file_bytes), length);
    else if (BufFileSeek(spool->file, 0, (off_t) offset, SEEK_SET) != 0 ||
             BufFileRead(spool->file, to, length) != length)
        ereport(ERROR, errcode_for_file_access(), errmsg("could not read from temporary file"));
}

void
spool_clear(Spool *spool)
{
    if (spool->file)
        BufFileClose(spool->file);
    spool->file = nullptr;
    spool->file_bytes = 0;
    spool->buffer.len = 0;
}

void
spool_drain(Spool *spool, Output *output)
{
    for (uint64 offset = 0; offset < spool->file_bytes; offset += BLCKSZ)
    {
        PGAlignedBlock block;
        Size length = Min(BLCKSZ, spool->file_bytes - offset);

        spool_read(spool, offset, block.data, length);
        output_write(output, block.data, length);
    }
    output_write(output, spool->buffer.data, spool->buffer.len);
    spool_clear(spool);
}

void
spool_drain_as_section(Spool *spool, Output *output, uint64 name, uint64 count)
{
    uint64 start = output->info.bytes;

    spool_drain(spool, output);
    output_end_section(output, name, start, count);
}
