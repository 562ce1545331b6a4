#include "postgres.h"

#include <xxhash.h>

#include "common/pg_prng.h"
#include "utils/memutils.h"

#include "text/cache.h"

constexpr int FIRST_CAPACITY = 128;
constexpr int STRING_BLOCK_BYTES = 4096;

/* The tail of a long spelling's key. No UTF-8 has these bytes. */
constexpr uint32 LONG_KEY_TAIL = PG_UINT32_MAX;

typedef struct StoredForm
{
    uint8 word_length;
    uint8 term_length;
    uint8 term_offset; /* 0 where the term is the start of the word, as most stems are */
    bool is_stop_word;
    char bytes[FLEXIBLE_ARRAY_MEMBER];
} StoredForm;

const uint8 cache_length_masks[2 * SHORT_SPELLING_BYTES] = {0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF,
                                                            0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF};

static Slot *
allocate_slots(MemoryContext context, Size count)
{
    return MemoryContextAllocExtended(context, count * sizeof(Slot),
                                      MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
}

void
cache_reset(FormCache *cache, MemoryContext context)
{
    MemoryContextReset(context);
    *cache = (FormCache){
        .context = context,
        .seed = pg_prng_uint64(&pg_global_prng_state) | 1,
        .slots = allocate_slots(context, FIRST_CAPACITY),
        .mask = FIRST_CAPACITY - 1,
    };
}

SpellingKey
cache_long_key(const FormCache *cache, Slice spelling)
{
    uint64 head = XXH3_64bits_withSeed(spelling.bytes, spelling.length, cache->seed) | 1;

    return (SpellingKey){head, LONG_KEY_TAIL, cache_hash(cache, head, LONG_KEY_TAIL)};
}

static void
place_slot(FormCache *cache, Slot slot)
{
    uint32 place = cache_hash(cache, slot.head, slot.tail);

    while (cache->slots[place & cache->mask].head != 0)
        place++;
    cache->slots[place & cache->mask] = slot;
}

static void
grow_slots(FormCache *cache)
{
    Slot *old = cache->slots;
    Size old_count = (Size) cache->mask + 1;

    cache->slots = allocate_slots(cache->context, 2 * old_count);
    cache->mask = 2 * old_count - 1;
    for (Size i = 0; i < old_count; i++)
        if (old[i].head != 0)
            place_slot(cache, old[i]);
    pfree(old);
}

/* Returns the array, with room for one more than `count`. */
static void *
make_room(FormCache *cache, void *array, uint32 count, uint32 *capacity, Size item_size)
{
    if (count < *capacity)
        return array;

    uint32 larger = Max(2 * count, FIRST_CAPACITY);

    array = array == nullptr ? MemoryContextAlloc(cache->context, larger * item_size)
                             : repalloc_huge(array, larger * item_size);
    *capacity = larger;
    return array;
}

static void *
allocate_string(FormCache *cache, size_t length)
{
    if (length > STRING_BLOCK_BYTES)
        return MemoryContextAlloc(cache->context, length);
    if (length > cache->free_length)
    {
        cache->free_space = MemoryContextAlloc(cache->context, STRING_BLOCK_BYTES);
        cache->free_length = STRING_BLOCK_BYTES;
    }
    cache->free_space += length;
    cache->free_length -= length;
    return cache->free_space - length;
}

static void
add_form(FormCache *cache, const Form *form)
{
    bool is_start = form->term_length <= form->word_length &&
                    memcmp(form->term, form->word, form->term_length) == 0;
    StoredForm *stored = allocate_string(cache, sizeof(StoredForm) + form->word_length +
                                                    (is_start ? 0 : form->term_length));

    stored->word_length = form->word_length;
    stored->term_length = form->term_length;
    stored->term_offset = is_start ? 0 : form->word_length;
    stored->is_stop_word = form->is_stop_word;
    memcpy(stored->bytes, form->word, form->word_length);
    memcpy(stored->bytes + stored->term_offset, form->term, form->term_length);

    cache->forms = make_room(cache, cache->forms, cache->form_count, &cache->form_capacity,
                             sizeof(*cache->forms));
    cache->tags =
        make_room(cache, cache->tags, cache->form_count, &cache->tag_capacity, sizeof(uint8));
    cache->tags[cache->form_count] = form_tag(form);
    cache->forms[cache->form_count++] = stored;
}

static uint32
add_entry(FormCache *cache, Slice spelling, FormRange forms)
{
    spelling.bytes =
        memcpy(allocate_string(cache, spelling.length), spelling.bytes, spelling.length);
    cache->entries =
        make_room(cache, cache->entries, cache->entry_count, &cache->entry_capacity, sizeof(Entry));
    cache->entries[cache->entry_count] = (Entry){spelling, forms};
    return cache->entry_count++;
}

/* The slot comes last, so that running out of memory leaves the cache sound. */
FormRange
cache_add(FormCache *cache, SpellingKey key, Slice spelling, const Form *forms, int count)
{
    FormRange range = {cache->form_count, count};
    Slot slot = {key.head, key.tail, range.first};

    for (int i = 0; i < count; i++)
        add_form(cache, &forms[i]);
    if (count != 1 || spelling.length > SHORT_SPELLING_BYTES)
        slot.value = SLOT_HAS_ENTRY | add_entry(cache, spelling, range);
    if (cache->used > cache->mask / 2)
        grow_slots(cache);
    place_slot(cache, slot);
    cache->used++;
    return range;
}

Form
cache_form(const FormCache *cache, uint32 form)
{
    const StoredForm *stored = cache->forms[form];

    return (Form){
        .word = stored->bytes,
        .term = stored->bytes + stored->term_offset,
        .word_length = stored->word_length,
        .term_length = stored->term_length,
        .is_stop_word = stored->is_stop_word,
    };
}
