/*
 * Measures typos: how many characters must be inserted, deleted, replaced or swapped with their
 * neighbour to turn one UTF-8 word into another.
 */
#ifndef SYNC_INDEX_TEXT_EDITS_H
#define SYNC_INDEX_TEXT_EDITS_H

#include "lib/stringinfo.h"

constexpr int MAX_EDITS = 2;

typedef struct EditMatcher EditMatcher;

/* Words are at most MAX_TERM_BYTES long. The matcher lives in the current memory context. */
extern EditMatcher *edits_begin(const char *word, int length, int max_edits);

/*
 * The distance to `candidate`, or max_edits + 1 for any greater one. Work on the start that it
 * shares with the previous candidate is not repeated.
 */
extern int edits_distance(EditMatcher *matcher, const char *candidate, int length);

/*
 * Returns false if some word that begins with `candidate` may be within max_edits. Otherwise it
 * appends to `next` a greater string, and no word from the candidate up to that one is.
 */
extern bool edits_skip(EditMatcher *matcher, const char *candidate, int length, StringInfo next);

#endif
