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

/* Turns up to RUN_VALUES frequencies into scores. */
static void
score_some(const TermScorer *scorer, const uint32 *documents, const uint32 *frequencies, int count,
           Score *scores)
{
    const Segment *segment = scorer->postings->segment;
    ShortFloat lengths[RUN_CAPACITY];

    /* Reading the lengths is most of the work of a count, and would change nothing. */
    if (scorer->bm25.weight == 0)
    {
        for (int i = 0; i < count; i++)
            scores[i] = 1;
        return;
    }
    for (int i = 0; i < count; i++)
        lengths[i] = segment_document_length(segment, documents[i]);
#ifdef HAVE_AVX2_PATH
    if (cpu_use_avx2())
    {
        memset(lengths + count, 0, 8 * sizeof(ShortFloat));
        score_avx2(&scorer->bm25, frequencies, lengths, count, scores);
        return;
    }
#endif
    for (int i = 0; i < count; i++)
        scores[i] = bm25_score(&scorer->bm25, frequencies[i], short_float_decode(lengths[i]));
}

static void
term_score(Scorer *base, Score minimum, Hits *hits)
{
    int kept = 0;

    for (int first = 0; first < hits->count; first += RUN_VALUES)
    {
        int count = Min(RUN_VALUES, hits->count - first);
        const uint32 *documents = hits->documents + first;
        Score scores[RUN_CAPACITY];

        score_some((TermScorer *) base, documents, hits->scores + first, count, scores);
        for (int i = 0; i < count; i++)
            hits_add_if(hits, &kept, documents[i], scores[i], scores[i] >= minimum);
    }
    hits->count = kept;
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
term_list(Scorer *base, Window window, Score minimum, Hits *hits)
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
        postings_frequency(postings);

        uint32 least = postings_least_frequency(postings, &scorer->bm25, minimum);
        int at = postings->at;

        for (; postings->documents[at] < window.to; at++)
        {
            uint32 frequency = postings_frequency_at(postings, at);

            hits_add_if(hits, &count, postings->documents[at], frequency, frequency >= least);
        }
        postings->at = Min(at, postings->size - 1);
    }
    hits->count = count;
}

static void
term_collect(Scorer *base, Window window, Score minimum, Hits *hits)
{
    term_list(base, window, minimum, hits);
    term_score(base, minimum, hits);
}

/* Scores the matches among `documents`, which the current block was tried with. */
static void
score_matches(const TermScorer *scorer, const BlockMatches *matches, const uint32 *documents,
              Score *scores)
{
    uint32 matched[RUN_CAPACITY];
    uint32 frequencies[RUN_CAPACITY];
    Score own[RUN_CAPACITY];

    postings_frequency(scorer->postings);
    for (int i = 0; i < matches->count; i++)
    {
        matched[i] = documents[matches->targets[i]];
        frequencies[i] = postings_frequency_at(scorer->postings, matches->places[i]);
    }
    score_some(scorer, matched, frequencies, matches->count, own);
    for (int i = 0; i < matches->count; i++)
        scores[matches->targets[i]] = own[i];
}

static void
term_probe(Scorer *base, const Hits *candidates, Score *scores)
{
    TermScorer *scorer = (TermScorer *) base;
    Postings *postings = scorer->postings;
    const uint32 *documents = candidates->documents;
    BlockMatches matches;

    memset(scores, 0, candidates->count * sizeof(Score));
    for (int i = 0; i < candidates->count && postings_find_block(postings, documents[i]);
         i += matches.tried)
    {
        if (postings->state == BLOCK_UNREAD)
            postings_read_documents(postings);
        postings_match(postings, documents + i, candidates->count - i, &matches);
        if (matches.count > 0)
            score_matches(scorer, &matches, documents + i, scores + i);
    }
}

/* A block's bound is nearly its best score, so the best blocks show where the top hits end. */
static Score
term_guess(Scorer *base, int count)
{
    const TermScorer *scorer = (TermScorer *) base;
    const Postings *postings = scorer->postings;
    ShortFloat least[MAX_GUESSED]; /* dampings, in ascending order */

    if (postings->block_count <= (uint32) count)
        return 0;
    memset(least, 0xFF, sizeof(least));
    for (uint32 block = 0; block < postings->block_count; block++)
    {
        ShortFloat damping = postings_skip_entry(postings, block).bound.damping;

        if (damping >= least[count - 1])
            continue;
        for (int i = 0; i < count; i++)
        {
            ShortFloat lower = Min(least[i], damping);

            damping = Max(least[i], damping);
            least[i] = lower;
        }
    }

    /* These are the blocks that will be read. Ties could be all of them. */
    for (uint32 block = 0, left = 2 * count; block < postings->block_count && left > 0; block++)
    {
        SkipEntry skip = postings_skip_entry(postings, block);

        if (skip.bound.damping > least[count - 1])
            continue;
        segment_prefetch(postings->segment, skip.offset, 2 * PREFETCH_BYTES);
        left--;
    }

    /* Dampings were rounded down, and rise where the index's mean length is below the segment's. */
    float shrinkage = scorer->bm25.slope * postings->segment->reference_length /
                      (float) (UNIT_WEIGHT * BM25_K1 * BM25_B);

    return bm25_bound(&scorer->bm25,
                      short_float_decode(least[count - 1]) * Max(shrinkage, 1) * 1.002f);
}

Scorer *
term_scorer_create(View *view, const Step *step, double scale)
{
    const TermEntry *entry = &step->words[0].entries[view->number];

    if (entry->documents == 0)
        return nullptr;

    TermScorer *scorer = palloc(sizeof(TermScorer));

    scorer->base = (Scorer){term_next,        term_bound, term_collect, term_probe,
                            entry->documents, term_list,  term_score,   term_guess};
    scorer->bm25 = bm25_for(view, step, scale);
    scorer->postings = postings_create(&view->segment);
    postings_start(scorer->postings, entry);
    return &scorer->base;
}
