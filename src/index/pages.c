#include "postgres.h"

#include "utils/memutils.h"

#include "index/pages.h"

constexpr int FIRST_PAGES = 128;

CachedPage cached_pages[CACHED_PAGES];
uint32 cached_page_mask = FIRST_PAGES - 1;

/* A page has a second place, so that arrays whose tags overlap do not keep evicting each other. */
static CachedPage *
second_place(uint64 tag)
{
    return &cached_pages[(tag * UINT64CONST(0xD6E8FEB86659FD93) >> 32) & cached_page_mask];
}

CachedPage *
page_cache_find_displaced(uint64 tag)
{
    CachedPage *page = second_place(tag);

    return page->tag == tag ? page : nullptr;
}

bool
page_cache_has_room(uint64 tag)
{
    return !cached_pages[tag & cached_page_mask].data || !second_place(tag)->data;
}

static CachedPage *
choose_place(uint64 tag)
{
    static uint32 evictions;
    CachedPage *held = page_cache_find(tag);
    CachedPage *first = &cached_pages[tag & cached_page_mask];
    CachedPage *second = second_place(tag);

    if (held)
        return held;
    if (!first->data)
        return first;
    return !second->data || evictions++ % 3 == 0 ? second : first;
}

CachedPage *
page_cache_store(uint64 tag, const uint8 *data, uint32 length)
{
    static MemoryContext context;
    static uint32 stores;

    if (++stores == FIRST_PAGES / 4)
        cached_page_mask = CACHED_PAGES - 1;
    if (!context)
        context = AllocSetContextCreate(TopMemoryContext, "sync_index pages", 0,
                                        ALLOCSET_DEFAULT_INITSIZE, 64 * CACHED_PAGE_BYTES);

    CachedPage *page = choose_place(tag);
    uint8 *copy = MemoryContextAlloc(context, CACHED_PAGE_BYTES);

    memcpy(copy, data, length);
    memset(copy + length, 0, CACHED_PAGE_BYTES - length);
    if (page->data)
        pfree(page->data);
    *page = (CachedPage){tag, 0, copy};
    return page;
}
