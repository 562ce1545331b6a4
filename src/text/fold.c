#include "postgres.h"

#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/ustring.h>
#include <xxhash.h>

#include "text/analyzer.h"
#include "text/characters.h"
#include "text/fold.h"

/* Normalizing makes at most six UTF-16 units of one byte (U+FDFA). */
constexpr int MAX_UNITS = MAX_SPELLING_BYTES * 6;
constexpr int HASH_DIGITS = 16;

constexpr int CAPITAL_DOTTED_I = 0x0130;
constexpr int COMBINING_BREVE = 0x0306;
constexpr int COMBINING_DIAERESIS = 0x0308;
constexpr int CYRILLIC_I = 0x0438;
constexpr int CYRILLIC_U = 0x0443;
constexpr int CYRILLIC_DOTTED_I = 0x0456;

/* A text in UTF-16. Each step writes to `spare`, which then becomes `units`. */
typedef struct Buffer
{
    UChar *units;
    UChar *spare;
    int32 length;
    UChar storage[2][MAX_UNITS];
} Buffer;

/* Writes what stands for `code`, which follows `previous`, and returns the new length. */
typedef int32 (*Rewrite)(UChar32 previous, UChar32 code, UChar *out, int32 length);

/* Letters that people replace with others, though Unicode does not decompose them. */
static const struct
{
    UChar letter;
    UChar plain[2];
} plain_letters[] = {
    {0x00E6, {'a', 'e'}}, {0x00F0, {'d'}},      {0x00F8, {'o'}},    {0x00FE, {'t', 'h'}},
    {0x0111, {'d'}},      {0x0127, {'h'}},      {0x0131, {'i'}},    {0x0142, {'l'}},
    {0x014B, {'n'}},      {0x0153, {'o', 'e'}}, {0x0167, {'t'}},    {0x0649, {0x064A}},
    {0x0671, {0x0627}},   {0x06A9, {0x0643}},   {0x06CC, {0x064A}},
};

static void
finish_step(Buffer *buffer, int32 length, UErrorCode status)
{
    UChar *written = buffer->spare;

    check_icu(status);
    buffer->spare = buffer->units;
    buffer->units = written;
    buffer->length = length;
}

static void
load(Buffer *buffer, Slice spelling)
{
    UErrorCode status = U_ZERO_ERROR;

    buffer->units = buffer->storage[0];
    buffer->spare = buffer->storage[1];
    u_strFromUTF8WithSub(buffer->units, MAX_UNITS, &buffer->length, spelling.bytes, spelling.length,
                         0xFFFD, nullptr, &status);
    check_icu(status);
}

static Slice
unload(const Buffer *buffer)
{
    UErrorCode status = U_ZERO_ERROR;
    int32 capacity = buffer->length * 3 + 1;
    char *bytes = palloc(capacity);
    int32 length;

    u_strToUTF8(bytes, capacity, &length, buffer->units, buffer->length, &status);
    check_icu(status);
    return (Slice){bytes, length};
}

static void
normalize(Buffer *buffer, const UNormalizer2 *(*instance)(UErrorCode *) )
{
    UErrorCode status = U_ZERO_ERROR;
    int32 length = unorm2_normalize(instance(&status), buffer->units, buffer->length, buffer->spare,
                                    MAX_UNITS, &status);

    finish_step(buffer, length, status);
}

static void
lower(Buffer *buffer)
{
    UErrorCode status = U_ZERO_ERROR;
    int32 length =
        u_strToLower(buffer->spare, MAX_UNITS, buffer->units, buffer->length, "", &status);

    finish_step(buffer, length, status);
}

static void
rewrite(Buffer *buffer, Rewrite rule)
{
    UChar32 previous = 0;
    int32 length = 0;

    for (int32 at = 0; at < buffer->length;)
    {
        UChar32 code;

        U16_NEXT(buffer->units, at, buffer->length, code);
        length = rule(previous, code, buffer->spare, length);
        previous = code;
    }
    finish_step(buffer, length, U_ZERO_ERROR);
}

/* Unicode lowers a capital dotted I to an i with a second dot, which no dictionary lists. */
static int32
tidy_for_dictionaries(UChar32 previous, UChar32 code, UChar *out, int32 length)
{
    if (code == CAPITAL_DOTTED_I)
        out[length++] = 'i';
    else if (code != ' ' && !character_is_ignorable(code))
        U16_APPEND_UNSAFE(out, length, code);
    return length;
}

/* Marks that writers often leave out. Those of Indic scripts, Thai and kana make other letters. */
static bool
is_accent(UChar32 base, UChar32 code)
{
    if (u_charType(code) != U_NON_SPACING_MARK)
        return false;
    if (code == COMBINING_BREVE)
        return base != CYRILLIC_I && base != CYRILLIC_U;
    if (code == COMBINING_DIAERESIS)
        return base != CYRILLIC_DOTTED_I;
    switch (ublock_getCode(code))
    {
        case UBLOCK_COMBINING_DIACRITICAL_MARKS:
        case UBLOCK_COMBINING_DIACRITICAL_MARKS_EXTENDED:
        case UBLOCK_COMBINING_DIACRITICAL_MARKS_SUPPLEMENT:
        case UBLOCK_COMBINING_MARKS_FOR_SYMBOLS:
        case UBLOCK_COMBINING_HALF_MARKS:
        case UBLOCK_CYRILLIC:
        case UBLOCK_HEBREW:
        case UBLOCK_ARABIC:
        case UBLOCK_SYRIAC:
            return true;
        default:
            return false;
    }
}

static int32
remove_accent(UChar32 previous, UChar32 code, UChar *out, int32 length)
{
    /* A keycap, or another enclosing mark, leaves the digit or letter as it is. */
    if (is_accent(previous, code) || u_charType(code) == U_ENCLOSING_MARK)
        return length;
    if (u_isdigit(code))
        code = '0' + u_charDigitValue(code);
    for (int i = 0; i < lengthof(plain_letters); i++)
    {
        if (plain_letters[i].letter != code)
            continue;
        out[length++] = plain_letters[i].plain[0];
        if (plain_letters[i].plain[1] != 0)
            out[length++] = plain_letters[i].plain[1];
        return length;
    }
    U16_APPEND_UNSAFE(out, length, code);
    return length;
}

/* The longest start of the text that has whole characters and fits. */
static Slice
clip(Slice text, int32 limit)
{
    if (text.length <= limit)
        return text;
    U8_SET_CP_START((const uint8 *) text.bytes, 0, limit);
    return (Slice){text.bytes, limit};
}

static Slice
lower_ascii(Slice spelling)
{
    char *bytes = palloc(spelling.length);

    for (size_t i = 0; i < spelling.length; i++)
    {
        char byte = spelling.bytes[i];

        bytes[i] = byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
    }
    return (Slice){bytes, spelling.length};
}

/* A long word keeps its start, for prefixes, and a hash, to stay apart from others. */
static Slice
shorten(Slice word)
{
    if (word.length <= MAX_TERM_BYTES)
        return word;

    Slice start = clip(word, MAX_TERM_BYTES - HASH_DIGITS);

    return slice_of_string(psprintf("%.*s%0*llx", (int) start.length, start.bytes, HASH_DIGITS,
                                    (unsigned long long) XXH3_64bits(word.bytes, word.length)));
}

Slice
fold_case(Slice spelling)
{
    Buffer buffer;

    spelling = clip(spelling, MAX_SPELLING_BYTES);
    if (slice_is_ascii(spelling))
        return lower_ascii(spelling);
    load(&buffer, spelling);
    normalize(&buffer, unorm2_getNFKCInstance);
    rewrite(&buffer, tidy_for_dictionaries);
    lower(&buffer);
    normalize(&buffer, unorm2_getNFCInstance);
    return unload(&buffer);
}

Slice
fold_fully(Slice spelling)
{
    Buffer buffer;

    spelling = clip(spelling, MAX_SPELLING_BYTES);
    if (slice_is_ascii(spelling))
        return shorten(lower_ascii(spelling));
    load(&buffer, spelling);
    normalize(&buffer, unorm2_getNFKCCasefoldInstance);
    normalize(&buffer, unorm2_getNFDInstance);
    rewrite(&buffer, remove_accent);
    normalize(&buffer, unorm2_getNFCInstance);
    return shorten(unload(&buffer));
}
