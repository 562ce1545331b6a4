/*
 * Lists everything that a query's word matches in a view. This is for the words that one stored
 * list of postings cannot answer: patterns, words with several terms, and partly hidden indexes.
 */
#ifndef SYNC_INDEX_SEARCH_GATHER_H
#define SYNC_INDEX_SEARCH_GATHER_H

#include "index/pairs.h"
#include "index/positions.h"
#include "search/query.h"
#include "search/searcher.h"
#include "search/vocabulary.h"

/*
 * Sets `matches` to the documents and the word's frequency in `fields`, in order. Returns in how
 * many documents it is visible, in any field. A typo's exact matches get MAX_FREQUENCY.
 */
extern uint32 gather_frequencies(View *view, const Clause *word, const int *fields, Pairs *matches);

/* The documents and positions of the word, in order. `within` may narrow the documents. */
extern Pairs gather_positions(View *view, const Clause *word, const uint64 *within);

/* Weighs the found words' occurrences in the visible document that the postings are at. */
extern Weighing gather_weigh(View *view, Postings *postings, const FoundTerm *found,
                             const int *fields, uint32 document);

static inline Key
term_of_form(const Form *form)
{
    return (Key) {form->term, form->term_length};
}

#endif
