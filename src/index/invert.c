/*
 * A counting sort on the analyzer's form numbers. Each pass over the tokens gathers the occurrences
 * of as many consecutive terms as memory allows.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "index/dictionary.h"
#include "index/invert.h"
#include "index/term_writer.h"

/* The least memory is enough for about this many passes. */
#define MOST_PASSES 8

/* Per form: its share of the dictionary's spool, and of the irregular words. */
#define WRITING_BYTES_PER_FORM 32

/* Indexed by token. The forms of one term share the counters of the most common one. */
typedef struct Route
{
    uint32 leader;
    uint32 variant;
    uint32 next_slot;
    uint32 count;
} Route;

typedef struct Slot
{
    uint32 span;
    uint32 position;
    uint32 variant;
} Slot;

typedef struct Inverter
{
    Batch *batch;
    TermWriter *writer;
    Route *routes;
    SortedKeys forms; /* their terms and tokens */
    Slot *slots;
    Size capacity;
    bool *is_in_pass; /* by token */
    ARRAY_OF(Key) words;
    SortedKeys irregular_words;
} Inverter;

Size
invert_least_memory(const Batch *batch)
{
    return batch->tokens.count * sizeof(Slot) / MOST_PASSES +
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

        term_writer_start(writer, key, NULL, 0);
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
    Route *routes = allocate_zeroed_array(form_count + 1, sizeof(Route));

    for (Size i = 0; i < batch->tokens.count; i++)
        routes[batch->tokens.items[i] & ~AT_SAME_POSITION].count++;
    ARRAY_RESERVE(inverter->forms, form_count + 1);
    for (uint32 token = 1; token <= form_count; token++)
    {
        if (routes[token].count == 0)
            continue;

        Form form = analyzer_form(batch->analyzer, token - 1);

        *ARRAY_PUSH(inverter->forms) = sorted_key((Key){form.term, form.term_length}, token);
    }
    sort_keys(inverter->forms.items, inverter->forms.count);
    inverter->routes = routes;
    inverter->is_in_pass = allocate_zeroed_array(form_count + 1, sizeof(bool));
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
compare_word_counts(const void *left, const void *right, void *routes)
{
    const Route *a = (Route *) routes + ((const SortedKey *) left)->number;
    const Route *b = (Route *) routes + ((const SortedKey *) right)->number;

    return a->count != b->count ? COMPARE_NUMBERS(b->count, a->count)
                                : COMPARE_NUMBERS(a->variant, b->variant);
}

/*
 * Several forms can have one word, as "Cafe" and "cafe" do. This gives each form its word's count
 * and a number for that word, and sorts the forms with the most common word first.
 */
static void
sort_by_word(Inverter *inverter, SortedKey *forms, Size count)
{
    Route *routes = inverter->routes;

    qsort_arg(forms, count, sizeof(SortedKey), compare_form_words, inverter);
    for (Size first = 0, end; first < count; first = end)
    {
        Route word = {.variant = first, .count = routes[forms[first].number].count};

        for (end = first + 1;
             end < count && compare_form_words(&forms[first], &forms[end], inverter) == 0; end++)
            word.count += routes[forms[end].number].count;
        for (Size i = first; i < end; i++)
            routes[forms[i].number] = word;
    }
    qsort_arg(forms, count, sizeof(SortedKey), compare_word_counts, routes);
}

/* Numbers the words of one term's forms, and counts its occurrences. */
static void
route_term(Inverter *inverter, SortedKey *forms, Size count)
{
    Route *routes = inverter->routes;
    uint32 occurrences = 0;
    uint32 words = 0;
    uint32 last_word = PG_UINT32_MAX;

    if (count > 1)
        sort_by_word(inverter, forms, count);
    for (Size i = 0; i < count; i++)
    {
        Route *route = &routes[forms[i].number];

        if (route->variant != last_word)
        {
            occurrences += route->count;
            words++;
        }
        last_word = route->variant;
        *route = (Route){.leader = forms[0].number, .variant = words - 1};
    }
    routes[forms[0].number].count = occurrences;
}

static void
route_forms(Inverter *inverter)
{
    SortedKey *forms = inverter->forms.items;

    for (Size first = 0, end; first < inverter->forms.count; first = end)
    {
        for (end = first + 1; end < inverter->forms.count; end++)
            if (forms[end].abbreviation != forms[first].abbreviation ||
                !key_equals(key_of_sorted(&forms[end]), key_of_sorted(&forms[first])))
                break;
        route_term(inverter, forms + first, end - first);
    }
}

/* Gives slots to the terms from form `first` on, while they fit. Returns the first left out. */
static Size
plan_pass(Inverter *inverter, Size first)
{
    Size used = 0;

    for (; first < inverter->forms.count; first++)
    {
        Route *route = &inverter->routes[inverter->forms.items[first].number];

        if (used + route->count > inverter->capacity)
            break;
        route->next_slot = used;
        inverter->is_in_pass[inverter->forms.items[first].number] = true;
        used += route->count;
    }
    return first;
}

static uint32
tokens_before(const Batch *batch, uint32 span)
{
    return span == 0 ? 0 : batch->span_extents.items[span - 1].token_end;
}

/* Each slot's variant still holds its token. */
static void
place_slots(Inverter *inverter, const Slot *found, int count)
{
    Route *routes = inverter->routes;
    Slot *slots = inverter->slots;

    CHECK_FOR_INTERRUPTS();
    for (const Slot *slot = found; slot < found + count; slot++)
    {
        const Route *route = &routes[slot->variant];

        slots[routes[route->leader].next_slot++] =
            (Slot){slot->span, slot->position, route->variant};
    }
}

/* Most tokens are for other passes, and are told so by a table that is far smaller than the routes.
 */
static void
fill_slots(Inverter *inverter, uint32 first_span, uint32 end_span)
{
    const Batch *batch = inverter->batch;
    const uint32 *token = batch->tokens.items + tokens_before(batch, first_span);
    const bool *is_in_pass = inverter->is_in_pass;
    Slot found[OCCURRENCE_BATCH];
    Size count = 0;

    for (uint32 span = first_span; span < end_span; span++)
    {
        const uint32 *end = batch->tokens.items + batch->span_extents.items[span].token_end;
        uint32 position = batch->span_extents.items[span].first_position - 1;

        for (; token < end; token++)
        {
            uint32 form = *token & ~AT_SAME_POSITION;

            position += *token == form;
            found[count] = (Slot){span, position, form};
            count += is_in_pass[form];
            if (unlikely(count == OCCURRENCE_BATCH))
            {
                place_slots(inverter, found, count);
                count = 0;
            }
        }
    }
    place_slots(inverter, found, count);
}

static void
write_slots(Inverter *inverter, const Slot *slots, uint32 count)
{
    const SpanFacts *spans = inverter->batch->span_facts.items;
    Occurrence occurrences[OCCURRENCE_BATCH];

    for (const Slot *end = slots + count; slots < end; slots += OCCURRENCE_BATCH)
    {
        int size = Min(OCCURRENCE_BATCH, end - slots);

        for (int i = 0; i < size; i++)
        {
            SpanFacts span = spans[slots[i].span];

            occurrences[i] = (Occurrence){span.document, slots[i].position, slots[i].variant,
                                          span.weight, span.length};
        }
        term_writer_add(inverter->writer, occurrences, size);
    }
}

/* A term with more occurrences than there are slots gets a pass of its own, in stretches. */
static void
write_large_term(Inverter *inverter, Route *route)
{
    const Batch *batch = inverter->batch;

    for (uint32 first = 0, end = 0; first < batch->span_extents.count; first = end)
    {
        while (end < batch->span_extents.count &&
               tokens_before(batch, end + 1) - tokens_before(batch, first) <= inverter->capacity)
            end++;
        route->next_slot = 0;
        fill_slots(inverter, first, end);
        write_slots(inverter, inverter->slots, route->next_slot);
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

/* Writes the term whose forms start at `first`. Returns where the next term's start. */
static Size
write_term(Inverter *inverter, Size first)
{
    const SortedKey *forms = inverter->forms.items;
    Key term = key_of_sorted(&forms[first]);
    Route *route = &inverter->routes[forms[first].number];
    Size end = first;

    inverter->words.count = 0;
    for (; end < inverter->forms.count; end++)
    {
        const Route *member = &inverter->routes[forms[end].number];

        if (member->leader != route->leader)
            break;
        inverter->is_in_pass[forms[end].number] =
            true; /* for a large term, whose pass is yet to come */
        if (member->variant == inverter->words.count)
            add_word(inverter, word_of(inverter, &forms[end]), term);
    }
    term_writer_start(inverter->writer, term, inverter->words.items, inverter->words.count);
    if (route->count > inverter->capacity)
        write_large_term(inverter, route);
    else
        write_slots(inverter, inverter->slots + route->next_slot - route->count, route->count);
    term_writer_end(inverter->writer);
    for (Size i = first; i < end; i++)
        inverter->is_in_pass[forms[i].number] = false;
    return end;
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

/* As many slots as memory allows, and at least enough for any one span. */
static Size
choose_capacity(const Batch *batch, Size spare_memory)
{
    Size tokens = batch->tokens.count;
    Size capacity = Min(tokens, tokens / MOST_PASSES + spare_memory / sizeof(Slot));

    for (uint32 span = 0; span < batch->span_extents.count; span++)
        capacity = Max(capacity, tokens_before(batch, span + 1) - tokens_before(batch, span));
    return capacity;
}

void
invert_batch(Batch *batch, Output *output, Size spare_memory)
{
    Inverter inverter = {.batch = batch,
                         .writer = term_writer_begin(output),
                         .capacity = choose_capacity(batch, spare_memory)};

    write_joined_rows(batch, inverter.writer);
    count_and_sort_forms(&inverter);
    route_forms(&inverter);
    inverter.slots = allocate_array(inverter.capacity, sizeof(Slot));
    for (Size form = 0; form < inverter.forms.count;)
    {
        Size end = plan_pass(&inverter, form);

        if (end > form)
            fill_slots(&inverter, 0, batch->span_extents.count);
        do
            form = write_term(&inverter, form);
        while (form < end);
    }
    pfree(inverter.slots);
    write_irregular_words(&inverter);
    term_writer_finish(inverter.writer);
}
