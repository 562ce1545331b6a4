/* Removes the differences between spellings of one word. All text here is UTF-8. */
#ifndef SYNC_INDEX_TEXT_FOLD_H
#define SYNC_INDEX_TEXT_FOLD_H

#include "text/encoding.h"

/* What follows this many bytes of one word is ignored. */
constexpr int MAX_SPELLING_BYTES = 1024;

/* The results are in the current memory context, and may be empty. */

/* As dictionaries list it: in lower case, composed, of normal width, with its accents. */
extern Slice fold_case(Slice spelling);

/* As the index stores it: also without accents, and at most MAX_TERM_BYTES long. */
extern Slice fold_fully(Slice spelling);

#endif
