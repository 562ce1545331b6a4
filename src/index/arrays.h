/* Growing arrays and bitmaps, in memory. */
#ifndef SYNC_INDEX_INDEX_ARRAYS_H
#define SYNC_INDEX_INDEX_ARRAYS_H

#include "utils/memutils.h"

static inline void *
allocate_array(Size count, Size size)
{
    return palloc_extended(count * size, MCXT_ALLOC_HUGE);
}

static inline void *
allocate_zeroed_array(Size count, Size size)
{
    return palloc_extended(count * size, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
}

/* Grows by an eighth, since the spare room counts against memory budgets. */
static inline void *
grow_array(void *items, Size *capacity, Size needed, Size size)
{
    *capacity = needed + needed / 8 + 32;
    return items ? repalloc_huge(items, *capacity * size) : allocate_array(*capacity, size);
}

/* Zeroed, it is empty. It lives in the memory context where it first grows. */
#define ARRAY_OF(type)                                                                             \
    struct                                                                                         \
    {                                                                                              \
        type *items;                                                                               \
        Size count;                                                                                \
        Size capacity;                                                                             \
    }

#define ARRAY_RESERVE(array, needed)                                                               \
    ((void) ((Size) (needed) > (array).capacity &&                                                 \
             ((array).items = grow_array((array).items, &(array).capacity, (needed),               \
                                         sizeof(*(array).items)))))

/* Adds an item and returns its address. */
#define ARRAY_PUSH(array) (ARRAY_RESERVE(array, (array).count + 1), &(array).items[(array).count++])

#define ARRAY_SORT(array, compare)                                                                 \
    ((array).count > 1 ? qsort((array).items, (array).count, sizeof(*(array).items), compare)      \
                       : (void) 0)

#define BITMAP_WORDS(bits) (((Size) (bits) + 63) / 64)

static inline uint64 *
bitmap_create(Size bits)
{
    return allocate_zeroed_array(BITMAP_WORDS(bits), sizeof(uint64));
}

static inline bool
bitmap_test(const uint64 *bitmap, uint32 bit)
{
    return (bitmap[bit / 64] >> (bit % 64)) & 1;
}

static inline void
bitmap_set(uint64 *bitmap, uint32 bit)
{
    bitmap[bit / 64] |= UINT64CONST(1) << (bit % 64);
}

static inline void
bitmap_set_range(uint64 *bitmap, uint32 from, uint32 to)
{
    for (; from < to && from % 64 != 0; from++)
        bitmap_set(bitmap, from);
    for (; from + 64 <= to; from += 64)
        bitmap[from / 64] = PG_UINT64_MAX;
    for (; from < to; from++)
        bitmap_set(bitmap, from);
}

#endif
