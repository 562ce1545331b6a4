/*
 * Most words start with their term, so a walk over the sorted terms finds them. The dictionary
 * lists the others apart, sorted by word, and a second walk finds those.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "search/vocabulary.h"
#include "text/analyzer.h"
#include "text/edits.h"

constexpr int NO_FIT = -1;

/* Past a dead end, the next key worth trying is usually this close. */
constexpr int STEPS_BEFORE_SEEK = 8;

typedef struct Walk
{
    Segment *segment;
    Pattern pattern;
    EditMatcher *matcher; /* NULL for a prefix */
    TermVisitor visit;
    void *context;
    MemoryContext caller;

    RecordCursor cursor;
    RecordCursor finder;
    StringInfoData target;
    WordCursor words;
    ARRAY_OF(FoundWord) found_words;
    StringInfoData found_bytes;
} Walk;

static int
edits_to(const Walk *walk, Key word)
{
    if (!walk->matcher)
        return key_starts_with(word, walk->pattern.word) ? 0 : NO_FIT;
    if (word.length > MAX_TERM_BYTES)
        return NO_FIT;

    int edits = edits_distance(walk->matcher, word.bytes, word.length);

    return edits <= walk->pattern.max_edits ? edits : NO_FIT;
}

static FoundTerm
find_words(Walk *walk, Key term, TermEntry entry)
{
    WordCursor *words = &walk->words;
    bool is_complete = true;

    walk->found_words.count = 0;
    walk->found_bytes.len = 0;
    for (words_start(words, term, &entry); words_next(words);)
    {
        int edits = edits_to(walk, buffer_key(&words->word));

        is_complete &= edits != NO_FIT;
        if (edits == NO_FIT)
            continue;
        *ARRAY_PUSH(walk->found_words) =
            (FoundWord){{nullptr, words->word.len}, words->variant, words->documents, edits};
        append_bytes(&walk->found_bytes, words->word.data, words->word.len);
    }

    /* The buffer has stopped moving. */
    for (Size i = 0, offset = 0; i < walk->found_words.count; i++)
    {
        walk->found_words.items[i].word.bytes = walk->found_bytes.data + offset;
        offset += walk->found_words.items[i].word.length;
    }
    return (FoundTerm){term, entry, walk->found_words.items, walk->found_words.count, is_complete};
}

static bool
has_regular_word(const FoundTerm *found)
{
    for (int i = 0; i < found->word_count; i++)
        if (key_starts_with(found->words[i].word, found->term))
            return true;
    return false;
}

static void
call_visitor(Walk *walk, const FoundTerm *found)
{
    MemoryContext own = MemoryContextSwitchTo(walk->caller);

    walk->visit(found, walk->context);
    MemoryContextSwitchTo(own);
}

static void
try_term(Walk *walk, Key term, TermEntry entry)
{
    FoundTerm found = find_words(walk, term, entry);

    if (has_regular_word(&found))
        call_visitor(walk, &found);
}

/* Several ways can lead to one term. It is visited by a regular word, or else by its first. */
static void
try_irregular_word(Walk *walk, Key word, Key term)
{
    if (edits_to(walk, word) == NO_FIT)
        return;

    FoundTerm found = find_words(walk, term, dictionary_find(&walk->finder, term));

    if (found.word_count > 0 && !has_regular_word(&found) && key_equals(found.words[0].word, word))
        call_visitor(walk, &found);
}

/* Moves to the first later key that is not below the target. */
static void
skip_to_target(Walk *walk)
{
    RecordCursor *cursor = &walk->cursor;

    for (int step = 0; step < STEPS_BEFORE_SEEK; step++)
        if (!records_next(cursor) || !records_key_is_below(cursor, buffer_key(&walk->target)))
            return;

    int64 reached = cursor->number;

    records_seek(cursor, buffer_key(&walk->target));
    if (cursor->number < reached)
        segment_damaged(walk->segment, "the dictionary is out of order");
}

/* Tries the current key, and moves to the next that is worth trying. */
static void
try_key(Walk *walk, bool is_irregular)
{
    Key word = records_key(&walk->cursor);
    Key term = word;

    CHECK_FOR_INTERRUPTS();
    walk->target.len = 0;
    if (is_irregular)
    {
        split_irregular_word_key(walk->segment, records_key(&walk->cursor), &word, &term);
        appendStringInfoChar(&walk->target, IRREGULAR_WORD_MARK);
    }
    if (walk->matcher &&
        edits_skip(walk->matcher, word.bytes, Min(word.length, MAX_TERM_BYTES), &walk->target))
    {
        skip_to_target(walk);
        return;
    }
    if (is_irregular)
        try_irregular_word(walk, word, term);
    else
        try_term(walk, term, dictionary_entry(&walk->cursor));
    records_next(&walk->cursor);
}

/* The number of the first key after those that start with `prefix`. No UTF-8 has the byte added. */
static int64
end_of_prefix(Walk *walk, Key prefix)
{
    walk->target.len = 0;
    append_bytes(&walk->target, prefix.bytes, prefix.length);
    appendStringInfoChar(&walk->target, '\xFF');
    records_seek(&walk->cursor, buffer_key(&walk->target));
    return walk->cursor.number;
}

static void
walk_terms(Walk *walk, Key prefix)
{
    RecordCursor *cursor = &walk->cursor;
    const uint32 *fewest = walk->pattern.min_documents;
    int64 end = end_of_prefix(walk, prefix);

    /* "runni" leads to "running" by way of the term "run". */
    for (Key term = {prefix.bytes, 1}; term.length < prefix.length; term.length++)
        try_term(walk, term, dictionary_find(cursor, term));
    for (records_seek(cursor, prefix.length > 0 ? prefix : (Key){"\1", 1}); cursor->number < end;)
        if (fewest && dictionary_documents(cursor) < *fewest)
            records_next(cursor);
        else
            try_key(walk, false);
}

static void
walk_irregular_words(Walk *walk, Key prefix)
{
    StringInfoData start;

    initStringInfo(&start);
    appendStringInfoChar(&start, IRREGULAR_WORD_MARK);
    append_bytes(&start, prefix.bytes, prefix.length);

    int64 end = end_of_prefix(walk, buffer_key(&start));

    for (records_seek(&walk->cursor, buffer_key(&start)); walk->cursor.number < end;)
        try_key(walk, true);
}

void
vocabulary_walk(Segment *segment, Pattern pattern, TermVisitor visit, void *context)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index walk", ALLOCSET_DEFAULT_SIZES);
    Walk walk = {.segment = segment, .pattern = pattern, .visit = visit, .context = context};
    Key prefix = pattern.max_edits == PREFIX_PATTERN ? pattern.word : (Key){"", 0};

    walk.caller = MemoryContextSwitchTo(memory);
    if (pattern.max_edits != PREFIX_PATTERN)
        walk.matcher = edits_begin(pattern.word.bytes, pattern.word.length, pattern.max_edits);
    dictionary_open(&walk.cursor, segment);
    dictionary_open(&walk.finder, segment);
    initStringInfo(&walk.target);
    initStringInfo(&walk.found_bytes);
    words_init(&walk.words, segment);
    walk_terms(&walk, prefix);
    walk_irregular_words(&walk, prefix);
    MemoryContextSwitchTo(walk.caller);
    MemoryContextDelete(memory);
}

static int
compare_variants(const void *variant, const void *word)
{
    return COMPARE_NUMBERS(*(const uint32 *) variant, ((const FoundWord *) word)->variant);
}

const FoundWord *
found_term_word(const FoundTerm *found, uint32 variant)
{
    return bsearch(&variant, found->words, found->word_count, sizeof(FoundWord), compare_variants);
}
