/*
 * Measures typos: how many characters must be inserted, deleted, replaced or swapped with their
 * neighbour to turn one UTF-8 word into another.
 */
#ifndef SYNC_INDEX_TEXT_EDITS_H
#define SYNC_INDEX_TEXT_EDITS_H

#define MAX_EDITS 2

typedef struct EditMatcher EditMatcher;

/* Words are at most MAX_TERM_BYTES long. The matcher lives in the current memory context. */
extern EditMatcher *edits_begin(const char *word, int length, int max_edits);

/*
 * The distance to `candidate`, or max_edits + 1 for any greater one. Work on the start that it
 * shares with the previous candidate is not repeated.
 *
 * Unless `dead_prefix` is NULL, it is set to 0, or to a length in bytes such that no word that
 * begins like the candidate for that long is within max_edits.
 */
extern int edits_distance(EditMatcher *matcher, const char *candidate, int length,
                          int *dead_prefix);

#endif
