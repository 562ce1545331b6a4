#include "postgres.h"

#include "catalog/pg_conversion.h"
#include "catalog/pg_namespace.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "text/encoding.h"

constexpr int CONVERSION_STEP = 4096;

bool
slice_is_ascii(Slice slice)
{
    uint8 seen = 0;

    for (size_t i = 0; i < slice.length; i++)
        seen |= (uint8) slice.bytes[i];
    return !IS_HIGHBIT_SET(seen);
}

static Oid
find_conversion(int from, int to)
{
    Oid conversion = FindDefaultConversion(PG_CATALOG_NAMESPACE, from, to);

    if (!OidIsValid(conversion))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot analyze text in encoding \"%s\"", GetDatabaseEncodingName()),
                errdetail("PostgreSQL has no conversion between it and UTF8."),
                errhint("Use a database with another encoding."));
    return conversion;
}

/* Unlike pg_server_to_any, this goes on past a character that has no equivalent. */
static Slice
convert(Slice source, int from, int to)
{
    if (from == to || from == PG_SQL_ASCII || to == PG_SQL_ASCII || slice_is_ascii(source))
        return source;

    Oid conversion = find_conversion(from, to);
    StringInfoData result;

    initStringInfo(&result);
    for (size_t at = 0; at < source.length;)
    {
        int step = Min(source.length - at, CONVERSION_STEP);

        CHECK_FOR_INTERRUPTS();
        enlargeStringInfo(&result, (step + 1) * MAX_CONVERSION_GROWTH);

        char *end = result.data + result.len;
        int converted = pg_do_encoding_conversion_buf(
            conversion, from, to, (unsigned char *) source.bytes + at, step, (unsigned char *) end,
            result.maxlen - result.len, true);

        result.len += strlen(end);
        if (converted == 0)
        {
            appendStringInfoChar(&result, '?');
            converted = pg_encoding_mblen(from, source.bytes + at);
        }
        at += converted;
    }
    return (Slice){result.data, result.len};
}

Slice
server_to_utf8(Slice source)
{
    return convert(source, GetDatabaseEncoding(), PG_UTF8);
}

Slice
utf8_to_server(Slice source)
{
    return convert(source, PG_UTF8, GetDatabaseEncoding());
}

text *
utf8_to_text(const char *bytes, size_t length)
{
    Slice converted = utf8_to_server((Slice){bytes, length});

    return cstring_to_text_with_len(converted.bytes, converted.length);
}
