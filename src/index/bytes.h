/* The numbers of the stored format: little-endian integers, varints and 16-bit floats. */
#ifndef SYNC_INDEX_INDEX_BYTES_H
#define SYNC_INDEX_INDEX_BYTES_H

#include "lib/stringinfo.h"
#include "port/pg_bswap.h"

#include "index/document.h"

/* This many bytes can be read past the end of anything stored: three varints, or a vector. */
constexpr int READ_SLACK = 32;
constexpr int MAX_VARINT_BYTES = 10;

#ifdef WORDS_BIGENDIAN
#define LITTLE_ENDIAN_OF(bits, value) pg_bswap##bits(value)
#else
#define LITTLE_ENDIAN_OF(bits, value) (value)
#endif

#define DEFINE_LOAD_AND_STORE(bits)                                                                \
    static inline uint##bits load##bits(const void *from)                                          \
    {                                                                                              \
        uint##bits value;                                                                          \
        memcpy(&value, from, sizeof(value));                                                       \
        return LITTLE_ENDIAN_OF(bits, value);                                                      \
    }                                                                                              \
    static inline void store##bits(void *to, uint##bits value)                                     \
    {                                                                                              \
        value = LITTLE_ENDIAN_OF(bits, value);                                                     \
        memcpy(to, &value, sizeof(value));                                                         \
    }

DEFINE_LOAD_AND_STORE(16)
DEFINE_LOAD_AND_STORE(32)
DEFINE_LOAD_AND_STORE(64)

static inline uint64
read_varint(const uint8 **from)
{
    uint64 value = *(*from)++;

    if (likely(value < 0x80))
        return value;
    value &= 0x7F;
    for (int shift = 7; shift < 64; shift += 7)
    {
        uint64 byte = *(*from)++;

        value |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

static inline uint8 *
write_varint(uint8 *to, uint64 value)
{
    for (; value >= 0x80; value >>= 7)
        *to++ = (uint8) (value | 0x80);
    *to++ = (uint8) value;
    return to;
}

/* Makes room for `length` more bytes, and returns where they go. */
static inline uint8 *
buffer_reserve(StringInfo buffer, int length)
{
    if (unlikely(length >= buffer->maxlen - buffer->len))
        enlargeStringInfo(buffer, length);
    return (uint8 *) buffer->data + buffer->len;
}

static inline void
buffer_advance_to(StringInfo buffer, const uint8 *end)
{
    buffer->len = (int) (end - (const uint8 *) buffer->data);
}

static inline void
append_bytes(StringInfo buffer, const void *bytes, int length)
{
    if (length > 0)
        memcpy(buffer_reserve(buffer, length), bytes, length);
    buffer->len += length;
}

static inline void
append_varint(StringInfo buffer, uint64 value)
{
    buffer_advance_to(buffer, write_varint(buffer_reserve(buffer, MAX_VARINT_BYTES), value));
}

static inline void
append64(StringInfo buffer, uint64 value)
{
    store64(buffer_reserve(buffer, sizeof(value)), value);
    buffer->len += sizeof(value);
}

static inline Key
buffer_key(const StringInfoData *buffer)
{
    return (Key) {buffer->data, buffer->len};
}

static inline Key
key_copy(Key key)
{
    char *bytes = palloc(key.length + 1);

    if (key.length > 0)
        memcpy(bytes, key.bytes, key.length);
    bytes[key.length] = '\0';
    return (Key) {bytes, key.length};
}

/* The number of leading bytes that two keys have in common. */
static inline uint32
key_shared_length(Key a, Key b)
{
    uint32 limit = Min(a.length, b.length);
    uint32 shared = 0;

    while (shared < limit && a.bytes[shared] == b.bytes[shared])
        shared++;
    return shared;
}

static inline bool
key_starts_with(Key key, Key prefix)
{
    return key.length >= prefix.length &&
           (prefix.length == 0 || memcmp(key.bytes, prefix.bytes, prefix.length) == 0);
}

static inline bool
key_equals(Key a, Key b)
{
    return a.length == b.length && key_starts_with(a, b);
}

#define COMPARE_NUMBERS(a, b) (((a) > (b)) - ((a) < (b)))

static inline int
key_compare(Key a, Key b)
{
    uint32 length = Min(a.length, b.length);
    int order = length == 0 ? 0 : memcmp(a.bytes, b.bytes, length);

    return order != 0 ? order : COMPARE_NUMBERS(a.length, b.length);
}

/* A key's first eight bytes as a number. Where two of these differ, they order the keys. */
static inline uint64
key_abbreviation(Key key)
{
    uint64 value = 0;

    for (uint32 i = 0; i < Min(key.length, 8); i++)
        value |= (uint64) (uint8) key.bytes[i] << (56 - 8 * i);
    return value;
}

static inline uint32
float_bits(float value)
{
    uint32 bits;

    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

static inline float
float_from_bits(uint32 bits)
{
    float value;

    memcpy(&value, &bits, sizeof(value));
    return value;
}

/* A positive number from 2^-26 to 2^38, rounded down to 11 significant bits. */
typedef uint16 ShortFloat;

constexpr int SHORT_FLOAT_SHIFT = 13;
constexpr int SHORT_FLOAT_BIAS = (127 - 26) << 10;

static inline ShortFloat
short_float_encode(float value)
{
    int32 code = (int32) (float_bits(value) >> SHORT_FLOAT_SHIFT) - SHORT_FLOAT_BIAS;

    return (ShortFloat) Max(0, Min(code, PG_UINT16_MAX));
}

static inline float
short_float_decode(ShortFloat code)
{
    return float_from_bits(((uint32) code + SHORT_FLOAT_BIAS) << SHORT_FLOAT_SHIFT);
}

#endif
