/* Pairs of 32-bit numbers, such as a document and a frequency, that sort by the first. */
#ifndef SYNC_INDEX_INDEX_PAIRS_H
#define SYNC_INDEX_INDEX_PAIRS_H

#include "index/arrays.h"

typedef uint64 Pair;
typedef ARRAY_OF(Pair) Pairs;

static inline Pair
pair_of(uint32 first, uint32 second)
{
    return (uint64) first << 32 | second;
}

static inline uint32
pair_first(Pair pair)
{
    return pair >> 32;
}

static inline uint32
pair_second(Pair pair)
{
    return (uint32) pair;
}

/* By the first number and then the second. It needs as much memory again, while it runs. */
extern void pairs_sort(Pair *pairs, Size count);

/* By the first number alone. Pairs that share it keep their order. */
extern void pairs_sort_by_first(Pair *pairs, Size count);

#endif
