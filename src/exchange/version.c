#include "postgres.h"

#include "lib/stringinfo.h"

#include "exchange/version.h"

static const char *
next_part(const char *part)
{
    return part[VERSION_PART_LENGTH] ? part + VERSION_PART_LENGTH + 1 : nullptr;
}

bool
version_is_from(const char *part, const char *origin)
{
    return memcmp(part + VERSION_CLOCK_DIGITS + 1, origin, GUID_TEXT_LENGTH) == 0;
}

bool
version_is_valid(const char *version)
{
    Guid origin;

    /* A clock that begins with 9 is centuries off, and a later one might need another digit. */
    for (const char *part = version; part; part = next_part(part))
        if (strspn(part, "0123456789") != VERSION_CLOCK_DIGITS || part[0] == '9' ||
            part[VERSION_CLOCK_DIGITS] != '@' ||
            !guid_parse(part + VERSION_CLOCK_DIGITS + 1, &origin) ||
            (part[VERSION_PART_LENGTH] != ' ' && part[VERSION_PART_LENGTH] != '\0'))
            return false;
    return true;
}

int64
version_time(const char *version)
{
    return strtoi64(version, nullptr, 10);
}

char *
version_after(const char *previous, const char *origin, int64 clock)
{
    StringInfoData version;

    initStringInfo(&version);
    appendStringInfo(&version, "%0*lld@%s", VERSION_CLOCK_DIGITS,
                     (long long) (previous ? Max(clock, version_time(previous) + 1) : clock),
                     origin);
    for (const char *part = previous; part; part = next_part(part))
        if (!version_is_from(part, origin))
            appendStringInfo(&version, " %.*s", VERSION_PART_LENGTH, part);
    return version.data;
}

bool
version_includes(const char *version, const char *other)
{
    for (const char *part = version; part; part = next_part(part))
        if (version_is_from(part, other + VERSION_CLOCK_DIGITS + 1))
            return version_compare(part, other) >= 0;
    return false;
}
