#include "postgres.h"

#include <unicode/uchar.h>

#include "lib/stringinfo.h"

#include "search/query_words.h"
#include "text/characters.h"
#include "text/splitter.h"

/* The fewest characters of a word that may have one typo, and two. */
constexpr int ONE_EDIT_CHARACTERS = 3;
constexpr int TWO_EDITS_CHARACTERS = 6;

/* What it adds to a score that two words, written with no space between, are found in a row. */
constexpr float IN_A_ROW_BOOST = 0.25f;

/* What stands at one position of the text. */
typedef struct Unit
{
    Word word;
    Word pair; /* of length 0 if there is none */
} Unit;

/* One lexeme on its way to clauses. */
typedef struct Reading
{
    QueryState *state;
    Setting setting;
    Slice text;
    Suffixes suffixes;
    bool is_address;
    Unit *units;
    int count;

    /* For read_loosely */
    ItemList parts;
    List *in_a_row; /* phrases of two neighbouring parts */
    int last_start; /* the units of the last part that was not a filler */
    int last_end;
} Reading;

void
query_check_limit(size_t amount, int limit, const char *what)
{
    if (amount > limit)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("search query has too many %s", what), errdetail("The limit is %d.", limit),
                errhint("Shorten or simplify the query."));
}

static void
count_word(QueryState *state)
{
    query_check_limit(++state->word_count, MAX_QUERY_WORDS, "words");
}

static void
read_units(Reading *reading)
{
    Splitter splitter;

    reading->units = palloc(Min(reading->text.length, MAX_QUERY_WORDS) * sizeof(Unit));
    splitter_start(&splitter, reading->text);
    while (splitter_next(&splitter) > 0)
    {
        for (const Word *word = splitter.words; word < splitter.words + splitter.count; word++)
        {
            if (word->kind == WORD_PAIR)
            {
                reading->units[reading->count - 1].pair = *word;
                continue;
            }
            count_word(reading->state);
            reading->units[reading->count++] = (Unit){.word = *word};
        }
    }
}

static Slice
spelling_of(const Reading *reading, int unit)
{
    return word_spelling(reading->text, reading->units[unit].word);
}

static int
count_characters(Slice text)
{
    int count = 0;

    for (uint32 at = 0; at < text.length;)
    {
        Character next = character_at(text, at);

        count += next.class != CHARACTER_MARK;
        at = next.end;
    }
    return count;
}

static bool
has_class(Slice text, CharacterClass class)
{
    for (uint32 at = 0; at < text.length; at = character_at(text, at).end)
        if (character_at(text, at).class == class)
            return true;
    return false;
}

/* The analyzer may be emptied while the query is still in use. */
static void
copy_form(const Reading *reading, uint32 number, Form *form)
{
    *form = analyzer_form(reading->state->analyzer, number);

    char *bytes = palloc(form->word_length + form->term_length);

    form->word = memcpy(bytes, form->word, form->word_length);
    form->term = memcpy(bytes + form->word_length, form->term, form->term_length);
}

static Clause *
make_term(const Reading *reading, Slice spelling)
{
    FormRange forms = analyzer_look_up(reading->state->analyzer, spelling);
    Clause *clause = clause_create(CLAUSE_TERM);

    clause->field = reading->setting.field;
    copy_form(reading, forms.first, &clause->form);
    for (uint32 i = 1; i < forms.count; i++)
    {
        clause->alternatives = lappend(clause->alternatives, palloc(sizeof(Form)));
        copy_form(reading, forms.first + i, llast(clause->alternatives));
    }
    return clause;
}

static void
make_pattern(Reading *reading, Clause *clause, ClauseKind kind)
{
    query_check_limit(++reading->state->pattern_count, MAX_QUERY_PATTERNS,
                      "prefixes and words with typos");
    clause->kind = kind;
}

/* The option `fuzzy` spares exclusions and stop words, and numbers and C++, which are rarely typos.
 */
static void
allow_typos(Reading *reading, Clause *clause)
{
    Slice word = form_word(&clause->form);
    int edits = reading->suffixes.edits;

    if (edits == EDITS_NOT_GIVEN && reading->state->options->fuzzy &&
        !reading->setting.is_negated && !clause->form.is_stop_word &&
        !has_class(word, CHARACTER_DIGIT) && !has_class(word, CHARACTER_PLUS))
        edits = EDITS_BY_LENGTH;
    if (edits == EDITS_BY_LENGTH)
    {
        int length = count_characters(word);

        edits = (length >= ONE_EDIT_CHARACTERS) + (length >= TWO_EDITS_CHARACTERS);
    }
    if (edits > 0)
    {
        make_pattern(reading, clause, CLAUSE_TYPO);
        clause->max_edits = edits;
    }
}

/*
 * The units from `first` up to `end`, in a row. Pairs stand for their first characters, being
 * rarer; so a last character is needed only if no pair covers it.
 */
static Clause *
make_phrase(Reading *reading, int first, int end)
{
    const Unit *units = reading->units;
    List *terms = NIL;

    for (int i = first; i < end; i++)
    {
        if (i + 1 < end && units[i].pair.length > 0)
            terms = lappend(terms, make_term(reading, word_spelling(reading->text, units[i].pair)));
        else if (i + 1 < end || i == first || units[i - 1].pair.length == 0)
            terms = lappend(terms, make_term(reading, spelling_of(reading, i)));
    }

    /* Characters are found wherever they stand, so they need no prefix. */
    if (reading->suffixes.is_prefix && end == reading->count &&
        units[end - 1].word.kind == WORD_PLAIN)
        make_pattern(reading, llast(terms), CLAUSE_PREFIX);
    if (list_length(terms) == 1)
        return linitial(terms);

    Clause *phrase = clause_create(CLAUSE_PHRASE);

    phrase->field = reading->setting.field;
    phrase->terms = terms;
    return phrase;
}

/* What stands between a unit and the next; nothing at either end of the text. */
static Slice
gap_after(const Reading *reading, int unit)
{
    if (unit < 0 || unit + 1 >= reading->count)
        return (Slice){"", 0};

    uint32 start = word_end(reading->units[unit].word);

    return (Slice){reading->text.bytes + start, reading->units[unit + 1].word.start - start};
}

static UChar32
sole_character(Slice gap)
{
    Character first = character_at(gap, 0);

    return first.end == gap.length ? first.code : U_SENTINEL;
}

static bool
is_hyphen(Slice gap)
{
    UChar32 code = sole_character(gap);

    return code == '-' || (code >= 0x2010 && code <= 0x2013) || code == 0xFF0D;
}

static bool
is_apostrophe(Slice gap)
{
    UChar32 code = sole_character(gap);

    return code == '\'' || code == '`' || code == 0x00B4 || code == 0x02BC || code == 0x2018 ||
           code == 0x2019;
}

static bool
consists_of(Slice gap, const char *bytes)
{
    for (size_t i = 0; i < gap.length; i++)
        if (strchr(bytes, gap.bytes[i]) == nullptr)
            return false;
    return true;
}

/* An e-mail address, a URL or a path. */
static bool
is_address(Slice text)
{
    const char *slash = memchr(text.bytes, '/', text.length);

    return memchr(text.bytes, '@', text.length) != nullptr ||
           (slash != nullptr && (slash == text.bytes || memchr(text.bytes, '.', text.length - 1) ||
                                 memchr(text.bytes, ':', slash - text.bytes)));
}

/* Whether a word and the next are one name, as in acme.example, ABC-123 or x-ray. */
static bool
is_tied_to_next(const Reading *reading, int unit)
{
    Slice gap = gap_after(reading, unit);

    if (gap.length == 0 || reading->units[unit + 1].word.kind != WORD_PLAIN)
        return false;
    if (consists_of(gap, reading->is_address ? "._:@\\/-+=?&%#~" : "_:\\") ||
        sole_character(gap) == '.')
        return true;

    Slice left = spelling_of(reading, unit);
    Slice right = spelling_of(reading, unit + 1);

    if (is_hyphen(gap))
        return has_class(right, CHARACTER_DIGIT) || count_characters(left) == 1 ||
               count_characters(right) == 1;
    return gap.length == 1 && consists_of(gap, ",/") && has_class(left, CHARACTER_DIGIT) &&
           has_class(right, CHARACTER_DIGIT);
}

/* The s of Ann's and the l of l'homme, whether or not the language lists them as stop words. */
static bool
is_clitic(const Reading *reading, int unit)
{
    return (is_apostrophe(gap_after(reading, unit - 1)) ||
            is_apostrophe(gap_after(reading, unit))) &&
           count_characters(spelling_of(reading, unit)) == 1;
}

static Item
make_item(Reading *reading, int first, int end)
{
    Clause *clause = make_phrase(reading, first, end);

    if (clause->kind != CLAUSE_TERM)
        return (Item){clause, ROLE_BARE};
    if (reading->units[first].word.kind == WORD_PLAIN)
        allow_typos(reading, clause);

    bool is_filler = (clause->form.is_stop_word && reading->suffixes.edits == EDITS_NOT_GIVEN) ||
                     is_clitic(reading, first);

    return (Item){clause, is_filler ? ROLE_FILLER : ROLE_BARE};
}

static void
add_part(Reading *reading, int first, int end)
{
    Item part = make_item(reading, first, end);

    item_list_add(&reading->parts, part);
    if (part.role == ROLE_FILLER)
        return;
    if (first > 0 && first == reading->last_end && !reading->suffixes.is_prefix)
    {
        Clause *phrase = make_phrase(reading, reading->last_start, end);

        phrase->boost = IN_A_ROW_BOOST;
        reading->in_a_row = lappend(reading->in_a_row, phrase);
    }
    reading->last_start = first;
    reading->last_end = end;
}

static bool
is_korean(Slice spelling)
{
    return u_getIntPropertyValue(character_at(spelling, 0).code, UCHAR_HANGUL_SYLLABLE_TYPE) !=
           U_HST_NOT_APPLICABLE;
}

/*
 * Adds the words that ICU finds in the run of characters that begins at `first`, and returns where
 * it stopped. ICU has no Korean dictionary, so there each pair is a word.
 */
static int
add_characters(Reading *reading, int first)
{
    const Unit *units = reading->units;
    uint32 start = units[first].word.start;
    uint32 ends[MAX_BREAK_BYTES];
    int last = first;

    while (units[last].pair.length > 0 && units[last].word.start - start <= MAX_BREAK_BYTES)
        last++;
    if (last > first && is_korean(spelling_of(reading, first)))
    {
        for (; first < last; first++)
            add_part(reading, first, first + 2);
        return last + 1;
    }

    int count = find_word_ends(
        (Slice){reading->text.bytes + start, word_end(units[last].word) - start}, ends);

    for (int i = 0, end = first; i < count; i++, first = end)
    {
        while (end <= last && units[end].word.start < start + ends[i])
            end++;
        if (end > first)
            add_part(reading, first, end);
    }
    return first;
}

/* So that wi-fi finds wifi too, and U.S.A. finds USA. */
static Item
or_as_one_word(Reading *reading, Item item)
{
    StringInfoData joined;
    ItemList either = {};

    initStringInfo(&joined);
    for (int i = 0; i < reading->count; i++)
        appendBinaryStringInfo(&joined, spelling_of(reading, i).bytes,
                               spelling_of(reading, i).length);
    item_list_add(&either, item);
    item_list_add(&either, (Item){make_term(reading, (Slice){joined.data, joined.len}), item.role});
    return item_list_combine(&either, false);
}

static bool
is_initials(const Reading *reading)
{
    for (int i = 0; i < reading->count; i++)
    {
        if (count_characters(spelling_of(reading, i)) > 1 ||
            !has_class(spelling_of(reading, i), CHARACTER_LETTER) ||
            (i > 0 && sole_character(gap_after(reading, i - 1)) != '.'))
            return false;
    }
    return true;
}

static bool
is_hyphenated_pair(const Reading *reading)
{
    return reading->count == 2 && is_hyphen(gap_after(reading, 0)) &&
           character_at(spelling_of(reading, 0), 0).class == CHARACTER_LETTER &&
           reading->units[1].word.kind == WORD_PLAIN;
}

/* The phrases only add to the score: whatever has one has its parts. */
static Item
combine_parts(Reading *reading)
{
    List **lists = reading->parts.clauses;

    if (reading->in_a_row == NIL)
        return item_list_combine(&reading->parts, reading->state->options->match_all);
    if (reading->state->options->match_all)
    {
        lists[ROLE_REQUIRED] = lists[ROLE_BARE];
        lists[ROLE_BARE] = NIL;
    }
    lists[ROLE_BARE] = list_concat(lists[ROLE_BARE], reading->in_a_row);
    return item_list_combine(&reading->parts, false);
}

/* Each word counts on its own, unless it is tied to its neighbour. */
static Item
read_loosely(Reading *reading)
{
    reading->is_address = is_address(reading->text);
    for (int first = 0, end; first < reading->count; first = end)
    {
        if (reading->units[first].word.kind == WORD_CHARACTER)
        {
            end = add_characters(reading, first);
            continue;
        }
        for (end = first + 1; is_tied_to_next(reading, end - 1);)
            end++;
        add_part(reading, first, end);
    }

    Item item = combine_parts(reading);

    if (!reading->suffixes.is_prefix && (is_hyphenated_pair(reading) || is_initials(reading)))
        return or_as_one_word(reading, item);
    return item;
}

Item
query_words(QueryState *state, const Lexeme *lexeme, Setting setting)
{
    Reading reading = {state, setting, lexeme->text, lexeme->suffixes};
    bool is_quoted = lexeme->kind == LEXEME_QUOTED;

    if (!is_quoted && lexeme->text.length == 0)
    {
        count_word(state);
        return (Item){clause_create(CLAUSE_EVERYTHING), ROLE_FILLER};
    }
    read_units(&reading);
    if (reading.count == 0)
        return NO_ITEM;
    if (is_quoted)
    {
        reading.suffixes.is_prefix |=
            character_at(reading.text, word_end(reading.units[reading.count - 1].word)).code == '*';
        return (Item){make_phrase(&reading, 0, reading.count), ROLE_REQUIRED};
    }
    if (setting.is_exact || reading.count == 1)
        return make_item(&reading, 0, reading.count);
    return read_loosely(&reading);
}
