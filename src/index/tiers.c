#include "postgres.h"

#include "index/merge.h"
#include "index/tiers.h"

/* A segment is merged with all smaller ones once they add up to a given multiple of its size. */
constexpr double LAZY_MULTIPLE = 10.0;
constexpr double EAGER_MULTIPLE = 0.25;

/* A search pays for each segment, which shows only beside the little that small ones hold. */
constexpr int MAX_EAGER_BYTES = 16 * 1024 * 1024;

/* A segment this small is merged whenever there is a smaller one. */
constexpr int TINY_BYTES = CHUNK_BYTES;

/* A run rewrites at most this much, or this many times what it wrote, unless segments pile up. */
constexpr int MIN_ALLOWANCE_BYTES = 512 * 1024;
constexpr int ALLOWANCE_MULTIPLE = 32;
constexpr int MAX_WAITING_SEGMENTS = 2;

constexpr double MAX_DELETED_SHARE = 0.3;

static double
live_bytes(const SegmentInfo *info)
{
    return (double) info->bytes * (info->documents - info->deleted) / info->documents;
}

static int
compare_sizes(const void *a, const void *b)
{
    return COMPARE_NUMBERS(live_bytes(b), live_bytes(a));
}

static void
sort_by_size(Manifest *manifest)
{
    if (manifest->count > 1)
        qsort(manifest->segments, manifest->count, sizeof(SegmentInfo), compare_sizes);
}

static void
merge_from(Store *store, Manifest *manifest, int first, Size memory)
{
    SegmentInfo *segments = manifest->segments + first;

    *segments = merge_segments(store, segments, manifest->count - first, memory);
    manifest->count = first + 1;
    sort_by_size(manifest);
}

/* The largest segment that is due to be merged with all after it, or the last if there is none. */
static int
first_due(const Manifest *manifest, bool is_eager, double allowance)
{
    int first = manifest->count - 1;
    double smaller = 0;

    for (int i = manifest->count - 1; i >= 0; i--)
    {
        double size = live_bytes(&manifest->segments[i]);
        double multiple = is_eager && size <= MAX_EAGER_BYTES ? EAGER_MULTIPLE : LAZY_MULTIPLE;

        if (smaller + size > allowance)
            break;
        if (smaller >= size * multiple || (is_eager && size <= TINY_BYTES))
            first = i;
        smaller += size;
    }
    return first;
}

void
tiers_merge_during_run(Store *store, Manifest *manifest, Size memory)
{
    sort_by_size(manifest);

    int first = first_due(manifest, false, PG_UINT64_MAX);

    /* Sizes that fall slowly enough could otherwise fill the manifest. */
    first = manifest->count >= MAX_SEGMENTS / 2 ? Min(first, MAX_SEGMENTS / 4) : first;
    if (first < manifest->count - 1)
        merge_from(store, manifest, first, memory);
}

void
tiers_merge_after_run(Store *store, Manifest *manifest, uint64 written, Size memory)
{
    double allowance = Max(MIN_ALLOWANCE_BYTES, (double) written * ALLOWANCE_MULTIPLE);

    sort_by_size(manifest);

    int first_overdue = first_due(manifest, true, PG_UINT64_MAX);
    int first = first_due(manifest, true, allowance);

    while (first - first_overdue > MAX_WAITING_SEGMENTS)
        first = first_due(manifest, true, allowance *= 2);
    first = Min(first, MAX_SEGMENTS / 2 - 1);
    if (first < manifest->count - 1)
        merge_from(store, manifest, first, memory);
    for (SegmentInfo *info = manifest->segments; info < manifest->segments + manifest->count;
         info++)
        if (info->deleted > info->documents * MAX_DELETED_SHARE)
            *info = merge_segments(store, info, 1, memory);
    sort_by_size(manifest);
}

void
tiers_merge_all(Store *store, Manifest *manifest, Size memory)
{
    sort_by_size(manifest);
    if (manifest->count > 1 || (manifest->count == 1 && manifest->segments[0].deleted > 0))
        merge_from(store, manifest, 0, memory);
}
