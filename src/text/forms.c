#include "postgres.h"

#include "text/fold.h"
#include "text/forms.h"

static void
add_term(WordForms *result, Slice word, Slice term, bool is_stop_word)
{
    if (term.length == 0 || result->count == MAX_TERMS_PER_WORD)
        return;
    for (int i = 0; i < result->count; i++)
        if (slices_are_equal(form_term(&result->forms[i]), term))
            return;
    result->forms[result->count++] = (Form){
        .word = word.bytes,
        .term = term.bytes,
        .word_length = word.length,
        .term_length = term.length,
        .is_stop_word = is_stop_word,
    };
}

/* So that 1.2.3 finds v1.2.3. */
static Slice
without_version_mark(Slice word)
{
    if (word.length > 3 && word.bytes[0] == 'v' && word.bytes[1] >= '0' && word.bytes[1] <= '9' &&
        memchr(word.bytes, '.', word.length) != nullptr)
        return (Slice){word.bytes + 1, word.length - 1};
    return word;
}

/* Adds what the dictionaries make of `listed`. A stop word or an unknown word is its own term. */
static void
add_terms(WordForms *result, const Dictionaries *dictionaries, Slice word, Slice listed)
{
    const TSLexeme *lexemes = dictionaries_lexize(dictionaries, without_version_mark(listed));
    bool is_stop_word = result->count > 0 ? result->forms[0].is_stop_word
                                          : lexemes != nullptr && lexemes->lexeme == nullptr;

    for (const TSLexeme *next = lexemes; next != nullptr && next->lexeme != nullptr; next++)
        add_term(result, word, fold_fully(server_to_utf8(slice_of_string(next->lexeme))),
                 is_stop_word);
    if (lexemes == nullptr || lexemes->lexeme == nullptr || result->count == 0)
        add_term(result, word, without_version_mark(word), is_stop_word);
}

void
find_forms(const Dictionaries *dictionaries, Slice spelling, WordForms *result)
{
    Slice accented = fold_case(spelling);
    Slice word = fold_fully(accented);

    result->count = 0;
    if (word.length == 0)
        word = accented = slice_of_string("?"); /* nothing but marks, by a rule that ICU may add */

    /*
     * Stemmers and word lists go by accents, so the word as written gives the best stem. Its stem
     * without accents is what a query typed without them will look for.
     */
    if (accented.length <= MAX_TERM_BYTES && !slices_are_equal(accented, word))
        add_terms(result, dictionaries, word, accented);
    add_terms(result, dictionaries, word, word);
}
