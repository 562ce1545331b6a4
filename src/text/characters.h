/* The part that each character plays in a word. */
#ifndef SYNC_INDEX_TEXT_CHARACTERS_H
#define SYNC_INDEX_TEXT_CHARACTERS_H

#include <unicode/utf8.h>
#include <unicode/utypes.h>

#include "text/encoding.h"

typedef enum CharacterClass
{
    CHARACTER_UNKNOWN, /* not yet asked of ICU */
    CHARACTER_SEPARATOR,
    CHARACTER_LETTER,
    CHARACTER_DIGIT,
    CHARACTER_MARK, /* belongs to the character before it */
    CHARACTER_DOT,
    CHARACTER_PLUS,
    CHARACTER_HASH,
    CHARACTER_CJK,      /* Chinese, Japanese, Korean */
    CHARACTER_UNSPACED, /* Thai, Lao, Khmer, Burmese */
    CHARACTER_SYMBOL    /* a word by itself, such as an emoji */
} CharacterClass;

typedef struct Character
{
    UChar32 code; /* negative for invalid bytes, and at the end of the text */
    uint32 end;   /* the offset just past it */
    CharacterClass class;
} Character;

extern const uint8 ascii_classes[128];

extern Character wide_character_at(Slice text, uint32 at);

/* The end of the text reads as a separator of no length. ASCII needs nothing of ICU. */
static inline Character
character_at(Slice text, uint32 at)
{
    if (at >= text.length)
        return (Character) {U_SENTINEL, at, CHARACTER_SEPARATOR};

    uint8 byte = text.bytes[at];

    if (IS_HIGHBIT_SET(byte))
        return wide_character_at(text, at);
    return (Character) {byte, at + 1, ascii_classes[byte]};
}

extern bool character_is_space(UChar32 code);

/* Whether it only guides display, as a soft hyphen or a skin tone does, and is no part of a
 * spelling. */
extern bool character_is_ignorable(UChar32 code);

/* Raises if an ICU call failed. */
extern void check_icu(UErrorCode status);

#endif
