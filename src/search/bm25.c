#include "postgres.h"

#include "search/bm25.h"

#ifdef HAVE_AVX2_PATH
#include <immintrin.h>
#endif

Bm25
bm25_for(const View *view, const Step *step, double scale)
{
    float mean_length = view->searcher->mean_length;

    return (Bm25){.weight = step->weight * scale,
                  .base = UNIT_WEIGHT * BM25_K1 * (1 - BM25_B),
                  .slope = UNIT_WEIGHT * BM25_K1 * BM25_B / mean_length,
                  .factors = bound_factors(view->segment.reference_length, mean_length)};
}

#ifdef HAVE_AVX2_PATH
/* The same operations in the same order as bm25_score, so the results are the same. */
AVX2_FUNCTION static void
score_avx2(const Bm25 *bm25, const uint32 *frequencies, const ShortFloat *lengths, int count,
           Score *scores)
{
    __m256 weight = _mm256_set1_ps(bm25->weight);
    __m256 base = _mm256_set1_ps(bm25->base);
    __m256 slope = _mm256_set1_ps(bm25->slope);

    for (int i = 0; i < count; i += 8)
    {
        __m256i codes = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *) (lengths + i)));
        __m256 length = _mm256_castsi256_ps(_mm256_slli_epi32(
            _mm256_add_epi32(codes, _mm256_set1_epi32(SHORT_FLOAT_BIAS)), SHORT_FLOAT_SHIFT));
        __m256 frequency =
            _mm256_cvtepi32_ps(_mm256_loadu_si256((const __m256i *) (frequencies + i)));
        __m256 score = _mm256_div_ps(
            _mm256_mul_ps(weight, frequency),
            _mm256_add_ps(frequency, _mm256_add_ps(base, _mm256_mul_ps(slope, length))));

        _mm256_storeu_si256((__m256i *) (scores + i),
                            _mm256_add_epi32(_mm256_cvttps_epi32(score), _mm256_set1_epi32(1)));
    }
}
#endif

static void
score_run(const Bm25 *bm25, const uint32 *frequencies, ShortFloat *lengths, int count,
          Score *scores)
{
#ifdef HAVE_AVX2_PATH
    if (cpu_use_avx2())
    {
        memset(lengths + count, 0, 8 * sizeof(ShortFloat));
        score_avx2(bm25, frequencies, lengths, count, scores);
        return;
    }
#endif
    for (int i = 0; i < count; i++)
        scores[i] = bm25_score(bm25, frequencies[i], short_float_decode(lengths[i]));
}

void
bm25_score_many(const Bm25 *bm25, const Segment *segment, const uint32 *documents,
                const uint32 *frequencies, int count, Score *scores)
{
    /* Reading the lengths is most of the work of a count, and would change nothing. */
    if (bm25->weight == 0)
    {
        for (int i = 0; i < count; i++)
            scores[i] = 1;
        return;
    }
    for (int first = 0; first < count; first += RUN_VALUES)
    {
        int size = Min(RUN_VALUES, count - first);
        ShortFloat lengths[RUN_CAPACITY];

        for (int i = 0; i < size; i++)
            lengths[i] = segment_document_length(segment, documents[first + i]);
        score_run(bm25, frequencies + first, lengths, size, scores + first);
    }
}
