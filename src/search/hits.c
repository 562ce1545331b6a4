#include "postgres.h"

#include "search/hits.h"

#ifdef HAVE_AVX2_PATH
#include <immintrin.h>

/* For each mask of eight lanes, the numbers of those that are set, four bits to each. */
#define LANE(mask, lane)                                                                           \
    (((mask) >> (lane) & 1U) * (lane) << 4 * __builtin_popcount((mask) & ((1 << (lane)) - 1)))
#define LANES(m)                                                                                   \
    (LANE(m, 1) | LANE(m, 2) | LANE(m, 3) | LANE(m, 4) | LANE(m, 5) | LANE(m, 6) | LANE(m, 7))
#define LANES_4(m) LANES(m), LANES((m) + 1), LANES((m) + 2), LANES((m) + 3)
#define LANES_16(m) LANES_4(m), LANES_4((m) + 4), LANES_4((m) + 8), LANES_4((m) + 12)
#define LANES_64(m) LANES_16(m), LANES_16((m) + 16), LANES_16((m) + 32), LANES_16((m) + 48)

static const uint32 set_lanes[256] = {LANES_64(0), LANES_64(64), LANES_64(128), LANES_64(192)};

AVX2_FUNCTION static void
add_at_least_avx2(Hits *hits, const uint32 *documents, const Score *scores, int count, Score least)
{
    __m256i shifts = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
    __m256i leasts = _mm256_set1_epi32(least);
    int kept = hits->count;

    for (int i = 0; i < count; i += 8)
    {
        __m256i own_documents = _mm256_loadu_si256((const __m256i *) (documents + i));
        __m256i own_scores = _mm256_loadu_si256((const __m256i *) (scores + i));
        __m256i passes = _mm256_cmpeq_epi32(_mm256_max_epu32(own_scores, leasts), own_scores);
        uint32 mask = _bzhi_u32(_mm256_movemask_ps(_mm256_castsi256_ps(passes)), Min(count - i, 8));
        __m256i lanes = _mm256_srlv_epi32(_mm256_set1_epi32(set_lanes[mask]), shifts);

        _mm256_storeu_si256((__m256i *) (hits->documents + kept),
                            _mm256_permutevar8x32_epi32(own_documents, lanes));
        _mm256_storeu_si256((__m256i *) (hits->scores + kept),
                            _mm256_permutevar8x32_epi32(own_scores, lanes));
        kept += _mm_popcnt_u32(mask);
    }
    hits->count = kept;
}
#endif

void
hits_add_at_least(Hits *hits, const uint32 *documents, const Score *scores, int count, Score least)
{
    int kept = hits->count;

#ifdef HAVE_AVX2_PATH
    if (cpu_use_avx2())
    {
        add_at_least_avx2(hits, documents, scores, count, least);
        return;
    }
#endif
    for (int i = 0; i < count; i++)
        hits_add_if(hits, &kept, documents[i], scores[i], scores[i] >= least);
    hits->count = kept;
}
