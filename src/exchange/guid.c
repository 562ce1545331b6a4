#include "postgres.h"

#include "fmgr.h"
#include "port/pg_bswap.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "catalog.h"
#include "exchange/guid.h"
#include "exchange/version.h"

/* A version 7 UUID. Those made together sort together, which keeps the journal's index compact. */
Guid
guid_create(void)
{
    uint64 microseconds = (uint64) version_clock(GetCurrentTimestamp());
    uint64 halves[] = {
        pg_hton64(microseconds / 1000 << 16 | 0x7000 | microseconds % 1000 * 4096 / 1000),
        pg_hton64((uint64) catalog_random_id() >> 2 | UINT64CONST(1) << 63)};
    Guid guid;

    memcpy(&guid, halves, sizeof(guid));
    return guid;
}

static int
digit_value(char digit)
{
    return digit >= '0' && digit <= '9'   ? digit - '0'
           : digit >= 'a' && digit <= 'f' ? digit - 'a' + 10
                                          : -1;
}

/* uuid_in raises on bad text, and takes spellings that would make versions compare wrongly. */
bool
guid_parse(const char *string, Guid *guid)
{
    for (int i = 0; i < UUID_LEN; i++, string += 2)
    {
        if ((i == 4 || i == 6 || i == 8 || i == 10) && *string++ != '-')
            return false;
        if (digit_value(string[0]) < 0 || digit_value(string[1]) < 0)
            return false;
        guid->data[i] = (uint8) (digit_value(string[0]) << 4 | digit_value(string[1]));
    }
    return true;
}

char *
guid_text(const Guid *guid)
{
    return DatumGetCString(DirectFunctionCall1(uuid_out, PointerGetDatum(guid)));
}

HTAB *
guid_table(Size element_size)
{
    HASHCTL options = {
        .keysize = sizeof(Guid), .entrysize = element_size, .hcxt = CurrentMemoryContext};

    return hash_create("sync_index guids", 16, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}
