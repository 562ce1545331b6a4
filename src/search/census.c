#include "postgres.h"

#include "miscadmin.h"

#include "index/deletes.h"
#include "search/census.h"
#include "search/gather.h"

/* Seeking to each of a sample's documents pays once a term has this many times as many. */
constexpr int SEEK_RATIO = 8;

Census
census_create(Searcher *searcher)
{
    int count = searcher->view_count;
    Census census = {searcher, palloc(count * sizeof(Postings *)),
                     palloc(count * sizeof(WordCursor)), palloc(count * sizeof(TermEntry))};

    foreach_view (view, searcher)
    {
        census.postings[view->number] = postings_create(&view->segment);
        words_init(&census.words[view->number], &view->segment);
    }
    return census;
}

static uint64
stored_count(const Census *census)
{
    uint64 documents = 0;

    for (int i = 0; i < census->searcher->view_count; i++)
        documents += census->entries[i].documents;
    return documents;
}

uint64
census_find_term(Census *census, Key term)
{
    census->term = term;
    foreach_view (view, census->searcher)
        census->entries[view->number] = dictionary_find(&view->dictionary, term);
    return stored_count(census);
}

uint64
census_take_term(Census *census, const RecordUnion *walk)
{
    census->term = record_union_key(walk);
    for (int i = 0; i < walk->cursor_count; i++)
        census->entries[i] = (TermEntry){};
    for (int i = 0; i < walk->holder_count && dictionary_key_is_term(census->term); i++)
        census->entries[walk->holders[i]] = dictionary_entry(&walk->cursors[walk->holders[i]]);
    return stored_count(census);
}

static inline bool
is_there(View *view, Postings *postings, const FoundTerm *found, uint32 document)
{
    return (found->is_complete && !view->searcher->hides_spans) ||
           gather_weigh(view, postings, found, nullptr, document).is_visible;
}

/* Where nothing is hidden, only the deleted documents need a closer look. */
static uint32
count_live(View *view, Postings *postings, const FoundTerm *found, uint32 stored)
{
    if (view->segment.info.deleted == 0)
        return stored;
    postings_start(postings, &found->entry);
    for (uint32 document = postings_seek(postings, 0); document != NO_DOCUMENT;
         document = postings_next(postings))
        if (segment_is_deleted(&view->segment, document))
            stored -= stored > 0 && is_there(view, postings, found, document);
    return stored;
}

static uint32
count_in_view(Census *census, View *view, const FoundTerm *found, uint32 stored,
              const Sample *samples)
{
    const Sample *sample = samples ? &samples[view->number] : nullptr;
    Postings *postings = census->postings[view->number];
    uint32 count = 0;

    CHECK_FOR_INTERRUPTS();
    if (stored == 0 || (sample && sample->documents.count == 0))
        return 0;
    if (!sample && !searcher_hides(view->searcher))
        return count_live(view, postings, found, stored);
    postings_start(postings, &found->entry);
    if (sample && sample->documents.count * SEEK_RATIO < found->entry.documents)
    {
        for (Size i = 0; i < sample->documents.count; i++)
            if (postings_seek(postings, sample->documents.items[i]) == sample->documents.items[i])
                count += is_there(view, postings, found, sample->documents.items[i]);
        return count;
    }
    for (uint32 document = postings_seek(postings, 0); document != NO_DOCUMENT;
         document = postings_next(postings))
        if (bitmap_test(sample ? sample->bitmap : view->visible, document))
            count += is_there(view, postings, found, document);
    return count;
}

uint64
census_count_term(Census *census, const Sample *samples)
{
    uint64 count = 0;

    foreach_view (view, census->searcher)
    {
        FoundTerm found = {.entry = census->entries[view->number], .is_complete = true};

        count += count_in_view(census, view, &found, found.entry.documents, samples);
    }
    return count;
}

uint64
census_count_word(Census *census, Key word, const Sample *samples)
{
    uint64 count = 0;

    foreach_view (view, census->searcher)
    {
        const TermEntry *entry = &census->entries[view->number];
        WordCursor *words = &census->words[view->number];

        words_start(words, census->term, entry);
        if (!words_find(words, word))
            continue;

        FoundWord variant = {.variant = words->variant};
        FoundTerm found = {census->term, *entry, &variant, 1, !entry->has_variants};

        count += count_in_view(census, view, &found, words->documents, samples);
    }
    return count;
}

uint64
census_rarity_count(Census *census)
{
    return searcher_hides(census->searcher) ? census_count_term(census, nullptr)
                                            : stored_count(census);
}

uint32
census_frequency(Census *census, View *view, uint32 document)
{
    FoundTerm found = {.entry = census->entries[view->number], .is_complete = true};
    Postings *postings = census->postings[view->number];

    if (found.entry.documents == 0)
        return 0;
    postings_start(postings, &found.entry);
    if (postings_seek(postings, document) != document)
        return 0;
    return gather_weigh(view, postings, &found, nullptr, document).frequency;
}
