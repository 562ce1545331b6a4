/*
 * A counting sort on the analyzer's forms. Each pass gathers the occurrences of a few consecutive
 * terms, few enough to stay in the processor's cache.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "cpu.h"
#include "index/dictionary.h"
#include "index/invert.h"
#include "index/strips.h"

/* A pass holds this part of the tokens. Any two in a row hold more, which bounds their number. */
constexpr int PASS_FRACTION = 64;

static_assert(2 * PASS_FRACTION + 1 < NO_PASS, "a pass's number must fit in a byte");

/* Per form: its share of the dictionary's spool, and of the irregular words. */
constexpr int WRITING_BYTES_PER_FORM = 32;

/* Forms are read in the dictionary's order, which is at random in memory. */
constexpr int FORMS_AHEAD = 16;

/* By rank. A term's forms share the counters of the first, which is its most common word's. */
typedef struct Route
{
    uint32 leader;
    uint32 variant;
    uint32 next_slot;
    uint32 count;
} Route;

typedef struct Inverter
{
    Batch *batch;
    TermWriter *writer;
    uint32 *counts;   /* by token */
    SortedKeys forms; /* their terms and tokens, by rank */
    Route *routes;
    ARRAY_OF(uint32) pass_ends; /* ranks */
    Strips strips;
    Occurrence *found; /* in one strip */
    Occurrence *slots;
    Size capacity;
    ARRAY_OF(Key) words;
    SortedKeys irregular_words;
} Inverter;

static Size
pass_capacity(const Batch *batch)
{
    return Max(batch->tokens.count / PASS_FRACTION + 1, Min(batch->tokens.count, MAX_STRIP_TOKENS));
}

Size
invert_memory(const Batch *batch)
{
    return pass_capacity(batch) * sizeof(Occurrence) + strips_memory(batch) +
           analyzer_form_count(batch->analyzer) *
               (sizeof(Route) + sizeof(SortedKey) + WRITING_BYTES_PER_FORM);
}

static void
write_joined_rows(Batch *batch, TermWriter *writer)
{
    const SortedKey *rows = batch->joined_rows.items;
    Size count = batch->joined_rows.count;

    if (count > 0)
        sort_keys(batch->joined_rows.items, count);
    for (Size i = 0; i < count;)
    {
        Key key = key_of_sorted(&rows[i]);

        term_writer_start(writer, key, nullptr, 0);
        for (; i < count && key_equals(key_of_sorted(&rows[i]), key); i++)
            term_writer_add(writer, &(Occurrence){rows[i].number, 0, 0, UNIT_WEIGHT, 0}, 1);
        term_writer_end(writer);
    }
}

static void
count_and_sort_forms(Inverter *inverter)
{
    const Batch *batch = inverter->batch;
    uint32 form_count = analyzer_form_count(batch->analyzer);
    uint32 *counts = allocate_zeroed_array(form_count + 1, sizeof(uint32));

    for (Size i = 0; i < batch->tokens.count; i++)
        counts[batch->tokens.items[i] & ~AT_SAME_POSITION]++;
    ARRAY_RESERVE(inverter->forms, form_count + 1);
    for (uint32 token = 1; token <= form_count; token++)
    {
        if (counts[token] == 0)
            continue;

        Form form = analyzer_form(batch->analyzer, token - 1);

        *ARRAY_PUSH(inverter->forms) = sorted_key((Key){form.term, form.term_length}, token);
    }
    sort_keys(inverter->forms.items, inverter->forms.count);
    inverter->counts = counts;
}

static inline void
prefetch_after(const Inverter *inverter, Size rank)
{
    const SortedKey *later =
        &inverter->forms.items[Min(rank + FORMS_AHEAD, inverter->forms.count - 1)];

    PREFETCH(later->bytes);
    analyzer_prefetch_form(inverter->batch->analyzer, later->number - 1);
}

static Key
word_of(const Inverter *inverter, const SortedKey *sorted)
{
    Form form = analyzer_form(inverter->batch->analyzer, sorted->number - 1);

    return (Key){form.word, form.word_length};
}

static int
compare_form_words(const void *a, const void *b, void *inverter)
{
    return key_compare(word_of(inverter, a), word_of(inverter, b));
}

static int
compare_word_counts(const void *a, const void *b, void *inverter)
{
    const uint32 *counts = ((const Inverter *) inverter)->counts;
    int order = COMPARE_NUMBERS(counts[((const SortedKey *) b)->number],
                                counts[((const SortedKey *) a)->number]);

    return order != 0 ? order : compare_form_words(a, b, inverter);
}

/*
 * Several forms can have one word, as "Cafe" and "cafe" do. This gives each form its word's count,
 * and sorts the forms with the most common word first.
 */
static void
sort_by_word(Inverter *inverter, SortedKey *forms, Size count)
{
    uint32 *counts = inverter->counts;

    qsort_arg(forms, count, sizeof(SortedKey), compare_form_words, inverter);
    for (Size first = 0, end; first < count; first = end)
    {
        uint32 sum = counts[forms[first].number];

        for (end = first + 1;
             end < count && compare_form_words(&forms[first], &forms[end], inverter) == 0; end++)
            sum += counts[forms[end].number];
        for (Size i = first; i < end; i++)
            counts[forms[i].number] = sum;
    }
    qsort_arg(forms, count, sizeof(SortedKey), compare_word_counts, inverter);
}

/* Ranks one term's forms, numbers their words, and counts its occurrences. */
static void
route_term(Inverter *inverter, Size first, Size end)
{
    SortedKey *forms = inverter->forms.items;
    uint32 occurrences = 0;
    uint32 words = 0;

    if (end - first > 1)
        sort_by_word(inverter, forms + first, end - first);
    for (Size rank = first; rank < end; rank++)
    {
        prefetch_after(inverter, rank);
        if (rank == first || compare_form_words(&forms[rank - 1], &forms[rank], inverter) != 0)
        {
            occurrences += inverter->counts[forms[rank].number];
            words++;
        }
        inverter->routes[rank] = (Route){.leader = first, .variant = words - 1};
    }
    inverter->routes[first].count = occurrences;
}

static void
route_forms(Inverter *inverter)
{
    const SortedKey *forms = inverter->forms.items;

    inverter->routes = allocate_array(inverter->forms.count, sizeof(Route));
    for (Size first = 0, end; first < inverter->forms.count; first = end)
    {
        CHECK_FOR_INTERRUPTS();
        for (end = first + 1; end < inverter->forms.count; end++)
            if (compare_sorted_bytes(&forms[end], &forms[first]) != 0)
                break;
        route_term(inverter, first, end);
    }
}

/* Gives each term a pass and its slots there. One that is too large has a pass to itself. */
static void
plan_passes(Inverter *inverter)
{
    uint32 *ranks = inverter->counts; /* which are no longer needed */
    uint8 *passes = allocate_array(analyzer_form_count(inverter->batch->analyzer) + 1, 1);
    Size used = 0;

    for (Size rank = 0; rank < inverter->forms.count; rank++)
    {
        Route *route = &inverter->routes[rank];
        uint32 token = inverter->forms.items[rank].number;

        if (route->leader == rank && used > 0 && used + route->count > inverter->capacity)
        {
            *ARRAY_PUSH(inverter->pass_ends) = rank;
            used = 0;
        }
        route->next_slot = used;
        used += route->count;
        ranks[token] = rank;
        passes[token] = inverter->pass_ends.count;
    }
    *ARRAY_PUSH(inverter->pass_ends) = inverter->forms.count;
    ranks[NO_FORM] = inverter->forms.count;
    passes[NO_FORM] = NO_PASS;
    inverter->strips = strips_cut(inverter->batch, ranks, passes, inverter->forms.count);
    pfree(ranks);
    pfree(passes);
}

/* Moves one strip's occurrences of the current pass to their terms' slots. */
static void
place_strip(Inverter *inverter, Size strip, uint32 end_rank)
{
    Route *routes = inverter->routes;
    Occurrence *slots = inverter->slots;
    const Occurrence *found = inverter->found;
    int count = strips_take(&inverter->strips, strip, end_rank, inverter->found);

    CHECK_FOR_INTERRUPTS();
    for (int i = 0; i < count; i++)
    {
        const Route *route = &routes[found[i].variant];
        Occurrence *slot = &slots[routes[route->leader].next_slot++];

        *slot = found[i];
        slot->variant = route->variant;
    }
}

static bool
is_large(const Inverter *inverter, Size rank)
{
    return inverter->routes[rank].count > inverter->capacity;
}

static void
write_large_term(Inverter *inverter, Route *route, uint32 end_rank)
{
    for (Size strip = 0; strip < inverter->strips.count; strip++)
    {
        route->next_slot = 0;
        place_strip(inverter, strip, end_rank);
        term_writer_add(inverter->writer, inverter->slots, route->next_slot);
    }
}

static void
add_word(Inverter *inverter, Key word, Key term)
{
    Batch *batch = inverter->batch;

    *ARRAY_PUSH(inverter->words) = word;
    if (key_starts_with(word, term))
        return;
    batch->scratch.len = 0;
    append_irregular_word_key(&batch->scratch, word, term);
    *ARRAY_PUSH(inverter->irregular_words) =
        sorted_key(batch_keep(batch, buffer_key(&batch->scratch)), 0);
}

/* Writes the term whose forms start at rank `first`. Returns where the next term's start. */
static Size
write_term(Inverter *inverter, Size first)
{
    const SortedKey *forms = inverter->forms.items;
    Key term = key_of_sorted(&forms[first]);
    Route *route = &inverter->routes[first];
    Size end = first;

    inverter->words.count = 0;
    for (; end < inverter->forms.count && inverter->routes[end].leader == first; end++)
    {
        prefetch_after(inverter, end);
        if (inverter->routes[end].variant == inverter->words.count)
            add_word(inverter, word_of(inverter, &forms[end]), term);
    }
    term_writer_start(inverter->writer, term, inverter->words.items, inverter->words.count);
    if (is_large(inverter, first))
        write_large_term(inverter, route, end);
    else
        term_writer_add(inverter->writer, inverter->slots + route->next_slot - route->count,
                        route->count);
    term_writer_end(inverter->writer);
    return end;
}

static void
write_passes(Inverter *inverter)
{
    inverter->found = allocate_array(Min(inverter->capacity, MAX_STRIP_TOKENS), sizeof(Occurrence));
    inverter->slots = allocate_array(inverter->capacity, sizeof(Occurrence));
    for (Size pass = 0, rank = 0; rank < inverter->forms.count; pass++)
    {
        uint32 end_rank = inverter->pass_ends.items[pass];

        for (Size strip = 0; strip < inverter->strips.count && !is_large(inverter, rank); strip++)
            place_strip(inverter, strip, end_rank);
        while (rank < end_rank)
            rank = write_term(inverter, rank);
    }
    pfree(inverter->slots);
}

static void
write_irregular_words(Inverter *inverter)
{
    SortedKeys *words = &inverter->irregular_words;

    if (words->count > 0)
        sort_keys(words->items, words->count);
    for (Size i = 0; i < words->count; i++)
        term_writer_add_irregular_word(inverter->writer, key_of_sorted(&words->items[i]));
}

void
invert_batch(Batch *batch, Output *output)
{
    Inverter inverter = {
        .batch = batch, .writer = term_writer_begin(output), .capacity = pass_capacity(batch)};

    write_joined_rows(batch, inverter.writer);
    count_and_sort_forms(&inverter);
    route_forms(&inverter);
    plan_passes(&inverter);
    write_passes(&inverter);
    write_irregular_words(&inverter);
    term_writer_finish(inverter.writer);
}
