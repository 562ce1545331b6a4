/* Moves text between the server's encoding and UTF-8, in which all analysis is done. */
#ifndef SYNC_INDEX_TEXT_ENCODING_H
#define SYNC_INDEX_TEXT_ENCODING_H

/* Bytes that need not end with a NUL. */
typedef struct Slice
{
    const char *bytes;
    size_t length;
} Slice;

/*
 * Each returns its argument where that needs no change, and otherwise a copy in the current memory
 * context. A character that the target lacks becomes a question mark. SQL_ASCII counts as UTF-8,
 * unchecked.
 */
extern Slice server_to_utf8(Slice source);
extern Slice utf8_to_server(Slice source);

extern text *utf8_to_text(const char *bytes, size_t length);

extern bool slice_is_ascii(Slice slice);

static inline bool
slices_are_equal(Slice a, Slice b)
{
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

static inline Slice
slice_of_string(const char *string)
{
    return (Slice) {string, strlen(string)};
}

#endif
