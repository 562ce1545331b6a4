#include "postgres.h"

#include "port/pg_bitutils.h"

#include "index/probe.h"

#ifdef HAVE_AVX2_PATH
#include <immintrin.h>
#endif

/* How many of the targets are no higher than `last`. */
static inline int
count_up_to(const uint32 *targets, int count, uint32 last)
{
    int passed = 0;
    int more = 0;

    while (passed + PROBE_SLACK < count && targets[passed + PROBE_SLACK] <= last)
        passed += PROBE_SLACK;
    for (int i = 0; i < PROBE_SLACK; i++)
        more += (i < count - passed) & ((int32) targets[passed + i] <= (int32) last);
    return passed + more;
}

static void
plan_visits(Probe *probe)
{
    const Postings *postings = probe->postings;
    PostingsBlock block = postings->block;
    int at = probe->planned;
    int count = 0;

    while (count < VISITS_AHEAD && at < probe->target_count)
    {
        if (probe->targets[at] > block.skip.last)
        {
            postings_skip_blocks(postings, &block, probe->targets[at]);
            if (block.skip.last != NO_DOCUMENT)
                segment_prefetch(postings->segment, block.skip.offset, USUAL_BLOCK_BYTES);
        }
        if (block.skip.last == NO_DOCUMENT)
        {
            at = probe->target_count;
            break;
        }

        int targets = count_up_to(
            probe->targets + at, Min(probe->target_count - at, TARGETS_PER_VISIT), block.skip.last);

        probe->visits[count++] = (BlockVisit){block, at, targets};
        at += targets;
    }
    probe->planned = at;
    probe->visit_count = count;
    probe->visited = 0;
}

/*
 * These give each target's place in the block, and return a bit for each that is there. Neither has
 * a branch that depends on the documents.
 */
#ifdef HAVE_AVX2_PATH
AVX2_FUNCTION static uint64
match_avx2(const uint32 *documents, const uint32 *targets, int count, uint8 *places)
{
    __m256i ends = _mm256_setr_epi32(documents[15], documents[31], documents[47], documents[63],
                                     documents[79], documents[95], documents[111], documents[127]);
    uint64 found = 0;

    for (int i = count - 1; i >= 0; i--)
    {
        __m256i target = _mm256_set1_epi32(targets[i]);
        Size at = (Size) _mm_popcnt_u32(_mm256_movemask_epi8(_mm256_cmpgt_epi32(target, ends))) * 4;
        const __m256i *sixteen = (const __m256i *) (documents + at);
        __m256i below =
            _mm256_packs_epi32(_mm256_cmpgt_epi32(target, _mm256_loadu_si256(sixteen)),
                               _mm256_cmpgt_epi32(target, _mm256_loadu_si256(sixteen + 1)));

        at += (uint32) _mm_popcnt_u32(_mm256_movemask_epi8(below)) / 2;
        found = found * 2 + (documents[at] == targets[i]);
        places[i] = at;
    }
    return found;
}
#endif

static uint64
match(const uint32 *documents, const uint32 *targets, int count, uint8 *places)
{
    uint64 found = 0;

#ifdef HAVE_AVX2_PATH
    if (cpu_use_avx2())
        return match_avx2(documents, targets, count, places);
#endif
    for (int i = count - 1; i >= 0; i--)
    {
        Size at = 0;

        for (Size half = BLOCK_POSTINGS / 2; half > 0; half /= 2)
            at += half & -(Size) (documents[at + half - 1] < targets[i]);
        found = found * 2 + (documents[at] == targets[i]);
        places[i] = at;
    }
    return found;
}

static bool
visit_block(Probe *probe, const BlockVisit *visit)
{
    Postings *postings = probe->postings;
    int count = 0;

    if (visit->block.number != postings->block.number || postings->state == BLOCK_UNREAD)
    {
        postings->block = visit->block;
        postings_read_documents(postings);
    }

    uint64 found =
        match(postings->documents, probe->targets + visit->first, visit->count, probe->places);

    if (found == 0)
        return false;
    postings_need_frequencies(postings);
    for (; found != 0; found &= found - 1)
    {
        int target = pg_rightmost_one_pos64(found);

        probe->matches[count] = visit->first + target;
        probe->places[count++] = probe->places[target];
    }
    probe->count = count;
    return true;
}

bool
probe_next(Probe *probe)
{
    for (;;)
    {
        if (probe->visited == probe->visit_count)
            plan_visits(probe);
        if (probe->visit_count == 0)
            return false;
        if (visit_block(probe, &probe->visits[probe->visited++]))
            return true;
    }
}
