/* Turns text into terms: splits it into words, folds them, and asks the language's dictionaries. */
#ifndef SYNC_INDEX_TEXT_ANALYZER_H
#define SYNC_INDEX_TEXT_ANALYZER_H

#include "text/splitter.h"

/* The longest word or term, in bytes. */
constexpr int MAX_TERM_BYTES = 255;

/* A dictionary's further lexemes for one word are ignored. */
constexpr int MAX_TERMS_PER_WORD = 64;

typedef struct Analyzer Analyzer;

/* A word and one term that it is indexed under. Both are UTF-8, never empty, with no NUL. */
typedef struct Form
{
    const char *word; /* as written, with case and accents folded */
    const char *term;
    uint8 word_length;
    uint8 term_length;
    bool is_stop_word;
} Form;

static inline Slice
form_word(const Form *form)
{
    return (Slice) {form->word, form->word_length};
}

static inline Slice
form_term(const Form *form)
{
    return (Slice) {form->term, form->term_length};
}

/* Forms with different tags have different terms. */
static inline uint8
form_tag(const Form *form)
{
    return form->term[0] * 31 + form->term[form->term_length - 1] * 7 + form->term_length * 67;
}

/*
 * A word with several terms gives several tokens at one position, as does a Chinese, Japanese or
 * Korean character with the pair that it begins. Two form numbers may stand for equal forms.
 */
typedef struct Token
{
    uint32 form;     /* dense, from 0, in order of first sight */
    uint32 position; /* in words, from 0 in each text; never decreases */
} Token;

/* Lives in the current memory context. `language` is a text search configuration. */
extern Analyzer *analyzer_create(Oid language);

/* Starts on a text in the server's encoding, which must outlive the calls to analyzer_next. */
extern void analyzer_start(Analyzer *analyzer, const char *text, size_t length);

/* Points `tokens` at the next batch, valid until the next call. Returns its size; 0 at the end. */
extern int analyzer_next(Analyzer *analyzer, const Token **tokens);

/* The forms of one word: at least one, and the main one first. */
typedef struct FormRange
{
    uint32 first;
    uint32 count;
} FormRange;

/* Analyzes one word that a Splitter found. */
extern FormRange analyzer_look_up(Analyzer *analyzer, Slice spelling);

/* The same for each word of the splitter's batch, and faster. */
extern void analyzer_look_up_batch(Analyzer *analyzer, const Splitter *splitter, FormRange *forms);

/* The form_tag of each form. The array is valid until another word is analyzed. */
extern const uint8 *analyzer_form_tags(const Analyzer *analyzer);

extern uint32 analyzer_form_count(const Analyzer *analyzer);

/* Its strings last until analyzer_forget. */
extern Form analyzer_form(const Analyzer *analyzer, uint32 form);

/* A hint for an analyzer_form soon to come. */
extern void analyzer_prefetch_form(const Analyzer *analyzer, uint32 form);

/* The bytes that the cache of forms holds. */
extern Size analyzer_memory(const Analyzer *analyzer);

/* Empties the cache, between texts. Form numbers start again from 0. */
extern void analyzer_forget(Analyzer *analyzer);

/* Changes when the same text could give other terms: dictionaries, their files, ICU, our rules. */
extern uint64 analyzer_fingerprint(Oid language);

/* Makes every backend read the dictionaries' files again, once this transaction commits. */
extern void analyzer_announce_change(void);

/* The backend's analyzer for queries: small, and never stale. It is valid until the next call. */
extern Analyzer *analyzer_for_queries(Oid language);

#endif
