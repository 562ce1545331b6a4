/* Scores a term straight from its postings, a block at a time. */
#include "postgres.h"

#include "cpu.h"
#include "search/scorer.h"

#ifdef HAVE_AVX2_PATH
#include <immintrin.h>
#endif

typedef struct TermScorer
{
    Scorer base;
    Bm25 bm25;
    Postings *postings;
    uint32 scored_block;
    Score scores[RUN_CAPACITY];
} TermScorer;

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

/* Scores the block's postings from the current one on. */
static void
score_block(TermScorer *scorer)
{
    Postings *postings = scorer->postings;
    ShortFloat lengths[RUN_CAPACITY] = {0};
    int count = postings->size - postings->at;
    const uint32 *documents = postings->documents + postings->at;
    const uint32 *frequencies = postings->frequencies + postings->at;
    Score *scores = scorer->scores + postings->at;

    scorer->scored_block = postings->block;
    postings_frequency(postings);
    for (int i = 0; i < count; i++)
        lengths[i] = segment_document_length(postings->segment, documents[i]);
#ifdef HAVE_AVX2_PATH
    if (cpu_use_avx2())
    {
        score_avx2(&scorer->bm25, frequencies, lengths, count, scores);
        return;
    }
#endif
    for (int i = 0; i < count; i++)
        scores[i] = bm25_score(&scorer->bm25, frequencies[i], short_float_decode(lengths[i]));
}

static uint32
term_next(Scorer *base, uint32 from)
{
    return postings_next_possible(((TermScorer *) base)->postings, from);
}

static Score
term_bound(Scorer *base, Window window)
{
    TermScorer *scorer = (TermScorer *) base;

    return postings_bound(scorer->postings, &scorer->bm25, window);
}

static void
term_collect(Scorer *base, Window window, Score minimum, Hits *hits)
{
    TermScorer *scorer = (TermScorer *) base;
    Postings *postings = scorer->postings;
    int count = 0;

    for (uint32 from = window.from; from < window.to && postings_find_block(postings, from);
         from = postings->skip.last + 1)
    {
        if (postings_block_bound(postings, &scorer->bm25) < minimum)
            continue;
        if (postings_seek(postings, from) >= window.to)
            break;
        if (scorer->scored_block != postings->block)
            score_block(scorer);

        int at = postings->at;

        for (; postings->documents[at] < window.to; at++)
            hits_add_if(hits, &count, postings->documents[at], scorer->scores[at],
                        scorer->scores[at] >= minimum);
        postings->at = Min(at, postings->size - 1);
    }
    hits->count = count;
}

static void
term_probe(Scorer *base, const Hits *candidates, Score *scores)
{
    TermScorer *scorer = (TermScorer *) base;
    Postings *postings = scorer->postings;

    for (int i = 0; i < candidates->count; i++)
    {
        uint32 document = candidates->documents[i];

        scores[i] = 0;
        if (postings_seek(postings, document) != document)
            continue;

        ShortFloat length = segment_document_length(postings->segment, document);

        scores[i] =
            bm25_score(&scorer->bm25, postings_frequency(postings), short_float_decode(length));
    }
}

Scorer *
term_scorer_create(View *view, const Step *step, double scale)
{
    const TermEntry *entry = &step->words[0].entries[view->number];

    if (entry->documents == 0)
        return NULL;

    TermScorer *scorer = palloc(sizeof(TermScorer));

    scorer->base = (Scorer){term_next, term_bound, term_collect, term_probe, entry->documents};
    scorer->bm25 = bm25_for(view, step, scale);
    scorer->postings = postings_create(&view->segment);
    scorer->scored_block = PG_UINT32_MAX;
    postings_start(scorer->postings, entry);
    return &scorer->base;
}
