/*
 * Reads a segment: its bytes, its sections, and the arrays in them.
 *
 * A pointer into a segment is valid only until the next read from any segment of its store.
 */
#ifndef SYNC_INDEX_INDEX_SEGMENT_H
#define SYNC_INDEX_INDEX_SEGMENT_H

#include "cpu.h"
#include "index/manifest.h"
#include "index/pages.h"

constexpr uint32 NO_DOCUMENT = PG_INT32_MAX;

constexpr int SEGMENT_MAGIC = 0x78646973; /* "sidx" */
constexpr int SEGMENT_FOOTER_BYTES = 20;
constexpr int SEGMENT_HAS_WEIGHTS = 1;
constexpr int SEGMENT_HAS_CHAMPIONS = 2;
constexpr int DIRECTORY_ENTRY_BYTES = 32;

/* The top byte of a section's name. The directory is sorted by name. */
typedef enum SectionKind
{
    SECTION_DOCUMENTS,
    SECTION_LENGTHS,
    SECTION_SOURCES,
    SECTION_KEY_HASHES,
    SECTION_TERMS,
    REQUIRED_SECTIONS,
    SECTION_COLUMN = REQUIRED_SECTIONS
} SectionKind;

#define SECTION_NAME(kind) ((uint64) (kind) << 56)

typedef struct Section
{
    uint64 name;
    uint64 offset;
    uint64 length;
    uint64 count; /* of its items */
} Section;

typedef struct Segment Segment;

/* Numbers of one width, read through the backend's page cache. */
typedef struct Array
{
    Segment *segment;
    uint64 offset;
    uint64 length;
    uint64 tag;
} Array;

struct Segment
{
    Store *store;
    SegmentInfo info;
    bool has_weights; /* some span's weight is not 1 */
    bool has_champions;
    float reference_length; /* the mean length that its block bounds were worked out for */
    uint64 directory;
    uint32 section_count;
    Section sections[REQUIRED_SECTIONS];
    Array lengths;
};

extern void segment_open(Segment *segment, Store *store, const SegmentInfo *info);

[[noreturn]] extern void segment_damaged(const Segment *segment, const char *problem);

extern Section segment_section(Segment *segment, uint32 number);

/* The number of the first section whose name is `name` or greater. */
extern uint32 segment_find_section(Segment *segment, uint64 name);

extern const uint8 *segment_fetch_bytes(Segment *segment, uint64 offset, uint64 length);

/* Points at `length` bytes, with READ_SLACK more after them. */
static inline const uint8 *
segment_bytes(Segment *segment, uint64 offset, uint32 length)
{
    uint64 number = offset / CHUNK_BYTES;
    uint64 within = offset % CHUNK_BYTES;
    const Pin *pin = store_slot(segment->store, segment->info.id, number);

    if (likely(pin_holds(pin, segment->info.id, number) &&
               within + length + READ_SLACK <= pin->length))
        return pin->data + within;
    return segment_fetch_bytes(segment, offset, length);
}

/* The most that segment_bytes could give from `offset` with no copy. It can be negative. */
static inline int64
segment_bytes_in_a_row(const Segment *segment, uint64 offset)
{
    return (int64) Min(CHUNK_BYTES - offset % CHUNK_BYTES, segment->info.bytes - offset) -
           READ_SLACK;
}

static inline void
segment_prefetch(const Segment *segment, uint64 offset, uint32 length)
{
    store_prefetch(segment->store, segment->info.id, offset, length);
}

/* Reads a varint and moves `offset` past it. */
static inline uint64
segment_read_varint(Segment *segment, uint64 *offset)
{
    const uint8 *start = segment_bytes(segment, *offset, 0);
    const uint8 *end = start;
    uint64 value = read_varint(&end);

    *offset += end - start;
    return value;
}

static inline Array
segment_array(Segment *segment, uint64 offset, uint64 length)
{
    return (Array) {segment, offset, length, page_cache_tag(segment->info.id, offset)};
}

extern const uint8 *array_fetch(const Array *array, uint64 byte);

/* Points at the item that starts at `byte`, which the caller has checked to be in the array. */
static inline const uint8 *
array_at(const Array *array, uint64 byte)
{
    const CachedPage *page = page_cache_find(array->tag + byte / CACHED_PAGE_BYTES);

    Assert(byte < array->length);
    return likely(page) ? page->data + byte % CACHED_PAGE_BYTES : array_fetch(array, byte);
}

/* A hint, which leaves alone a page that is not cached. `byte` need not be in the array. */
static inline void
array_prefetch(const Array *array, uint64 byte)
{
    const CachedPage *page = page_cache_find(array->tag + byte / CACHED_PAGE_BYTES);

    if (likely(page))
        PREFETCH(page->data + byte % CACHED_PAGE_BYTES);
}

static inline ShortFloat
segment_document_length(const Segment *segment, uint32 document)
{
    return load16(array_at(&segment->lengths, (uint64) document * sizeof(ShortFloat)));
}

static inline void
segment_prefetch_length(const Segment *segment, uint32 document)
{
    array_prefetch(&segment->lengths, (uint64) document * sizeof(ShortFloat));
}

#endif
