/* Finds the word that someone is in the middle of typing. */
#ifndef SYNC_INDEX_TEXT_LAST_WORD_H
#define SYNC_INDEX_TEXT_LAST_WORD_H

#include "text/encoding.h"

/*
 * The last word of a text in the server's encoding, folded as Form.word is; empty if there is none.
 * Of Chinese and Japanese, it is the last word by ICU's dictionary.
 */
extern Slice last_word_of(Slice typed);

#endif
