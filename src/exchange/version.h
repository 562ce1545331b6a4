/*
 * A row's version: for each origin that has changed the row, "microseconds@origin" of its latest
 * change, newest first. The parts have one length, so versions are ordered as text is.
 */
#ifndef SYNC_INDEX_EXCHANGE_VERSION_H
#define SYNC_INDEX_EXCHANGE_VERSION_H

#include "datatype/timestamp.h"

#include "exchange/guid.h"

constexpr int VERSION_CLOCK_DIGITS = 16;
constexpr int VERSION_PART_LENGTH = VERSION_CLOCK_DIGITS + 1 + GUID_TEXT_LENGTH;

static inline int64
version_clock(TimestampTz moment)
{
    return moment + (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY;
}

extern bool version_is_valid(const char *version);

/* Whether the origin made the latest change. */
extern bool version_is_from(const char *part, const char *origin);

/* The clock of the latest change. */
extern int64 version_time(const char *version);

/* The version of a change at `clock`, or just after `previous` if that is later. That may be NULL.
 */
extern char *version_after(const char *previous, const char *origin, int64 clock);

/* Whether whoever made `version` knew of `other`. */
extern bool version_includes(const char *version, const char *other);

/* Of two versions of a row, the greater wins. */
static inline int
version_compare(const char *left, const char *right)
{
    return memcmp(left, right, VERSION_PART_LENGTH);
}

#endif
