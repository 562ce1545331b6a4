#include "postgres.h"

#include <unicode/utf8.h>

#include "text/analyzer.h"
#include "text/edits.h"

/* Only the cells within MAX_EDITS of the table's diagonal can hold a distance that matters. */
constexpr int BAND = 2 * MAX_EDITS + 1;
constexpr int TOO_FAR = MAX_EDITS + 1;

/* Row r is for the candidate's first r characters; cell c for the word's first r + c - MAX_EDITS.
 */
typedef struct Row
{
    UChar32 character; /* the last of those r */
    uint8 least;
    uint8 cells[BAND + 1]; /* the last is always TOO_FAR */
} Row;

struct EditMatcher
{
    int max_edits;
    int length;
    UChar32 word[MAX_TERM_BYTES];
    int last_row; /* the rows up to it are filled, for the previous candidate */
    Row rows[MAX_TERM_BYTES + 1];
};

EditMatcher *
edits_begin(const char *word, int length, int max_edits)
{
    EditMatcher *matcher = palloc(sizeof(EditMatcher));
    Row *first = &matcher->rows[0];

    Assert(length <= MAX_TERM_BYTES && max_edits <= MAX_EDITS);
    matcher->max_edits = max_edits;
    matcher->length = matcher->last_row = 0;
    for (int at = 0; at < length; matcher->length++)
        U8_NEXT(word, at, length, matcher->word[matcher->length]);

    *first = (Row){};
    for (int cell = 0; cell <= BAND; cell++)
    {
        int taken = cell - MAX_EDITS;

        first->cells[cell] = taken >= 0 && taken <= matcher->length ? taken : TOO_FAR;
    }
    return matcher;
}

static void
fill_row(EditMatcher *matcher, int number, UChar32 character)
{
    const UChar32 *word = matcher->word;
    Row *row = &matcher->rows[number];
    const Row *above = row - 1;
    int left = TOO_FAR;

    row->character = character;
    row->least = row->cells[BAND] = TOO_FAR;
    for (int cell = 0; cell < BAND; cell++)
    {
        int taken = number + cell - MAX_EDITS;
        int distance = Min(left, above->cells[cell + 1]) + 1;

        if (taken < 0 || taken > matcher->length)
            distance = TOO_FAR;
        else if (taken > 0)
        {
            distance = Min(distance, above->cells[cell] + (word[taken - 1] != character));
            if (number > 1 && taken > 1 && word[taken - 2] == character &&
                word[taken - 1] == above->character)
                distance = Min(distance, above[-1].cells[cell] + 1);
        }
        left = row->cells[cell] = Min(distance, TOO_FAR);
        row->least = Min(row->least, left);
    }
    matcher->last_row = number;
}

/* Takes characters while they leave a way to the word. Returns their bytes, and sets their count.
 */
static int
take_characters(EditMatcher *matcher, const char *candidate, int length, int *count)
{
    Assert(length <= MAX_TERM_BYTES);
    *count = 0;
    for (int at = 0; at < length; ++*count)
    {
        int start = at;
        int number = *count + 1;
        UChar32 character;

        U8_NEXT(candidate, at, length, character);
        if (number > matcher->last_row || matcher->rows[number].character != character)
            fill_row(matcher, number, character);
        if (matcher->rows[number].least > matcher->max_edits)
            return start;
    }
    return length;
}

int
edits_distance(EditMatcher *matcher, const char *candidate, int length)
{
    int beyond = matcher->max_edits + 1;
    int count;

    if (take_characters(matcher, candidate, length, &count) < length)
        return beyond;

    int cell = matcher->length - count + MAX_EDITS;

    return cell >= 0 && cell < BAND ? Min(matcher->rows[count].cells[cell], beyond) : beyond;
}

/* Once the edits are used up, only one of the word's own characters from nearby can follow. */
static UChar32
next_character(EditMatcher *matcher, int number, UChar32 after)
{
    UChar32 least = PG_INT32_MAX;

    for (int i = Max(number - MAX_EDITS - 2, 0); i < Min(number + MAX_EDITS, matcher->length); i++)
    {
        if (matcher->word[i] <= after || matcher->word[i] >= least)
            continue;
        fill_row(matcher, number, matcher->word[i]);
        if (matcher->rows[number].least <= matcher->max_edits)
            least = matcher->word[i];
    }
    return least;
}

bool
edits_skip(EditMatcher *matcher, const char *candidate, int length, StringInfo next)
{
    int count;
    int kept = take_characters(matcher, candidate, length, &count);

    if (kept == length)
        return false;

    UChar32 character = next_character(matcher, count + 1, matcher->rows[count + 1].character);

    appendBinaryStringInfo(next, candidate, kept);
    enlargeStringInfo(next, U8_MAX_LENGTH);
    if (character == PG_INT32_MAX)
        next->data[next->len++] = '\xFF'; /* above any UTF-8 */
    else
        U8_APPEND_UNSAFE(next->data, next->len, character);
    return true;
}
