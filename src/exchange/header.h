/* The first line of a sync set, which says what stretch of whose history it holds. */
#ifndef SYNC_INDEX_EXCHANGE_HEADER_H
#define SYNC_INDEX_EXCHANGE_HEADER_H

#include "utils/jsonb.h"

#include "exchange/guid.h"

/* An export marks its position with a random token. Two copies of a database get different ones. */
typedef struct Mark
{
    int64 position;
    int64 token;
} Mark;

constexpr int MAX_MARKS = 1000;

typedef struct History
{
    Guid origin;
    int64 position;
    Mark *marks; /* the latest, in order */
    int mark_count;
} History;

typedef struct Header
{
    History history; /* up to `until` */
    int64 since;
    int64 count;
} Header;

extern Jsonb *header_write(const Header *header);

/* Whether the line is meant as a header. */
extern bool header_is(Jsonb *line);

/* Raises, naming the fault, unless it is a good one. */
extern Header *header_parse(Jsonb *line);

#endif
