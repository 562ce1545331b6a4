#include "postgres.h"

#include <xxhash.h>

#include "miscadmin.h"

#include "index/deletes.h"
#include "index/keys.h"

/* Hashes are spread evenly, so a few guesses come close. Halving then bounds the worst case. */
constexpr int INTERPOLATED_GUESSES = 6;

/* A guess tries this many entries, among which a search needs no branch. */
constexpr uint32 ENTRIES_PER_GUESS = 32;

/* How many documents to step over, deleted or not, before a look-up by hash is cheaper. */
constexpr int DOCUMENTS_TO_TRY = 4;

/* A walk over sorted hashes prefetches around where it expects a later one, unless that is near. */
constexpr int HASHES_AHEAD = 3;
constexpr int ENTRIES_AROUND_GUESS = 24;

uint32
key_hash(int32 source, Key key)
{
    return XXH3_64bits_withSeed(key.bytes, key.length, (uint32) source) >> 32;
}

Pair
segment_key_hash_entry(Segment *segment, uint32 number)
{
    uint64 offset = segment->sections[SECTION_KEY_HASHES].offset + (uint64) number * sizeof(uint64);
    Pair entry = load64(segment_bytes(segment, offset, sizeof(uint64)));

    if (pair_second(entry) >= segment->info.documents)
        segment_damaged(segment, "a key's document is missing");
    return entry;
}

void
key_finder_open(KeyFinder *finder, Segment *segment)
{
    *finder = (KeyFinder){.segment = segment};
    documents_open(&finder->documents, segment);
}

static inline uint32
hash_in(const uint8 *entries, uint32 index)
{
    return pair_first(load64(entries + index * sizeof(Pair)));
}

/* The first entry from `low` on whose hash is `hash` or greater. None there is below `low_hash`. */
static uint32
find_hash(Segment *segment, uint32 hash, uint32 low, uint64 low_hash)
{
    uint64 section = segment->sections[SECTION_KEY_HASHES].offset;
    uint32 high = segment->info.documents;
    uint64 high_hash = PG_UINT32_MAX;

    for (int guesses = 0; low < high; guesses++)
    {
        uint32 count = Min(ENTRIES_PER_GUESS, high - low);
        uint32 distance = guesses < INTERPOLATED_GUESSES
                              ? (hash - low_hash) * (high - low) / (high_hash - low_hash + 1)
                              : (high - low) / 2;
        uint32 first = Min(low + Max(distance, count / 2) - count / 2, high - count);
        const uint8 *entries =
            segment_bytes(segment, section + (uint64) first * sizeof(Pair), count * sizeof(Pair));

        if (hash_in(entries, count - 1) < hash)
        {
            low = first + count;
            low_hash = hash_in(entries, count - 1);
        }
        else if (first > low && hash_in(entries, 0) >= hash)
        {
            high = first;
            high_hash = hash_in(entries, 0);
        }
        else
        {
            uint32 below = 0;

            for (; count > 1; count -= count / 2)
                below += count / 2 & -(uint32) (hash_in(entries, below + count / 2 - 1) < hash);
            return first + below;
        }
    }
    return low;
}

static bool
try_document(KeyFinder *finder, uint32 document, int32 source, Key key)
{
    records_move_to(&finder->documents, document);
    if (!records_key_equals(&finder->documents, key) ||
        segment_source(finder->segment, &finder->run, document) != source ||
        segment_is_deleted(finder->segment, document))
        return false;
    finder->expected = document + 1;
    return true;
}

static bool
try_expected(KeyFinder *finder, int32 source, Key key, uint32 tries)
{
    uint32 end = Min(finder->expected + tries, finder->segment->info.documents);

    for (uint32 document = finder->expected; document < end; document++)
        if (try_document(finder, document, source, key))
            return true;
    return false;
}

static bool
try_hash(KeyFinder *finder, int32 source, Key key, uint32 hash)
{
    Segment *segment = finder->segment;

    for (uint32 number = find_hash(segment, hash, 0, 0); number < segment->info.documents; number++)
    {
        Pair entry = segment_key_hash_entry(segment, number);

        if (pair_first(entry) != hash)
            break;
        if (try_document(finder, pair_second(entry), source, key))
            return true;
        CHECK_FOR_INTERRUPTS();
    }
    return false;
}

int
key_finders_find(KeyFinder *finders, int count, int32 source, Key key)
{
    if (count == 0)
        return -1;
    for (int i = 0; i < count; i++)
        if (try_expected(&finders[i], source, key, 1))
            return i;

    /* The first segment is the largest. */
    if (try_expected(&finders[0], source, key, DOCUMENTS_TO_TRY))
        return 0;

    uint32 hash = key_hash(source, key);

    for (int i = 0; i < count; i++)
        if (try_hash(&finders[i], source, key, hash))
            return i;
    return -1;
}

/* Pairs of a document and the number of a key with its hash. */
static Pairs
match_hashes(Segment *segment, const Pairs *hashes)
{
    uint64 documents = segment->info.documents;
    uint64 section = segment->sections[SECTION_KEY_HASHES].offset;
    Pairs matches = {};
    uint32 at = 0;
    uint32 hash_at = pair_first(segment_key_hash_entry(segment, 0));

    for (Size i = 0; i < hashes->count; i++)
    {
        uint32 hash = pair_first(hashes->items[i]);

        if (hash_at < hash)
        {
            uint64 later = pair_first(hashes->items[Min(i + HASHES_AHEAD, hashes->count - 1)]);
            uint64 guess = at + ((later - hash_at) * documents >> 32);

            CHECK_FOR_INTERRUPTS();
            if (guess - at > HASHES_AHEAD * ENTRIES_AROUND_GUESS)
                segment_prefetch(segment, section + (guess - ENTRIES_AROUND_GUESS) * sizeof(Pair),
                                 2 * ENTRIES_AROUND_GUESS * sizeof(Pair));
            if ((at = find_hash(segment, hash, at + 1, hash_at)) == documents)
                break;
            hash_at = pair_first(segment_key_hash_entry(segment, at));
        }
        for (uint32 number = at; hash_at == hash && number < documents; number++)
        {
            Pair entry = segment_key_hash_entry(segment, number);

            if (pair_first(entry) != hash)
                break;
            *ARRAY_PUSH(matches) = pair_of(pair_second(entry), pair_second(hashes->items[i]));
        }
    }
    return matches;
}

void
segment_mark_keys(Segment *segment, int32 source, const Key *keys, const Pairs *hashes,
                  uint64 *bitmap)
{
    Pairs matches = match_hashes(segment, hashes);
    KeyFinder finder;

    key_finder_open(&finder, segment);
    pairs_sort_by_first(matches.items, matches.count);
    for (Size i = 0; i < matches.count; i++)
    {
        uint32 document = pair_first(matches.items[i]);
        uint32 later = pair_first(matches.items[Min(i + RECORDS_AHEAD, matches.count - 1)]);

        CHECK_FOR_INTERRUPTS();
        if (later - document > 4 * RECORDS_AHEAD)
            records_prefetch(&finder.documents, later);
        if (try_document(&finder, document, source, keys[pair_second(matches.items[i])]))
            bitmap_set(bitmap, document);
    }
}
