/* Remembers the forms of each spelling. Every word of a build passes through cache_find. */
#ifndef SYNC_INDEX_TEXT_CACHE_H
#define SYNC_INDEX_TEXT_CACHE_H

#include "cpu.h"
#include "text/analyzer.h"

/* A spelling up to this long is its own key, so finding it reads one cache line. */
constexpr int SHORT_SPELLING_BYTES = 12;

/* In Slot.value: the rest is an index of `entries`, not a form's number. */
constexpr uint32 SLOT_HAS_ENTRY = 0x80000000;

typedef struct SpellingKey
{
    uint64 head; /* never 0 */
    uint32 tail;
    uint32 hash;
} SpellingKey;

typedef struct Slot
{
    uint64 head; /* 0 if the slot is empty */
    uint32 tail;
    uint32 value;
} Slot;

/* For a spelling that is long, or has other than one form. */
typedef struct Entry
{
    Slice spelling;
    FormRange forms;
} Entry;

typedef struct FormCache
{
    MemoryContext context;
    uint64 seed; /* random, so that no text can be made to collide */

    Slot *slots;
    uint32 mask;
    uint32 used;

    Entry *entries;
    uint32 entry_count;
    uint32 entry_capacity;

    const struct StoredForm **forms;
    uint32 form_count;
    uint32 form_capacity;
    uint8 *tags; /* by form */
    uint32 tag_capacity;

    char *free_space;
    size_t free_length;
} FormCache;

/* Empties the cache and its context, which is its alone. */
extern void cache_reset(FormCache *cache, MemoryContext context);

/* Copies the forms in, under a spelling that cache_find did not find. */
extern FormRange cache_add(FormCache *cache, SpellingKey key, Slice spelling, const Form *forms,
                           int count);

extern Form cache_form(const FormCache *cache, uint32 form);

extern SpellingKey cache_long_key(const FormCache *cache, Slice spelling);

/* Twelve bytes of ones, then twelve of zeros. */
extern const uint8 cache_length_masks[2 * SHORT_SPELLING_BYTES];

static inline uint32
cache_hash(const FormCache *cache, uint64 head, uint32 tail)
{
    uint64 mixed = (head + tail * UINT64CONST(0x9E3779B97F4A7C15)) * cache->seed;

    return ((mixed ^ mixed >> 32) * cache->seed) >> 32;
}

/* Sets the lower-case bit of each ASCII byte. Digits and the signs in words already have it. */
static inline uint64
lower_ascii_bytes(uint64 bytes)
{
    return bytes | (~bytes & UINT64CONST(0x8080808080808080)) >> 2;
}

/* `readable` is how many bytes may be read from the spelling's start. */
static inline SpellingKey
cache_key(const FormCache *cache, Slice spelling, size_t readable)
{
    char padded[SHORT_SPELLING_BYTES];
    uint64 head, head_mask;
    uint32 tail, tail_mask;

    if (unlikely(spelling.length > SHORT_SPELLING_BYTES))
        return cache_long_key(cache, spelling);
    if (unlikely(readable < SHORT_SPELLING_BYTES))
        spelling.bytes = memcpy(memset(padded, 0, sizeof(padded)), spelling.bytes, spelling.length);

    const uint8 *mask = cache_length_masks + SHORT_SPELLING_BYTES - spelling.length;

    memcpy(&head, spelling.bytes, sizeof(head));
    memcpy(&tail, spelling.bytes + sizeof(head), sizeof(tail));
    memcpy(&head_mask, mask, sizeof(head));
    memcpy(&tail_mask, mask + sizeof(head), sizeof(tail));
    head = lower_ascii_bytes(head) & head_mask;
    tail = lower_ascii_bytes(tail) & tail_mask;
    return (SpellingKey) {head, tail, cache_hash(cache, head, tail)};
}

static inline void
cache_prefetch(const FormCache *cache, SpellingKey key)
{
    PREFETCH(&cache->slots[key.hash & cache->mask]);
}

static inline bool
cache_find(const FormCache *cache, SpellingKey key, Slice spelling, FormRange *forms)
{
    for (uint32 place = key.hash;; place++)
    {
        const Slot *slot = &cache->slots[place & cache->mask];

        if (likely(slot->head == key.head && slot->tail == key.tail))
        {
            if (likely(!(slot->value & SLOT_HAS_ENTRY)))
            {
                *forms = (FormRange) {slot->value, 1};
                return true;
            }

            const Entry *entry = &cache->entries[slot->value & ~SLOT_HAS_ENTRY];

            *forms = entry->forms;
            if (spelling.length <= SHORT_SPELLING_BYTES ||
                slices_are_equal(entry->spelling, spelling))
                return true;
        }
        else if (slot->head == 0)
            return false;
    }
}

#endif
