#include "postgres.h"

#include <float.h>

#include "index/champions.h"
#include "index/layout.h"
#include "index/list_writer.h"

/* A list this short goes into its dictionary entry, which saves an offset and a read. */
constexpr int MAX_INLINE_POSTINGS = 8;
constexpr int MAX_INLINE_POSITION_BYTES = 32;

/* Blocks are written this many together, so that a search without positions reads few chunks. */
constexpr int GROUP_BLOCKS = 64;

/* A block whose positions have been written, while it waits for the rest of its group. */
typedef struct WaitingBlock
{
    SkipEntry skip;
    uint64 positions; /* their offset */
    bool has_weights;
    int end; /* in ListWriter.runs */
} WaitingBlock;

struct ListWriter
{
    Output *output;

    /* The list. */
    bool has_variants;
    uint32 written_documents;
    Spool skip_entries;
    Champions champions;

    /* The group. */
    WaitingBlock waiting[GROUP_BLOCKS];
    int waiting_count;
    StringInfoData runs;
    StringInfoData bytes;

    /* The block. Its positions are written as they come, ahead of its documents. */
    uint64 positions_start;
    StringInfoData positions;
    uint32 first;
    int size;
    uint32 documents[BLOCK_POSTINGS];
    uint32 extra_counts[BLOCK_POSTINGS];
    uint32 frequencies[BLOCK_POSTINGS];
    ShortFloat lengths[BLOCK_POSTINGS];

    /* The run of positions. */
    uint32 last_position;
    int run_size;
    uint32 gaps[RUN_VALUES];
    uint32 variants[RUN_VALUES];
};

ListWriter *
list_writer_create(Output *output)
{
    ListWriter *writer = palloc0(sizeof(ListWriter));

    writer->output = output;
    spool_init(&writer->skip_entries, output);
    initStringInfo(&writer->positions);
    initStringInfo(&writer->runs);
    initStringInfo(&writer->bytes);
    return writer;
}

void
list_writer_start(ListWriter *writer, bool has_variants)
{
    writer->has_variants = has_variants;
    writer->written_documents = 0;
    writer->positions_start = writer->output->info.bytes;
    writer->first = 0;
    writer->size = 0;
    champions_start(&writer->champions);
}

static void
write_buffer(ListWriter *writer, StringInfo buffer)
{
    output_write(writer->output, buffer->data, buffer->len);
    buffer->len = 0;
}

static void
end_position_run(ListWriter *writer)
{
    if (writer->positions.len >= CHUNK_BYTES)
        write_buffer(writer, &writer->positions);
    run_append(&writer->positions, writer->gaps, writer->run_size);
    if (writer->has_variants)
        run_append(&writer->positions, writer->variants, writer->run_size);
    writer->run_size = 0;
}

static uint32
greatest_common_divisor(uint32 a, uint32 b)
{
    return b == 0 ? a : greatest_common_divisor(b, a % b);
}

static bool
block_has_weights(const ListWriter *writer)
{
    bool differs = false;

    for (int i = 0; i < writer->size; i++)
        differs |= writer->frequencies[i] != ((uint64) writer->extra_counts[i] + 1) * UNIT_WEIGHT;
    return differs;
}

static void
append_frequencies(const ListWriter *writer, StringInfo buffer)
{
    uint32 multiples[BLOCK_POSTINGS];
    uint32 unit = 0;

    for (int i = 0; i < writer->size; i++)
        unit = greatest_common_divisor(writer->frequencies[i], unit);
    unit = Max(unit, 1);
    for (int i = 0; i < writer->size; i++)
        multiples[i] = writer->frequencies[i] / unit - 1;
    append_varint(buffer, unit);
    run_append(buffer, multiples, writer->size);
}

/* `distance` leads back to the block's positions. It is 0 if they follow. */
static void
append_block_header(StringInfo buffer, uint64 distance, bool has_weights)
{
    append_varint(buffer, distance << 1 | (has_weights ? BLOCK_HAS_WEIGHTS : 0));
}

static void
append_block_runs(const ListWriter *writer, StringInfo buffer, bool has_weights)
{
    append_document_run(buffer, writer->documents, writer->size, writer->first);
    run_append(buffer, writer->extra_counts, writer->size);
    if (has_weights)
        append_frequencies(writer, buffer);
}

/* Also gives each posting's damping. */
static BlockBound
bound_of_block(const ListWriter *writer, ShortFloat *dampings)
{
    float slope = BM25_B / output_reference_length(writer->output);
    float least_damping = FLT_MAX;
    float least_inverse = FLT_MAX;
    float least_ratio = FLT_MAX;

    for (int i = 0; i < writer->size; i++)
    {
        float inverse = (float) UNIT_WEIGHT / (float) (int32) writer->frequencies[i];
        float ratio = short_float_decode(writer->lengths[i]) * inverse;
        float damping = (float) (1 - BM25_B) * inverse + slope * ratio;

        dampings[i] = short_float_encode(damping);
        least_damping = Min(least_damping, damping);
        least_inverse = Min(least_inverse, inverse);
        least_ratio = Min(least_ratio, ratio);
    }
    return (BlockBound){short_float_encode(least_damping), short_float_encode(least_inverse),
                        short_float_encode(least_ratio)};
}

/* Writes the block's remaining positions. */
static WaitingBlock *
add_to_group(ListWriter *writer)
{
    WaitingBlock *block = &writer->waiting[writer->waiting_count++];

    write_buffer(writer, &writer->positions);
    block->skip.last = writer->documents[writer->size - 1];
    block->positions = writer->positions_start;
    block->has_weights = block_has_weights(writer);
    append_block_runs(writer, &writer->runs, block->has_weights);
    block->end = writer->runs.len;
    writer->positions_start = writer->output->info.bytes;
    return block;
}

static void
add_bounded_block(ListWriter *writer)
{
    ShortFloat dampings[BLOCK_POSTINGS];
    BlockBound bound = bound_of_block(writer, dampings);

    add_to_group(writer)->skip.bound = bound;
    champions_offer(&writer->champions, writer->documents, writer->frequencies, dampings,
                    writer->size, bound);
}

static void
add_skip_entry(ListWriter *writer, SkipEntry skip)
{
    uint8 entry[SKIP_ENTRY_BYTES];

    store32(entry, skip.last);
    store64(entry + 8, skip.offset << 16);
    block_bound_store(entry + 4, skip.bound);
    append_bytes(spool_buffer(&writer->skip_entries), entry, sizeof(entry));
}

/* Only such a list has skip entries and champions. */
static bool
has_several_blocks(const ListWriter *writer)
{
    return list_writer_documents(writer) > BLOCK_POSTINGS;
}

static void
write_group(ListWriter *writer)
{
    for (int i = 0, start = 0; i < writer->waiting_count; start = writer->waiting[i++].end)
    {
        WaitingBlock *block = &writer->waiting[i];

        block->skip.offset = writer->output->info.bytes + writer->bytes.len;
        append_block_header(&writer->bytes, block->skip.offset - block->positions,
                            block->has_weights);
        append_bytes(&writer->bytes, writer->runs.data + start, block->end - start);
        if (has_several_blocks(writer))
            add_skip_entry(writer, block->skip);
    }
    write_buffer(writer, &writer->bytes);
    writer->waiting_count = writer->runs.len = 0;
    writer->positions_start = writer->output->info.bytes;
}

static void
end_full_block(ListWriter *writer)
{
    end_position_run(writer);
    add_bounded_block(writer);
    if (writer->waiting_count == GROUP_BLOCKS)
        write_group(writer);
    writer->written_documents += BLOCK_POSTINGS;
    writer->first = writer->documents[BLOCK_POSTINGS - 1] + 1;
    writer->size = 0;
}

/*
 * Adds occurrences until the block or the run is full, and returns how many. Whether one starts a
 * new document is unpredictable, so that decides masks, not branches.
 */
static int
add_while_room(ListWriter *writer, const Occurrence *occurrences, int count)
{
    int at = writer->size - 1;
    uint32 document = at >= 0 ? writer->documents[at] : NO_DOCUMENT;
    uint32 extra_count = at >= 0 ? writer->extra_counts[at] : 0;
    uint32 frequency = at >= 0 ? writer->frequencies[at] : 0;
    uint32 position = writer->last_position;
    uint32 *gaps = writer->gaps + writer->run_size;
    uint32 *variants = writer->variants + writer->run_size;
    int added = 0;

    for (count = Min(count, RUN_VALUES - writer->run_size); added < count; added++)
    {
        const Occurrence *occurrence = &occurrences[added];
        int is_new = occurrence->document != document;
        uint32 carried = (uint32) is_new - 1;

        if (unlikely(at + is_new == BLOCK_POSTINGS))
            break;
        at += is_new;
        document = occurrence->document;
        extra_count = (extra_count + 1) & carried;
        frequency = Min((frequency & carried) + occurrence->weight, MAX_FREQUENCY);
        gaps[added] = occurrence->position - (position & carried);
        variants[added] = occurrence->variant;
        position = occurrence->position;
        writer->documents[at] = document;
        writer->extra_counts[at] = extra_count;
        writer->frequencies[at] = frequency;
        writer->lengths[at] = occurrence->length;
    }
    writer->size = at + 1;
    writer->run_size += added;
    writer->last_position = position;
    return added;
}

void
list_writer_add(ListWriter *writer, const Occurrence *occurrences, int count)
{
    for (int done = 0; done < count;)
    {
        if (writer->size == BLOCK_POSTINGS &&
            occurrences[done].document != writer->documents[BLOCK_POSTINGS - 1])
            end_full_block(writer);
        else if (writer->run_size == RUN_VALUES)
            end_position_run(writer);
        done += add_while_room(writer, occurrences + done, count - done);
    }
}

uint32
list_writer_documents(const ListWriter *writer)
{
    return writer->written_documents + writer->size;
}

bool
list_writer_end(ListWriter *writer)
{
    end_position_run(writer);
    return list_writer_documents(writer) <= MAX_INLINE_POSTINGS &&
           writer->positions.len <= MAX_INLINE_POSITION_BYTES &&
           writer->positions_start == writer->output->info.bytes;
}

void
list_writer_append_inline(ListWriter *writer, StringInfo entry)
{
    bool has_weights = block_has_weights(writer);

    append_block_header(entry, 0, has_weights);
    append_block_runs(writer, entry, has_weights);
    append_bytes(entry, writer->positions.data, writer->positions.len);
    writer->positions.len = 0;
}

uint64
list_writer_write_rest(ListWriter *writer)
{
    if (!has_several_blocks(writer))
    {
        const WaitingBlock *block = add_to_group(writer);

        write_group(writer);
        return block->skip.offset;
    }
    add_bounded_block(writer);
    write_group(writer);

    uint64 offset = writer->output->info.bytes;

    spool_drain(&writer->skip_entries, writer->output);
    champions_append(&writer->champions, list_writer_documents(writer), &writer->bytes);
    write_buffer(writer, &writer->bytes);
    return offset;
}
