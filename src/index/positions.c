#include "postgres.h"

#include "index/positions.h"

/* Most postings have no more positions than this, and then take no branch that could be missed. */
constexpr int STRIDE = 4;

static PositionReader *
create_reader(MemoryContext context)
{
    MemoryContext caller = MemoryContextSwitchTo(context);
    PositionReader *reader = palloc(sizeof(PositionReader));

    memset(reader, 0, offsetof(PositionReader, gaps));
    ARRAY_RESERVE(reader->positions, 1);
    ARRAY_RESERVE(reader->variants, 1);
    position_reader_forget(reader);
    MemoryContextSwitchTo(caller);
    return reader;
}

void
position_reader_destroy(PositionReader *reader)
{
    pfree(reader->positions.items);
    pfree(reader->variants.items);
    pfree(reader);
}

void
postings_count_positions(Postings *postings)
{
    uint64 distance = postings->header >> 1;
    uint64 block = postings->block.skip.offset;
    int size = postings->size;

    postings_need_frequencies(postings);
    if (!postings->reader)
        postings->reader = create_reader(GetMemoryChunkContext(postings));

    PositionReader *reader = postings->reader;

    run_accumulate(postings->extra_counts, size, 0, reader->lasts);
    reader->whole.total = likely(postings->count_width <= MAX_SAFE_RUN_WIDTH)
                              ? reader->lasts[size - 1] + 1
                              : run_sum(postings->extra_counts, size) + size;

    /* A run takes at least a byte. This bounds the memory that a damaged count can ask for. */
    if (distance > block ||
        reader->whole.total > (distance > 0 ? distance : CHUNK_BYTES) * RUN_VALUES)
        segment_damaged(postings->segment, "a term's positions are invalid");
    reader->whole.offset = distance > 0 ? block - distance : postings->offset;
    postings->state = BLOCK_WITH_POSITIONS;

    /* A position takes about a byte. */
    segment_prefetch(postings->segment, reader->whole.offset,
                     Min(reader->whole.total, 6 * PREFETCH_BYTES));
}

/* Steps over the runs before `run`, and decodes that one. */
static void
read_position_run(Postings *postings, uint64 total, uint64 run, bool with_variants)
{
    Segment *segment = postings->segment;
    PositionReader *reader = postings->reader;
    int count = Min(RUN_VALUES, total - run * RUN_VALUES);
    uint64 runs_to_skip = (run - reader->next_run) * (postings->entry.has_variants ? 2 : 1);

    for (; runs_to_skip > 0; runs_to_skip--)
        reader->offset += segment_run_size(segment, reader->offset, RUN_VALUES);
    segment_read_run(segment, &reader->offset, count, reader->gaps);
    if (postings->entry.has_variants && with_variants)
        segment_read_run(segment, &reader->offset, count, reader->run_variants);
    else if (postings->entry.has_variants)
        reader->offset += segment_run_size(segment, reader->offset, count);
    else if (with_variants)
        memset(reader->run_variants, 0, count * sizeof(uint32));
    reader->next_run = run + 1;
}

PositionReader *
postings_read_range(Postings *postings, const PositionRange *range, bool with_variants)
{
    PositionReader *reader = postings->reader;
    uint64 count = range->count;

    if (reader->block_offset != range->offset)
    {
        reader->block_offset = reader->offset = range->offset;
        reader->next_run = 0;
    }
    ARRAY_RESERVE(reader->positions, count + STRIDE);
    if (with_variants)
        ARRAY_RESERVE(reader->variants, count);
    reader->positions.count = count;
    for (uint64 done = 0, piece; done < count; done += piece)
    {
        uint64 run = (range->start + done) / RUN_VALUES;
        uint64 first = (range->start + done) % RUN_VALUES;
        uint32 *positions = reader->positions.items + done;
        uint32 position = done > 0 ? positions[-1] : 0;

        if (run >= reader->next_run)
            read_position_run(postings, range->total, run, with_variants);
        piece = Min(count - done, RUN_VALUES - first);
        for (uint64 at = 0; at < piece; at += STRIDE)
#pragma GCC unroll 4
            for (int i = 0; i < STRIDE; i++)
                positions[at + i] = position += reader->gaps[first + at + i];
        for (uint64 i = 0; i < piece && with_variants; i++)
            reader->variants.items[done + i] = reader->run_variants[first + i];
    }
    return reader;
}
