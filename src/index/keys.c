#include "postgres.h"

#include <xxhash.h>

#include "miscadmin.h"

#include "index/deletes.h"
#include "index/keys.h"

/* Hashes are spread evenly, so a few guesses come close. Halving then bounds the worst case. */
#define INTERPOLATED_GUESSES 6

/* How many documents to step over, deleted or not, before a look-up by hash is cheaper. */
#define DOCUMENTS_TO_TRY 4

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

/* The number of the first entry whose hash is `hash` or greater. */
static uint32
find_hash(Segment *segment, uint32 hash)
{
    uint32 low = 0;
    uint32 high = segment->info.documents;
    uint64 low_hash = 0;
    uint64 high_hash = PG_UINT32_MAX;

    for (int guesses = 0; low < high; guesses++)
    {
        uint32 guess = low + (guesses < INTERPOLATED_GUESSES
                                  ? (hash - low_hash) * (high - low) / (high_hash - low_hash + 1)
                                  : (high - low) / 2);
        uint32 found = pair_first(segment_key_hash_entry(segment, guess));

        if (found < hash)
        {
            low = guess + 1;
            low_hash = found;
        }
        else
        {
            high = guess;
            high_hash = found;
        }
    }
    return low;
}

static bool
try_document(KeyFinder *finder, uint32 document, int32 source, Key key)
{
    records_move_to(&finder->documents, document);
    if (!key_equals(records_key(&finder->documents), key) ||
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

    for (uint32 number = find_hash(segment, hash); number < segment->info.documents; number++)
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
