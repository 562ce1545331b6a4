#include "postgres.h"

#include "port/pg_bitutils.h"

#include "index/deletes.h"

constexpr Size WORDS_PER_PAGE = CACHED_PAGE_BYTES / sizeof(uint64);

/* In place of an array's offset: no array starts here. */
constexpr uint64 DELETES_ARRAY = UINT64CONST(1) << 62;

const uint8 *
deletes_page(Segment *segment, uint32 page)
{
    uint64 tag = page_cache_tag(segment->info.id, DELETES_ARRAY) + page;
    CachedPage *cached = page_cache_find(tag);

    if (likely(cached && cached->version == segment->info.deletes_version))
        return cached->data;

    const Pin *pin = store_pin(segment->store, segment->info.id, deletes_chunk_number(page));

    if (!pin || pin->length > CACHED_PAGE_BYTES)
        segment_damaged(segment, "a page of deleted documents is missing");
    cached = page_cache_store(tag, pin->data, pin->length);
    cached->version = segment->info.deletes_version;
    return cached->data;
}

uint64
deletes_word(Segment *segment, uint32 word)
{
    if (segment->info.deleted == 0)
        return 0;
    return load64(deletes_page(segment, word / WORDS_PER_PAGE) +
                  word % WORDS_PER_PAGE * sizeof(uint64));
}

void
deletes_create(Store *store, const SegmentInfo *info)
{
    for (uint32 page = 0; page < deletes_page_count(info); page++)
        store_insert(store, info->id, deletes_chunk_number(page), "", 0);
}

/* Returns how many of the documents were not deleted before. */
static uint32
add_to_page(Segment *segment, uint32 page, const uint64 *added)
{
    uint8 data[CACHED_PAGE_BYTES];
    int length = 0;
    uint32 count = 0;

    for (uint32 i = 0; i < WORDS_PER_PAGE; i++)
    {
        uint64 before = deletes_word(segment, page * WORDS_PER_PAGE + i);

        store64(data + i * sizeof(uint64), before | added[i]);
        count += pg_popcount64(added[i] & ~before);
        if ((before | added[i]) != 0)
            length = (i + 1) * sizeof(uint64);
    }
    store_replace(segment->store, segment->info.id, deletes_chunk_number(page), data, length);
    return count;
}

void
deletes_add(Segment *segment, uint64 *const *pages)
{
    uint32 count = 0;

    for (uint32 page = 0; page < deletes_page_count(&segment->info); page++)
        if (pages[page])
            count += add_to_page(segment, page, pages[page]);
    segment->info.deleted += count;
    segment->info.deletes_version = store_random_id();
}
