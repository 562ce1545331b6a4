#include "postgres.h"

#include "miscadmin.h"

#include "search/gather.h"

/* Each edit after the first divides a typo's frequency by this. */
constexpr int EDIT_PENALTY = 4;

typedef struct Gathering Gathering;

/* Is called with the postings at a visible document. */
typedef void (*PostingVisitor)(Gathering *gathering, const FoundTerm *found, uint32 document);

struct Gathering
{
    View *view;
    const Clause *word;
    const int *fields;
    const uint64 *within;
    PostingVisitor visit;
    Postings *postings;
    Pairs pairs;
};

/* The positions in the current document of the words that were found. */
static const PositionReader *
found_positions(Postings *postings, const FoundTerm *found)
{
    PositionReader *reader = postings_positions(postings, !found->is_complete);
    Size kept = 0;

    if (found->is_complete)
        return reader;
    for (Size i = 0; i < reader->positions.count; i++)
        if (found_term_word(found, reader->variants.items[i]))
            reader->positions.items[kept++] = reader->positions.items[i];
    reader->positions.count = kept;
    return reader;
}

/* Leaves one pair for each document. A word's alternatives are the same occurrences again. */
static void
combine_frequencies(Gathering *gathering)
{
    Pair *pairs = gathering->pairs.items;
    Size kept = 0;

    pairs_sort_by_first(pairs, gathering->pairs.count);
    for (Size i = 0; i < gathering->pairs.count; i++)
    {
        if (kept == 0 || pair_first(pairs[kept - 1]) != pair_first(pairs[i]))
            pairs[kept++] = pairs[i];
        else if (gathering->word->kind == CLAUSE_TERM)
            pairs[kept - 1] = Max(pairs[kept - 1], pairs[i]);
        else
            pairs[kept - 1] =
                pair_of(pair_first(pairs[i]),
                        Min(pair_second(pairs[kept - 1]) + pair_second(pairs[i]), MAX_FREQUENCY));
    }
    gathering->pairs.count = kept;
}

Weighing
gather_weigh(View *view, Postings *postings, const FoundTerm *found, const int *fields,
             uint32 document)
{
    if (found->is_complete && !fields && !view_hides_spans(view, document))
        return (Weighing){true, postings_frequency(postings)};

    const PositionReader *reader = found_positions(postings, found);

    return view_weigh(view, document, fields, reader->positions.items, reader->positions.count);
}

/*
 * A term's words can lie at different distances from a typo. Which of them a segment has must not
 * show in a score, so each distance is gathered on its own, with the first word standing for all.
 */
static uint32
typo_frequency(const FoundTerm *found, uint32 frequency)
{
    if (found->word_count == 0)
        return frequency > 0 ? MAX_FREQUENCY : 0;
    return found->words[0].edits > 1 ? (frequency + EDIT_PENALTY - 1) / EDIT_PENALTY : frequency;
}

static void
add_frequency(Gathering *gathering, const FoundTerm *found, uint32 document)
{
    Weighing weighing =
        gather_weigh(gathering->view, gathering->postings, found, gathering->fields, document);

    if (gathering->word->kind == CLAUSE_TYPO)
        weighing.frequency = typo_frequency(found, weighing.frequency);
    if (weighing.is_visible)
        *ARRAY_PUSH(gathering->pairs) = pair_of(document, weighing.frequency);
    if (gathering->pairs.count > (Size) gathering->view->segment.info.documents * 2)
        combine_frequencies(gathering);
}

static void
add_positions(Gathering *gathering, const FoundTerm *found, uint32 document)
{
    const PositionReader *reader = found_positions(gathering->postings, found);

    for (Size i = 0; i < reader->positions.count; i++)
        *ARRAY_PUSH(gathering->pairs) = pair_of(document, reader->positions.items[i]);
}

static void
gather_term(Gathering *gathering, const FoundTerm *found)
{
    Postings *postings = gathering->postings;

    postings_start(postings, &found->entry);
    for (uint32 document = postings_seek(postings, 0); document != NO_DOCUMENT;
         document = postings_next(postings))
    {
        CHECK_FOR_INTERRUPTS();
        if ((!gathering->within || bitmap_test(gathering->within, document)) &&
            view_shows(gathering->view, document))
            gathering->visit(gathering, found, document);
    }
}

static void
gather_words(Gathering *gathering, const FoundTerm *found, bool are_far)
{
    FoundTerm part = *found;

    part.words = palloc(found->word_count * sizeof(FoundWord));
    part.word_count = 0;
    for (int i = 0; i < found->word_count; i++)
        if ((found->words[i].edits > 1) == are_far)
            part.words[part.word_count++] = found->words[i];
    part.is_complete &= part.word_count == found->word_count;
    if (part.word_count > 0)
        gather_term(gathering, &part);
    pfree(part.words);
}

static void
gather_found_term(const FoundTerm *found, void *context)
{
    Gathering *gathering = context;

    if (gathering->word->kind == CLAUSE_TYPO)
    {
        gather_words(gathering, found, false);
        gather_words(gathering, found, true);
    }
    else
        gather_term(gathering, found);
}

static void
gather_form(Gathering *gathering, const Form *form)
{
    FoundTerm found = {.entry = dictionary_find(&gathering->view->dictionary, term_of_form(form)),
                       .is_complete = true};

    if (found.entry.documents > 0)
        gather_term(gathering, &found);
}

static void
gather(Gathering *gathering)
{
    const Clause *word = gathering->word;
    Pattern pattern = {{word->form.word, word->form.word_length},
                       word->kind == CLAUSE_PREFIX ? PREFIX_PATTERN : word->max_edits};
    ListCell *cell;

    gathering->postings = postings_create(&gathering->view->segment);
    if (word->kind != CLAUSE_PREFIX)
    {
        gather_form(gathering, &word->form);
        foreach (cell, word->alternatives)
            gather_form(gathering, lfirst(cell));
    }
    if (word->kind != CLAUSE_TERM)
        vocabulary_walk(&gathering->view->segment, pattern, gather_found_term, gathering);
    postings_destroy(gathering->postings);
}

uint32
gather_frequencies(View *view, const Clause *word, const int *fields, Pairs *matches)
{
    Gathering gathering = {.view = view, .word = word, .fields = fields, .visit = add_frequency};

    gather(&gathering);
    combine_frequencies(&gathering);
    *matches = gathering.pairs;
    matches->count = 0;
    for (Size i = 0; i < gathering.pairs.count; i++)
        if (pair_second(matches->items[i]) > 0)
            matches->items[matches->count++] = matches->items[i];
    return gathering.pairs.count;
}

Pairs
gather_positions(View *view, const Clause *word, const uint64 *within)
{
    Gathering gathering = {.view = view, .word = word, .within = within, .visit = add_positions};
    Size kept = 0;

    gather(&gathering);
    pairs_sort(gathering.pairs.items, gathering.pairs.count);
    for (Size i = 0; i < gathering.pairs.count; i++)
        if (kept == 0 || gathering.pairs.items[i] != gathering.pairs.items[kept - 1])
            gathering.pairs.items[kept++] = gathering.pairs.items[i];
    gathering.pairs.count = kept;
    return gathering.pairs;
}
