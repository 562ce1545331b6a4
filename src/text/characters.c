#include "postgres.h"

#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/uscript.h>

#include "text/characters.h"

constexpr int ARABIC_TATWEEL = 0x0640;
constexpr int ZERO_WIDTH_SPACE = 0x200B;
constexpr int PROLONGED_SOUND_MARK = 0x30FC;

/* Before it are signs that cling to words, such as (R) and TM. */
constexpr int FIRST_PICTOGRAPH = 0x2600;

/* clang-format off */
#define S CHARACTER_SEPARATOR
#define L CHARACTER_LETTER
#define D CHARACTER_DIGIT
const uint8 ascii_classes[128] = {
    S, S, S, S, S, S, S, S, S, S, S, S, S, S, S, S,
    S, S, S, S, S, S, S, S, S, S, S, S, S, S, S, S,
    S, S, S, CHARACTER_HASH, S, S, S, S, S, S, S, CHARACTER_PLUS, S, S, CHARACTER_DOT, S,
    D, D, D, D, D, D, D, D, D, D, S, S, S, S, S, S,
    S, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L,
    L, L, L, L, L, L, L, L, L, L, L, S, S, S, S, S,
    S, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L,
    L, L, L, L, L, L, L, L, L, L, L, S, S, S, S, S,
};
#undef S
#undef L
#undef D
/* clang-format on */

/* The classes met so far in the first two planes. Pages never touched cost nothing. */
static uint8 known_classes[0x20000];

void
check_icu(UErrorCode status)
{
    if (U_FAILURE(status))
        ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
                errmsg("ICU could not analyze a text: %s", u_errorName(status)),
                errhint("Check that the ICU library and its data are installed."));
}

bool
character_is_space(UChar32 code)
{
    return code < 0x80 ? code >= 0 && code <= ' ' : u_isUWhiteSpace(code);
}

bool
character_is_ignorable(UChar32 code)
{
    return code == ARABIC_TATWEEL || u_hasBinaryProperty(code, UCHAR_EMOJI_MODIFIER) ||
           u_hasBinaryProperty(code, UCHAR_DEFAULT_IGNORABLE_CODE_POINT);
}

/* The one character that this is a wide, circled or other variant of; U_SENTINEL for several. */
static UChar32
plain_variant(UChar32 code)
{
    UErrorCode status = U_ZERO_ERROR;
    UChar source[U16_MAX_LENGTH];
    UChar plain[32];
    int32 length = 0;
    int32 at = 0;

    U16_APPEND_UNSAFE(source, length, code);
    length = unorm2_normalize(unorm2_getNFKCInstance(&status), source, length, plain,
                              lengthof(plain), &status);
    check_icu(status);

    /* Arabic has letters that show a vowel mark alone, on a space or a stroke. */
    if (u_isalpha(code) && (plain[0] == ' ' || plain[0] == ARABIC_TATWEEL))
        return plain[1];
    U16_NEXT(plain, at, length, code);
    return at == length ? code : U_SENTINEL;
}

static bool
is_cjk(UChar32 code)
{
    UErrorCode status = U_ZERO_ERROR;
    UScriptCode script = uscript_getScript(code, &status);

    return script == USCRIPT_HAN || script == USCRIPT_HIRAGANA || script == USCRIPT_KATAKANA ||
           script == USCRIPT_HANGUL || script == USCRIPT_BOPOMOFO || code == PROLONGED_SOUND_MARK;
}

/* Unicode calls these letters, but people type them for an apostrophe. */
static bool
is_modifier_apostrophe(UChar32 code)
{
    return code >= 0x02B9 && code <= 0x02BF;
}

static CharacterClass
classify_plain(UChar32 code)
{
    uint32 category = U_GET_GC_MASK(code);

    if (code < 0x80)
        return ascii_classes[code];
    if (category & U_GC_M_MASK)
        return CHARACTER_MARK;
    if (category & U_GC_ND_MASK)
        return CHARACTER_DIGIT;
    if ((category & (U_GC_L_MASK | U_GC_NL_MASK)) && !is_modifier_apostrophe(code))
    {
        if (is_cjk(code))
            return CHARACTER_CJK;
        if (u_getIntPropertyValue(code, UCHAR_LINE_BREAK) == U_LB_COMPLEX_CONTEXT)
            return CHARACTER_UNSPACED;
        return CHARACTER_LETTER;
    }
    if ((category & U_GC_NO_MASK) || u_hasBinaryProperty(code, UCHAR_REGIONAL_INDICATOR) ||
        (code >= FIRST_PICTOGRAPH && u_hasBinaryProperty(code, UCHAR_EXTENDED_PICTOGRAPHIC)) ||
        u_hasBinaryProperty(code, UCHAR_EMOJI_PRESENTATION))
        return CHARACTER_SYMBOL;
    return CHARACTER_SEPARATOR;
}

static CharacterClass
classify(UChar32 code)
{
    int32 jamo = u_getIntPropertyValue(code, UCHAR_HANGUL_SYLLABLE_TYPE);

    if (code == ZERO_WIDTH_SPACE)
        return CHARACTER_SEPARATOR;
    if (character_is_ignorable(code) || jamo == U_HST_VOWEL_JAMO || jamo == U_HST_TRAILING_JAMO)
        return CHARACTER_MARK;

    UChar32 plain = plain_variant(code);

    return classify_plain(plain == U_SENTINEL ? code : plain);
}

Character
wide_character_at(Slice text, uint32 at)
{
    UChar32 code;

    U8_NEXT(text.bytes, at, text.length, code);
    if (code < 0)
        return (Character){code, at, CHARACTER_SEPARATOR};
    if (code >= lengthof(known_classes))
        return (Character){code, at, classify(code)};
    if (known_classes[code] == CHARACTER_UNKNOWN)
        known_classes[code] = classify(code);
    return (Character){code, at, known_classes[code]};
}
