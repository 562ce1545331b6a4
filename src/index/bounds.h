/*
 * Bounds on the scores in a block of postings, for any mean document length.
 *
 * A score falls as the *damping* (1 - b + b * length / mean) / frequency rises. A block's least
 * damping is the least of several straight lines in 1 / mean, so it is concave, and never falls
 * below a line between two of its points. A block stores the point for the segment's own mean,
 * the point for an infinite mean, and the slope as the mean nears 0.
 */
#ifndef SYNC_INDEX_INDEX_BOUNDS_H
#define SYNC_INDEX_INDEX_BOUNDS_H

#include "index/bytes.h"

constexpr double BM25_K1 = 1.2;
constexpr double BM25_B = 0.75;

/* Each is the least in the block, rounded down. */
typedef struct BlockBound
{
    ShortFloat damping;              /* at the segment's reference length */
    ShortFloat inverse_frequency;    /* 1 / frequency */
    ShortFloat length_per_frequency; /* length / frequency */
} BlockBound;

static inline BlockBound
block_bound_load(const uint8 *from)
{
    return (BlockBound) {load16(from), load16(from + 2), load16(from + 4)};
}

static inline void
block_bound_store(uint8 *to, BlockBound bound)
{
    store16(to, bound.damping);
    store16(to + 2, bound.inverse_frequency);
    store16(to + 4, bound.length_per_frequency);
}

/* The factors of a BlockBound's three parts, for one segment and one mean. */
typedef struct BoundFactors
{
    float damping;
    float inverse_frequency;
    float length_per_frequency;
} BoundFactors;

static inline BoundFactors
bound_factors(float reference_length, float mean_length)
{
    float ratio = reference_length / mean_length;

    if (ratio <= 1)
        return (BoundFactors) {ratio, (1 - ratio) * (1 - BM25_B), 0};
    return (BoundFactors) {1, 0, BM25_B * (ratio - 1) / reference_length};
}

static inline float
bound_least_damping(BlockBound bound, const BoundFactors *factors)
{
    return factors->damping * short_float_decode(bound.damping) +
           factors->inverse_frequency * short_float_decode(bound.inverse_frequency) +
           factors->length_per_frequency * short_float_decode(bound.length_per_frequency);
}

#endif
