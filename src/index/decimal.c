/*
 * A number is its class and then, for 0.DIGITS times a power of ten, the big-endian biased power,
 * the digits, and a 0 byte. A negative number has all but its class inverted.
 */
#include "postgres.h"

#include "port/pg_bswap.h"
#include "utils/fmgrprotos.h"

#include "index/decimal.h"

enum
{
    CLASS_NEGATIVE_INFINITY,
    CLASS_NEGATIVE,
    CLASS_ZERO,
    CLASS_POSITIVE,
    CLASS_INFINITY,
    CLASS_NAN,
    CLASS_COUNT
};

constexpr uint32 POWER_BIAS = 0x80000000;
constexpr Size HEADER_BYTES = 1 + sizeof(uint32);

static const char *const class_texts[CLASS_COUNT] = {"-Infinity", nullptr,    "0",
                                                     nullptr,     "Infinity", "NaN"};

static void
invert_if_negative(char *bytes, size_t length)
{
    for (size_t i = 1; i < length && bytes[0] == CLASS_NEGATIVE; i++)
        bytes[i] = ~bytes[i];
}

Slice
decimal_encode(Numeric number)
{
    const char *string = numeric_normalize(number);
    char *bytes = palloc(HEADER_BYTES + strlen(string) + 1);
    size_t length = HEADER_BYTES;

    for (bytes[0] = 0; bytes[0] < CLASS_COUNT; bytes[0]++)
        if (class_texts[(int) bytes[0]] && strcmp(string, class_texts[(int) bytes[0]]) == 0)
            return (Slice){bytes, 1};
    bytes[0] = *string == '-' ? CLASS_NEGATIVE : CLASS_POSITIVE;
    string += *string == '-';

    uint32 power = POWER_BIAS + strcspn(string, ".");

    for (; *string; string++)
        if (*string == '0' && length == HEADER_BYTES)
            power--;
        else if (*string != '.')
            bytes[length++] = *string;
    while (bytes[length - 1] == '0')
        length--;
    bytes[length++] = '\0';
    power = pg_hton32(power);
    memcpy(bytes + 1, &power, sizeof(power));
    invert_if_negative(bytes, length);
    return (Slice){bytes, length};
}

bool
decimal_decode(Slice stored, Datum *number)
{
    if (stored.length == 0 || (uint8) stored.bytes[0] >= CLASS_COUNT)
        return false;

    const char *string = class_texts[(int) stored.bytes[0]];

    if (!string)
    {
        char *bytes = memcpy(palloc(stored.length), stored.bytes, stored.length);
        uint32 power;

        invert_if_negative(bytes, stored.length);
        if (stored.length <= HEADER_BYTES || bytes[stored.length - 1] != '\0')
            return false;
        memcpy(&power, bytes + 1, sizeof(power));
        string = psprintf("%s0.%se%d", bytes[0] == CLASS_NEGATIVE ? "-" : "", bytes + HEADER_BYTES,
                          (int32) (pg_ntoh32(power) - POWER_BIAS));
    }
    *number = DirectFunctionCall3(numeric_in, CStringGetDatum(string), ObjectIdGetDatum(InvalidOid),
                                  Int32GetDatum(-1));
    return true;
}
