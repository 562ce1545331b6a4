#include "postgres.h"

#include "miscadmin.h"

#include "index/pairs.h"

constexpr int DIGIT_BITS = 11;
constexpr int DIGITS = 1 << DIGIT_BITS;
constexpr int MIN_RADIX_PAIRS = 64;

static void
insertion_sort(Pair *pairs, Size count, int low_bit)
{
    for (Size i = 1; i < count; i++)
    {
        Pair pair = pairs[i];
        Size at = i;

        for (; at > 0 && pairs[at - 1] >> low_bit > pair >> low_bit; at--)
            pairs[at] = pairs[at - 1];
        pairs[at] = pair;
    }
}

static void
distribute(const Pair *from, Pair *to, Size count, int shift)
{
    Size next[DIGITS] = {};

    CHECK_FOR_INTERRUPTS();
    for (Size i = 0; i < count; i++)
        next[(from[i] >> shift) % DIGITS]++;
    for (Size digit = 0, total = 0; digit < DIGITS; digit++)
    {
        total += next[digit];
        next[digit] = total - next[digit];
    }
    for (Size i = 0; i < count; i++)
        to[next[(from[i] >> shift) % DIGITS]++] = from[i];
}

/* A radix sort on the bits from `low_bit` up, which skips those that never differ. */
static void
sort_from_bit(Pair *pairs, Size count, int low_bit)
{
    uint64 differing = 0;
    bool is_sorted = true;

    if (count < MIN_RADIX_PAIRS)
    {
        insertion_sort(pairs, count, low_bit);
        return;
    }
    for (Size i = 1; i < count; i++)
    {
        differing |= pairs[i] ^ pairs[0];
        is_sorted &= pairs[i - 1] >> low_bit <= pairs[i] >> low_bit;
    }
    if (is_sorted)
        return;

    Pair *spare = allocate_array(count, sizeof(Pair));
    Pair *from = pairs;

    for (int shift = low_bit; shift < 64; shift++)
    {
        if (!(differing >> shift & 1))
            continue;

        Pair *to = from == pairs ? spare : pairs;

        distribute(from, to, count, shift);
        from = to;
        shift += DIGIT_BITS - 1;
    }
    if (from != pairs)
        memcpy(pairs, from, count * sizeof(Pair));
    pfree(spare);
}

void
pairs_sort(Pair *pairs, Size count)
{
    sort_from_bit(pairs, count, 0);
}

void
pairs_sort_by_first(Pair *pairs, Size count)
{
    sort_from_bit(pairs, count, 32);
}
