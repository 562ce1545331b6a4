/*
 * Finds every word and phrase of a query in one pass over a document, by the shift-and method.
 * The words of all targets stand in one row of slots, and a set of slots is a row of bits.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "compat.h"
#include "search/highlight.h"
#include "text/edits.h"
#include "text/splitter.h"

constexpr float STOP_WORD_WEIGHT = 0.2f;

typedef struct Slot
{
    const Clause *clause;
    EditMatcher *typos;
    uint32 target;
    uint32 words_before; /* in its phrase */
} Slot;

typedef struct KnownForm
{
    uint32 form;
    char status;
    const uint64 *slots; /* those that it fits; NULL if none */
} KnownForm;

#define SH_PREFIX known_forms
#define SH_ELEMENT_TYPE KnownForm
#define SH_KEY_TYPE uint32
#define SH_KEY form
#define SH_HASH_KEY(table, key) murmurhash32(key)
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

typedef struct Finder
{
    Analyzer *analyzer;
    known_forms_hash *known;
    Slot *slots;
    int slot_count;
    bool may_fit[PG_UINT8_MAX + 1]; /* by form_tag */

    int set_length;
    uint64 *firsts; /* the slots that begin a target */
    uint64 *lasts;  /* those that end one */
    uint64 *alive;  /* those up to which the words before this position fit */
    uint64 *next;   /* the same, with this position */

    uint32 position;
    uint32 *starts; /* the offsets of the latest positions, in a ring */
    uint32 ring_mask;

    Matches matches;
    uint32 capacity;
} Finder;

static List *
add_targets(List *targets, const Clause *clause, int field)
{
    check_stack_depth();
    foreach_ptr (Clause, member, clause->required)
        targets = add_targets(targets, member, field);
    foreach_ptr (Clause, member, clause->optional)
        targets = add_targets(targets, member, field);
    if (clause->kind == CLAUSE_GROUP || clause->kind == CLAUSE_NOTHING ||
        clause->kind == CLAUSE_EVERYTHING ||
        (field != ANY_FIELD && clause->field != ANY_FIELD && clause->field != field))
        return targets;
    return lappend(targets, (Clause *) clause);
}

static uint64 *
make_set(const Finder *finder)
{
    return palloc0(finder->set_length * sizeof(uint64));
}

static void
add_to_set(uint64 *set, int slot)
{
    set[slot / 64] |= UINT64CONST(1) << slot % 64;
}

static void
allow_tags(Finder *finder, const Clause *word)
{
    if (word->kind != CLAUSE_TERM)
        memset(finder->may_fit, true, sizeof(finder->may_fit));
    finder->may_fit[form_tag(&word->form)] = true;
    foreach_ptr (Form, alternative, word->alternatives)
        finder->may_fit[form_tag(alternative)] = true;
}

static void
add_slots(Finder *finder, Clause *target)
{
    uint32 number = finder->matches.target_count++;
    ListCell *cell;

    add_to_set(finder->firsts, finder->slot_count);
    foreach (cell, target->kind == CLAUSE_PHRASE ? target->terms : list_make1(target))
    {
        const Clause *word = lfirst(cell);
        Slot *slot = &finder->slots[finder->slot_count++];

        *slot = (Slot){word, nullptr, number, foreach_current_index(cell)};
        allow_tags(finder, word);
        if (word->kind == CLAUSE_TYPO)
            slot->typos = edits_begin(word->form.word, word->form.word_length, word->max_edits);
        finder->matches.weights[number] +=
            target->boost * (word->form.is_stop_word ? STOP_WORD_WEIGHT : 1);
    }
    add_to_set(finder->lasts, finder->slot_count - 1);
}

static void
prepare(Finder *finder, List *targets)
{
    int slot_count = 0;

    foreach_ptr (Clause, target, targets)
        slot_count += Max(list_length(target->terms), 1);
    finder->known = known_forms_create(CurrentMemoryContext, 32, nullptr);
    finder->slots = palloc(slot_count * sizeof(Slot));
    finder->set_length = (slot_count + 63) / 64;
    finder->firsts = make_set(finder);
    finder->lasts = make_set(finder);
    finder->alive = make_set(finder);
    finder->next = make_set(finder);
    finder->ring_mask = pg_nextpower2_32(slot_count) - 1;
    finder->starts = palloc((finder->ring_mask + 1) * sizeof(uint32));
    finder->capacity = 16;
    finder->matches.items = palloc(finder->capacity * sizeof(Match));
    finder->matches.weights = palloc0(list_length(targets) * sizeof(float));
    foreach_ptr (Clause, target, targets)
        add_slots(finder, target);
}

static bool
fits(const Slot *slot, const Form *form)
{
    const Clause *clause = slot->clause;

    if (clause->kind == CLAUSE_PREFIX)
        return form->word_length >= clause->form.word_length &&
               memcmp(form->word, clause->form.word, clause->form.word_length) == 0;
    if (slices_are_equal(form_term(form), form_term(&clause->form)))
        return true;
    foreach_ptr (Form, alternative, clause->alternatives)
        if (slices_are_equal(form_term(form), form_term(alternative)))
            return true;
    return slot->typos != nullptr &&
           edits_distance(slot->typos, form->word, form->word_length) <= clause->max_edits;
}

static const uint64 *
slots_of_form(Finder *finder, uint32 number)
{
    bool is_known;
    KnownForm *known = known_forms_insert(finder->known, number, &is_known);

    if (is_known)
        return known->slots;

    Form form = analyzer_form(finder->analyzer, number);
    uint64 *slots = nullptr;

    for (int i = 0; i < finder->slot_count; i++)
    {
        if (!fits(&finder->slots[i], &form))
            continue;
        if (slots == nullptr)
            slots = make_set(finder);
        add_to_set(slots, i);
    }
    return known->slots = slots;
}

/* A match swallows those that begin within it, and gives way to one that began before it. */
static void
add_match(Finder *finder, const Slot *last, uint32 end)
{
    Matches *matches = &finder->matches;
    uint32 start = finder->starts[(finder->position - last->words_before) & finder->ring_mask];

    while (matches->count > 0 && matches->items[matches->count - 1].extent.start >= start)
    {
        matches->count--;
        end = Max(end, matches->items[matches->count].extent.end);
    }
    if (matches->count > 0)
        start = Max(start, matches->items[matches->count - 1].extent.end);
    if (start >= end)
        return;
    if (matches->count == finder->capacity)
    {
        finder->capacity *= 2;
        matches->items = repalloc_huge(matches->items, finder->capacity * sizeof(Match));
    }
    matches->items[matches->count++] = (Match){{start, end}, last->target};
}

/* Takes in one token, which ends at `end` and fits these slots. */
static void
advance(Finder *finder, const uint64 *slots, uint32 end)
{
    const Slot *longest = nullptr;
    uint64 carry = 0;

    for (int i = 0; i < finder->set_length; i++)
    {
        uint64 reached = (finder->alive[i] << 1 | carry | finder->firsts[i]) & slots[i];

        carry = finder->alive[i] >> 63;
        finder->next[i] |= reached;
        for (uint64 whole = reached & finder->lasts[i]; whole != 0; whole &= whole - 1)
        {
            const Slot *last = &finder->slots[i * 64 + pg_rightmost_one_pos64(whole)];

            if (longest == nullptr || last->words_before > longest->words_before)
                longest = last;
        }
    }
    if (longest != nullptr)
        add_match(finder, longest, end);
}

/* Positions at which nothing fits are never visited, so a gap ends every phrase. */
static void
move_to(Finder *finder, uint32 position, uint32 start)
{
    if (position == finder->position)
        return;
    for (int i = 0; i < finder->set_length; i++)
    {
        finder->alive[i] = position == finder->position + 1 ? finder->next[i] : 0;
        finder->next[i] = 0;
    }
    finder->position = position;
    finder->starts[position & finder->ring_mask] = start;
}

/* Returns the position of the batch's last word. */
static uint32
take_batch(Finder *finder, const Splitter *splitter, uint32 position)
{
    FormRange forms[MAX_BATCH_WORDS];

    analyzer_look_up_batch(finder->analyzer, splitter, forms);

    const uint8 *tags = analyzer_form_tags(finder->analyzer);

    for (int i = 0; i < splitter->count; i++)
    {
        Word word = splitter->words[i];

        position += word.kind != WORD_PAIR;
        for (uint32 form = forms[i].first; form < forms[i].first + forms[i].count; form++)
        {
            const uint64 *slots =
                finder->may_fit[tags[form]] ? slots_of_form(finder, form) : nullptr;

            if (slots == nullptr)
                continue;
            move_to(finder, position, word.start);
            advance(finder, slots, word_end(word));
        }
    }
    return position;
}

Matches
highlight_find_matches(Analyzer *analyzer, const Clause *query, int field, Slice document)
{
    Finder finder = {.analyzer = analyzer};
    List *targets = add_targets(NIL, query, field);
    Splitter splitter;

    if (targets == NIL)
        return finder.matches;
    prepare(&finder, targets);
    splitter_start(&splitter, document);
    for (uint32 position = 0; splitter_next(&splitter) > 0;)
        position = take_batch(&finder, &splitter, position);
    return finder.matches;
}
