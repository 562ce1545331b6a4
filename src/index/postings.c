#include "postgres.h"

#include "miscadmin.h"

#include "index/layout.h"
#include "index/postings.h"

#ifdef HAVE_AVX2_PATH
#include <immintrin.h>
#endif

/* A block of gaps this narrow cannot overflow 32 bits. */
constexpr int MAX_SAFE_GAP_WIDTH = 24;

static inline uint32
checked_run_size(Segment *segment, uint64 offset, int count)
{
    uint32 size = run_size(segment_bytes(segment, offset, 0), count);

    if (unlikely(size == 0))
        segment_damaged(segment, "a run of numbers is invalid");
    return size;
}

static inline int
read_run(Segment *segment, uint64 *offset, int count, uint32 *values)
{
    uint32 size = checked_run_size(segment, *offset, count);
    const uint8 *run = segment_bytes(segment, *offset, size);

    *offset += size;
    return run_decode(run, count, values);
}

Postings *
postings_create(Segment *segment)
{
    Postings *postings = palloc(sizeof(Postings));

    postings->segment = segment;
    postings->reader = nullptr;
    return postings;
}

void
postings_destroy(Postings *postings)
{
    if (postings->reader)
    {
        pfree(postings->reader->positions.items);
        pfree(postings->reader->variants.items);
        pfree(postings->reader);
    }
    pfree(postings);
}

static void
enter_block(Postings *postings, uint32 block, uint32 first, SkipEntry skip)
{
    if (skip.last < first || skip.last >= postings->segment->info.documents)
        segment_damaged(postings->segment, "a term's blocks are out of order");
    postings->block = block;
    postings->first = first;
    postings->skip = skip;
    postings->state = BLOCK_UNREAD;
}

void
postings_start(Postings *postings, const TermEntry *entry)
{
    Assert(entry->documents > 0);
    postings->entry = *entry;
    postings->block_count = (entry->documents - 1) / BLOCK_POSTINGS + 1;
    if (postings->block_count > 1)
        enter_block(postings, 0, 0, postings_skip_entry(postings, 0));
    else
    {
        enter_block(postings, 0, 0, (SkipEntry){.offset = entry->postings});
        postings_read_documents(postings);
    }
}

void
postings_leave_block(Postings *postings, uint32 target)
{
    uint32 before = postings->block;
    uint32 before_last = postings->skip.last;

    /* Strides double until one overshoots, and then start again from 1. */
    for (uint32 stride = 1; before + 1 < postings->block_count;)
    {
        uint32 block = Min(before + stride, postings->block_count - 1);
        SkipEntry skip = postings_skip_entry(postings, block);

        if (skip.last < target)
        {
            before = block;
            before_last = skip.last;
            stride *= 2;
        }
        else if (block > before + 1)
            stride = 1;
        else
        {
            enter_block(postings, block, before_last + 1, skip);
            return;
        }
    }
    postings->block = postings->block_count;
    postings->skip.last = NO_DOCUMENT;
}

static bool
gaps_overflow(const uint32 *gaps, int count)
{
    uint64 sum = 0;

    for (int i = 0; i < count; i++)
        sum += gaps[i];
    return sum > MAX_DOCUMENTS;
}

void
postings_read_documents(Postings *postings)
{
    Segment *segment = postings->segment;
    uint32 *documents = postings->documents;
    int size = Min(BLOCK_POSTINGS, postings->entry.documents - postings->block * BLOCK_POSTINGS);

    if (postings->block + 1 < postings->block_count)
        segment_prefetch(segment, postings_skip_entry(postings, postings->block + 1).offset, 128);
    postings->offset = postings->skip.offset;
    postings->header = segment_read_varint(segment, &postings->offset);

    bool overflows = read_run(segment, &postings->offset, size, documents) > MAX_SAFE_GAP_WIDTH &&
                     gaps_overflow(documents, size);

    run_accumulate(documents, size, postings->first);
    if (postings->block_count == 1)
        postings->skip.last = documents[size - 1];
    if (overflows || documents[size - 1] != postings->skip.last ||
        postings->skip.last >= segment->info.documents)
        segment_damaged(segment, "a term's documents are invalid");
    for (int i = 0; i < RUN_CAPACITY - BLOCK_POSTINGS; i++)
        documents[BLOCK_POSTINGS + i] = NO_DOCUMENT;
    for (int group = size; group < BLOCK_POSTINGS; group += 8)
        for (int i = 0; i < 8; i++)
            documents[group + i] = NO_DOCUMENT;
    postings->size = size;
    postings->at = 0;
    postings->state = BLOCK_WITH_DOCUMENTS;
}

static inline void
note_match(BlockMatches *matches, Size *found, int tried, Size place, bool is_match)
{
    matches->targets[*found] = tried;
    matches->places[*found] = place;
    *found += is_match;
}

#ifdef HAVE_AVX2_PATH
/* Finds the sixteen documents that a target lies among, and then its place in those. */
AVX2_FUNCTION static void
match_avx2(const uint32 *documents, const uint32 *targets, BlockMatches *matches)
{
    __m256i ends = _mm256_i32gather_epi32((const int *) documents,
                                          _mm256_setr_epi32(15, 31, 47, 63, 79, 95, 111, 127), 4);
    Size found = 0;

    for (int i = 0, count = matches->tried; i < count; i++)
    {
        __m256i target = _mm256_set1_epi32(targets[i]);
        Size at = (Size) _mm_popcnt_u32(_mm256_movemask_epi8(_mm256_cmpgt_epi32(target, ends))) * 4;
        const __m256i *sixteen = (const __m256i *) (documents + at);
        __m256i below =
            _mm256_packs_epi32(_mm256_cmpgt_epi32(target, _mm256_loadu_si256(sixteen)),
                               _mm256_cmpgt_epi32(target, _mm256_loadu_si256(sixteen + 1)));

        at += (uint32) _mm_popcnt_u32(_mm256_movemask_epi8(below)) / 2;
        note_match(matches, &found, i, at, documents[at] == targets[i]);
    }
    matches->count = found;
}
#endif

void
postings_match(const Postings *postings, const uint32 *targets, int count, BlockMatches *matches)
{
    const uint32 *documents = postings->documents;
    Size found = 0;
    int tried = 0;

    for (count = Min(count, BLOCK_POSTINGS); count > 1; count -= count / 2)
        tried += targets[tried + count / 2 - 1] <= postings->skip.last ? count / 2 : 0;
    matches->tried = tried + (targets[tried] <= postings->skip.last);
#ifdef HAVE_AVX2_PATH
    if (cpu_use_avx2())
    {
        match_avx2(documents, targets, matches);
        return;
    }
#endif
    for (int i = 0; i < matches->tried; i++)
    {
        Size at = 0;

        for (Size half = BLOCK_POSTINGS / 2; half > 0; half /= 2)
            at += half & -(Size) (documents[at + half - 1] < targets[i]);
        note_match(matches, &found, i, at, documents[at] == targets[i]);
    }
    matches->count = found;
}

void
postings_read_frequencies(Postings *postings)
{
    Segment *segment = postings->segment;
    int size = postings->size;

    read_run(segment, &postings->offset, size, postings->extra_counts);
    postings->unit = UNIT_WEIGHT;
    postings->extra_units = postings->extra_counts;
    if (postings->header & BLOCK_HAS_WEIGHTS)
    {
        postings->unit = segment_read_varint(segment, &postings->offset);
        postings->extra_units = postings->weighted_units;
        read_run(segment, &postings->offset, size, postings->weighted_units);
    }
    postings->state = BLOCK_WITH_FREQUENCIES;
}

static void
start_positions(Postings *postings)
{
    uint64 distance = postings->header >> 1;

    if (postings->state < BLOCK_WITH_FREQUENCIES)
        postings_read_frequencies(postings);
    if (!postings->reader)
    {
        MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(postings));

        postings->reader = palloc0(sizeof(PositionReader));
        ARRAY_RESERVE(postings->reader->positions, 1);
        ARRAY_RESERVE(postings->reader->variants, 1);
        MemoryContextSwitchTo(caller);
    }

    PositionReader *reader = postings->reader;
    uint64 total = 0;

    for (int i = 0; i < postings->size; i++)
    {
        total += (uint64) postings->extra_counts[i] + 1;
        reader->starts[i + 1] = total;
    }

    /* A run takes at least a byte. This bounds the memory that a damaged count can ask for. */
    if (distance > postings->skip.offset ||
        total > (distance > 0 ? distance : CHUNK_BYTES) * RUN_VALUES)
        segment_damaged(postings->segment, "a term's positions are invalid");
    reader->offset = distance > 0 ? postings->skip.offset - distance : postings->offset;
    reader->next_run = 0;
    postings->state = BLOCK_WITH_POSITIONS;
}

/* Steps over the runs before `run`, and decodes that one. */
static void
read_position_run(Postings *postings, uint64 run, bool with_variants)
{
    Segment *segment = postings->segment;
    PositionReader *reader = postings->reader;
    int count = Min(RUN_VALUES, reader->starts[postings->size] - run * RUN_VALUES);
    uint64 runs_to_skip = (run - reader->next_run) * (postings->entry.has_variants ? 2 : 1);

    for (; runs_to_skip > 0; runs_to_skip--)
        reader->offset += checked_run_size(segment, reader->offset, RUN_VALUES);
    read_run(segment, &reader->offset, count, reader->gaps);
    if (postings->entry.has_variants && with_variants)
        read_run(segment, &reader->offset, count, reader->run_variants);
    else if (postings->entry.has_variants)
        reader->offset += checked_run_size(segment, reader->offset, count);
    else if (with_variants)
        memset(reader->run_variants, 0, count * sizeof(uint32));
    reader->next_run = run + 1;
}

PositionReader *
postings_positions(Postings *postings, bool with_variants)
{
    if (postings->state < BLOCK_WITH_POSITIONS)
        start_positions(postings);

    PositionReader *reader = postings->reader;
    uint64 start = reader->starts[postings->at];
    uint64 count = reader->starts[postings->at + 1] - start;
    uint32 position = 0;

    Assert(start / RUN_VALUES + 1 >= reader->next_run);
    ARRAY_RESERVE(reader->positions, count);
    ARRAY_RESERVE(reader->variants, count);
    reader->positions.count = count;
    for (uint64 i = 0; i < count; i++)
    {
        uint64 index = start + i;

        if (unlikely(index / RUN_VALUES >= reader->next_run))
            read_position_run(postings, index / RUN_VALUES, with_variants);
        position += reader->gaps[index % RUN_VALUES];
        reader->positions.items[i] = position;
        reader->variants.items[i] = reader->run_variants[index % RUN_VALUES];
    }
    return reader;
}
