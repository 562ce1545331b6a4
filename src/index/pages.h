/*
 * The backend's copies of the pages of small arrays that searches probe at random, such as the
 * documents' lengths. Pinning a chunk for each probe would cost more than the rest of a search.
 */
#ifndef SYNC_INDEX_INDEX_PAGES_H
#define SYNC_INDEX_INDEX_PAGES_H

constexpr int CACHED_PAGE_BYTES = 4096;
constexpr int CACHED_PAGES = 4096;

typedef struct CachedPage
{
    uint64 tag;     /* made from a segment's random id; consecutive within an array */
    uint64 version; /* for the pages that can change */
    uint8 *data;
} CachedPage;

extern CachedPage cached_pages[CACHED_PAGES];

/* A short connection keeps to the table's start: each page of it that is touched costs a fault. */
extern uint32 cached_page_mask;

extern CachedPage *page_cache_find_displaced(uint64 tag);

/* Returns NULL if the page is not held. */
static inline CachedPage *
page_cache_find(uint64 tag)
{
    CachedPage *page = &cached_pages[tag & cached_page_mask];

    return likely(page->tag == tag) ? page : page_cache_find_displaced(tag);
}

/* Whether the page could be stored without evicting another. */
extern bool page_cache_has_room(uint64 tag);

/* Keeps a copy of `length` bytes, padded with zeros. It can evict any other page. */
extern CachedPage *page_cache_store(uint64 tag, const uint8 *data, uint32 length);

/* The tag of an array's first page. */
static inline uint64
page_cache_tag(uint64 segment, uint64 array)
{
    return segment ^ (array + 1) * UINT64CONST(0x9E3779B97F4A7C15);
}

#endif
