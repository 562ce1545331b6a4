#include "postgres.h"

#include "port/pg_bitutils.h"

#include "cpu.h"
#include "index/packing.h"

#ifdef HAVE_AVX2_PATH
#include <immintrin.h>
#endif

/* Shorter runs are plain varints. */
constexpr int MIN_PACKED_VALUES = 3;
constexpr int HAS_OUTLIERS = 0x80;

/* An outlier's index takes 8 bits. The rest stands for the time that patching it takes. */
constexpr int OUTLIER_COST_BITS = 10;

/* A run with any outliers is slower to read, so it must save this much on each value. */
constexpr int PATCHING_COST_BITS = 1;

/* A value of this width, at any bit offset, lies within four bytes. */
constexpr int MAX_VECTOR_WIDTH = 25;

static inline uint32
packed_bytes(int count, int width)
{
    return (count * width + 7) / 8;
}

static inline uint32
low_bits(int width)
{
    return (uint32) ((UINT64CONST(1) << width) - 1);
}

static inline int
bit_width(uint32 value)
{
    return pg_leftmost_one_pos64((uint64) value * 2 + 1);
}

static uint8 *
pack(uint8 *to, const uint32 *values, int count, int width)
{
    uint8 *end = to + packed_bytes(count, width);
    uint32 mask = low_bits(width);
    uint64 pending = 0;
    int pending_bits = 0;

    for (int i = 0; i < count && width > 0; i++)
    {
        pending |= (uint64) (values[i] & mask) << pending_bits;
        pending_bits += width;
        store64(to, pending);
        to += pending_bits / 8;
        pending >>= pending_bits & ~7;
        pending_bits &= 7;
    }
    return end;
}

/* The width that makes the run smallest. */
static int
choose_width(const uint32 *values, int count, int full_width)
{
    /* Two tallies, so that neighbours of equal width do not wait for each other. */
    uint8 tallies[2][33] = {{}};
    int best_width = full_width;
    int best_bits = count * full_width;
    int outliers = 0;

    for (int i = 0; i < count; i++)
        tallies[i % 2][bit_width(values[i])]++;
    for (int width = full_width - 1; width >= 0; width--)
    {
        outliers += tallies[0][width + 1] + tallies[1][width + 1];

        int bits = 16 + count * (width + PATCHING_COST_BITS) +
                   outliers * (OUTLIER_COST_BITS + full_width - width);

        if (bits < best_bits)
        {
            best_bits = bits;
            best_width = width;
        }
    }
    return best_width;
}

static uint8 *
pack_with_outliers(uint8 *to, const uint32 *values, int count, int width, int full_width)
{
    uint8 *header = to;
    uint32 high_bits[RUN_VALUES];
    int outliers = 0;

    to = pack(to + 3, values, count, width);
    for (int i = 0; i < count; i++)
    {
        to[outliers] = i;
        high_bits[outliers] = values[i] >> width;
        outliers += (values[i] >> width) != 0;
    }
    header[0] = width | HAS_OUTLIERS;
    header[1] = outliers;
    header[2] = full_width - width;
    return pack(to + outliers, high_bits, outliers, full_width - width);
}

void
run_append(StringInfo buffer, const uint32 *values, int count)
{
    uint8 *to = buffer_reserve(buffer, count * sizeof(uint32) + READ_SLACK);
    uint32 all_bits = 0;

    if (count < MIN_PACKED_VALUES)
    {
        for (int i = 0; i < count; i++)
            to = write_varint(to, values[i]);
        buffer_advance_to(buffer, to);
        return;
    }
    for (int i = 0; i < count; i++)
        all_bits |= values[i];

    int full_width = bit_width(all_bits);
    int width = full_width == 0 ? 0 : choose_width(values, count, full_width);

    if (width < full_width)
        to = pack_with_outliers(to, values, count, width, full_width);
    else
    {
        *to = width;
        to = pack(to + 1, values, count, width);
    }
    buffer_advance_to(buffer, to);
}

uint32
run_size(const uint8 *run, int count)
{
    if (count < MIN_PACKED_VALUES)
    {
        const uint8 *end = run;

        for (int i = 0; i < count; i++)
            read_varint(&end);
        return end - run;
    }

    int width = run[0] & ~HAS_OUTLIERS;

    if (!(run[0] & HAS_OUTLIERS))
        return width > 32 ? 0 : 1 + packed_bytes(count, width);
    if (run[1] > count || run[2] == 0 || width + run[2] > 32)
        return 0;
    return 3 + packed_bytes(count, width) + run[1] + packed_bytes(run[1], run[2]);
}

static inline uint32
unpack_one(const uint8 *from, int index, int width)
{
    uint32 bit = index * width;

    return (load64(from + bit / 8) >> (bit % 8)) & low_bits(width);
}

#ifdef HAVE_AVX2_PATH
/* Eight values take `width` bytes. Each half of the vector is loaded with the bytes of four. */
AVX2_FUNCTION static void
unpack_avx2(const uint8 *from, int count, int width, uint32 *values)
{
    int half = width / 2;
    __m256i bits = _mm256_sub_epi32(
        _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(width)),
        _mm256_setr_m128i(_mm_setzero_si128(), _mm_set1_epi32(half * 8)));
    __m256i bytes = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101)),
        _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32(low_bits(width));

    for (int i = 0; i < count; i += 8, from += width)
    {
        __m256i group =
            _mm256_loadu2_m128i((const __m128i *) (from + half), (const __m128i *) from);

        group = _mm256_srlv_epi32(_mm256_shuffle_epi8(group, bytes), shifts);
        _mm256_storeu_si256((__m256i *) (values + i), _mm256_and_si256(group, mask));
    }
}

AVX2_FUNCTION static void
accumulate_avx2(const uint32 *values, int count, uint32 first, uint32 *results)
{
    __m256i carry =
        _mm256_add_epi32(_mm256_set1_epi32(first), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));

    for (int i = 0; i < count; i += 8)
    {
        __m256i sums = _mm256_loadu_si256((const __m256i *) (values + i));

        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 4));
        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 8));

        /* Each half's total, and the other half's. */
        __m256i own = _mm256_shuffle_epi32(sums, 0xFF);
        __m256i other = _mm256_permute2x128_si256(own, own, 0x01);

        sums = _mm256_add_epi32(sums, _mm256_blend_epi32(_mm256_setzero_si256(), other, 0xF0));
        _mm256_storeu_si256((__m256i *) (results + i), _mm256_add_epi32(sums, carry));
        carry = _mm256_add_epi32(
            carry, _mm256_add_epi32(_mm256_add_epi32(own, other), _mm256_set1_epi32(8)));
    }
}
#endif

static void
unpack(const uint8 *from, int count, int width, uint32 *values)
{
#ifdef HAVE_AVX2_PATH
    if (width <= MAX_VECTOR_WIDTH && cpu_use_avx2())
    {
        unpack_avx2(from, count, width, values);
        return;
    }
#endif
    for (int i = 0; i < count; i++)
        values[i] = unpack_one(from, i, width);
}

int
run_decode(const uint8 *run, int count, uint32 *values)
{
    if (count < MIN_PACKED_VALUES)
    {
        for (int i = 0; i < count; i++)
            values[i] = (uint32) read_varint(&run);
        return 32;
    }

    int width = run[0] & ~HAS_OUTLIERS;

    if (!(run[0] & HAS_OUTLIERS))
    {
        unpack(run + 1, count, width, values);
        return width;
    }

    int outliers = run[1];
    int high_width = run[2];
    const uint8 *indexes = run + 3 + packed_bytes(count, width);
    uint32 high_bits[RUN_CAPACITY];

    unpack(run + 3, count, width, values);
    unpack(indexes + outliers, outliers, high_width, high_bits);
    for (int i = 0; i < outliers; i++)
        values[indexes[i] % RUN_VALUES] |= high_bits[i] << width;
    return width + high_width;
}

void
run_accumulate(const uint32 *values, int count, uint32 first, uint32 *results)
{
#ifdef HAVE_AVX2_PATH
    if (cpu_use_avx2())
    {
        accumulate_avx2(values, count, first, results);
        return;
    }
#endif
    for (int i = 0; i < count; i++)
    {
        results[i] = values[i] + first;
        first = results[i] + 1;
    }
}
