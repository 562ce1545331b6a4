/* The names of rows and of origins. */
#ifndef SYNC_INDEX_EXCHANGE_GUID_H
#define SYNC_INDEX_EXCHANGE_GUID_H

#include "utils/hsearch.h"
#include "utils/uuid.h"

constexpr int GUID_TEXT_LENGTH = 36;

typedef pg_uuid_t Guid;

extern Guid guid_create(void);

/* Reads the first GUID_TEXT_LENGTH characters. Returns false unless guid_text could write them. */
extern bool guid_parse(const char *string, Guid *guid);
extern char *guid_text(const Guid *guid);

/* A hash table in the current memory context, of elements that begin with a Guid. */
extern HTAB *guid_table(Size element_size);

static inline bool
guid_equals(const Guid *left, const Guid *right)
{
    return memcmp(left, right, sizeof(Guid)) == 0;
}

#endif
