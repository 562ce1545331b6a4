#include "postgres.h"

#include "search/query_lexer.h"
#include "text/characters.h"
#include "text/edits.h"

#define NO_SUFFIXES ((Suffixes){.edits = EDITS_NOT_GIVEN, .boost = 1})

typedef struct Lexer
{
    Slice text;
    uint32 at;
    int open_groups;
    Slice *field_names;
    int field_count;
    Lexeme *lexemes;
    int count;
    int capacity;
} Lexer;

static Lexeme *
add_lexeme(Lexer *lexer, LexemeKind kind, uint32 start, uint32 end)
{
    if (lexer->count == lexer->capacity)
    {
        lexer->capacity *= 2;
        lexer->lexemes = repalloc(lexer->lexemes, lexer->capacity * sizeof(Lexeme));
    }
    lexer->lexemes[lexer->count] = (Lexeme){
        .kind = kind, .text = {lexer->text.bytes + start, end - start}, .suffixes = NO_SUFFIXES};
    return &lexer->lexemes[lexer->count++];
}

/* Straight, curly, low, angled and wide double quotes. Any of them closes any other. */
static bool
is_quote(UChar32 code)
{
    return code == '"' || (code >= 0x201C && code <= 0x201F) || code == 0x00AB || code == 0x00BB ||
           code == 0xFF02;
}

static bool
is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* A quote straight after a letter or a digit opens nothing: it is an inch mark, or a Hebrew one. */
static uint32
end_of_text(Slice text, uint32 at)
{
    for (bool in_word = false; at < text.length;)
    {
        Character next = character_at(text, at);

        if (character_is_space(next.code) || next.code == '(' || next.code == ')' ||
            (is_quote(next.code) && !in_word))
            break;
        if (next.class != CHARACTER_MARK)
            in_word = next.class == CHARACTER_LETTER || next.class == CHARACTER_DIGIT;
        at = next.end;
    }
    return at;
}

/* Moves one suffix from the end of the text. Returns false if there is none. */
static bool
take_suffix(Slice *text, Suffixes *suffixes)
{
    size_t sign = text->length;

    while (sign > 0 && (is_digit(text->bytes[sign - 1]) || text->bytes[sign - 1] == '.'))
        sign--;
    if (sign-- == 0)
        return false;

    Slice number = {text->bytes + sign + 1, text->length - sign - 1};

    if (text->bytes[sign] == '*' && number.length == 0)
        suffixes->is_prefix = true;
    else if (text->bytes[sign] == '~' && number.length == 0)
        suffixes->edits = EDITS_BY_LENGTH;
    else if (text->bytes[sign] == '~' && number.length == 1 && is_digit(number.bytes[0]))
        suffixes->edits = Min(number.bytes[0] - '0', MAX_EDITS);
    else if (text->bytes[sign] == '^' && number.length > 0 &&
             is_digit(number.bytes[number.length - 1]))
    {
        double boost = strtod(pnstrdup(number.bytes, number.length), nullptr);

        suffixes->boost = Max(Min(boost, MAX_BOOST), MIN_BOOST);
    }
    else
        return false;
    text->length = sign;
    return true;
}

/* Returns what is left of the text. */
static Slice
take_suffixes(Slice text, Suffixes *suffixes)
{
    Slice rest = text;

    while (rest.length > 0 && strchr(",.;!?", rest.bytes[rest.length - 1]) != nullptr)
        rest.length--;
    while (take_suffix(&rest, suffixes))
        text = rest;
    return text;
}

/* After a closing quote or parenthesis. What else clings to it, as in "big"-ish, is plain text. */
static void
lex_after_closing(Lexer *lexer, Lexeme *closing)
{
    uint32 start = lexer->at;
    Suffixes suffixes = NO_SUFFIXES;

    lexer->at = end_of_text(lexer->text, start);

    Slice rest = take_suffixes((Slice){lexer->text.bytes + start, lexer->at - start}, &suffixes);

    if (rest.length > 0)
        add_lexeme(lexer, LEXEME_TEXT, start, start + rest.length)->suffixes = suffixes;
    else if (closing != nullptr)
        closing->suffixes = suffixes;
}

/* A quote that nothing closes is ignored. */
static void
lex_quoted(Lexer *lexer, uint32 start)
{
    lexer->at = start;
    for (uint32 at = start; at < lexer->text.length;)
    {
        Character next = character_at(lexer->text, at);

        if (is_quote(next.code))
        {
            lexer->at = next.end;
            lex_after_closing(lexer, add_lexeme(lexer, LEXEME_QUOTED, start, at));
            return;
        }
        at = next.end;
    }
}

/* Whether an operator that ends here has something to cling to. */
static bool
operand_follows(const Lexer *lexer, uint32 at)
{
    UChar32 next = character_at(lexer->text, at).code;

    return at < lexer->text.length && !character_is_space(next) && next != ')';
}

/* A name in its exact case goes before one that differs in case. */
static bool
lex_field(Lexer *lexer)
{
    const char *start = lexer->text.bytes + lexer->at;
    int found = ANY_FIELD;

    for (int i = 0; i < lexer->field_count; i++)
    {
        Slice name = lexer->field_names[i];

        if (name.length == 0 || !operand_follows(lexer, lexer->at + name.length + 1) ||
            start[name.length] != ':')
            continue;
        if (memcmp(start, name.bytes, name.length) == 0)
        {
            found = i;
            break;
        }
        if (found == ANY_FIELD && pg_strncasecmp(start, name.bytes, name.length) == 0)
            found = i;
    }
    if (found == ANY_FIELD)
        return false;
    add_lexeme(lexer, LEXEME_FIELD, lexer->at, lexer->at)->field = found;
    lexer->at += lexer->field_names[found].length + 1;
    return true;
}

static void
lex_text(Lexer *lexer)
{
    uint32 start = lexer->at;

    lexer->at = end_of_text(lexer->text, start);

    Lexeme *lexeme = add_lexeme(lexer, LEXEME_TEXT, start, lexer->at);
    Suffixes suffixes = NO_SUFFIXES;
    Slice rest = take_suffixes(lexeme->text, &suffixes);

    if (slices_are_equal(lexeme->text, slice_of_string("AND")))
        lexeme->kind = LEXEME_AND;
    else if (slices_are_equal(lexeme->text, slice_of_string("OR")))
        lexeme->kind = LEXEME_OR;
    else if (slices_are_equal(lexeme->text, slice_of_string("NOT")))
        lexeme->kind = LEXEME_NOT;
    else if (rest.length > 0 || suffixes.is_prefix)
    {
        lexeme->text = rest;
        lexeme->suffixes = suffixes;
    }
}

/* The first dash of --force is no operator. */
static bool
is_sign(const Lexer *lexer, Character next)
{
    UChar32 after = character_at(lexer->text, next.end).code;

    return (next.code == '+' || next.code == '-') && operand_follows(lexer, next.end) &&
           after != '+' && after != '-';
}

static void
lex_step(Lexer *lexer)
{
    uint32 start = lexer->at;
    Character next = character_at(lexer->text, start);

    if (character_is_space(next.code))
        lexer->at = next.end;
    else if (is_quote(next.code))
        lex_quoted(lexer, next.end);
    else if (next.code == '(')
    {
        lexer->open_groups++;
        add_lexeme(lexer, LEXEME_OPEN, start, lexer->at = next.end);
    }
    else if (next.code == ')')
    {
        bool closes = lexer->open_groups > 0;

        lexer->open_groups -= closes;
        lexer->at = next.end;
        lex_after_closing(lexer,
                          closes ? add_lexeme(lexer, LEXEME_CLOSE, start, next.end) : nullptr);
    }
    else if (is_sign(lexer, next))
        add_lexeme(lexer, next.code == '+' ? LEXEME_PLUS : LEXEME_MINUS, start,
                   lexer->at = next.end);
    else if (!lex_field(lexer))
        lex_text(lexer);
}

static bool
is_binary(LexemeKind kind)
{
    return kind == LEXEME_AND || kind == LEXEME_OR;
}

static void
find_idle_operators(Lexer *lexer)
{
    LexemeKind before = LEXEME_OPEN;

    for (Lexeme *lexeme = lexer->lexemes; lexeme->kind != LEXEME_END; before = lexeme++->kind)
    {
        LexemeKind after = lexeme[1].kind;
        bool has_left = before == LEXEME_TEXT || before == LEXEME_QUOTED ||
                        before == LEXEME_CLOSE || before == LEXEME_IDLE_OPERATOR;
        bool has_right = after != LEXEME_END && after != LEXEME_CLOSE && !is_binary(after);

        if ((is_binary(lexeme->kind) && !(has_left && has_right)) ||
            (lexeme->kind == LEXEME_NOT && !has_right))
            lexeme->kind = LEXEME_IDLE_OPERATOR;
    }
}

const Lexeme *
query_lex(Slice text, const QueryOptions *options)
{
    Lexer lexer = {.text = text, .capacity = 16};

    lexer.lexemes = palloc(lexer.capacity * sizeof(Lexeme));
    if (memchr(text.bytes, ':', text.length) != nullptr)
    {
        lexer.field_count = options->field_count;
        lexer.field_names = palloc(options->field_count * sizeof(Slice));
        for (int i = 0; i < options->field_count; i++)
            lexer.field_names[i] = server_to_utf8(slice_of_string(options->field_names[i]));
    }
    while (lexer.at < text.length)
        lex_step(&lexer);
    add_lexeme(&lexer, LEXEME_END, 0, 0);
    find_idle_operators(&lexer);
    return lexer.lexemes;
}
