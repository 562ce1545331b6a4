/* enable_sync_sets and disable_sync_sets. */
#ifndef SYNC_INDEX_EXCHANGE_ENABLE_H
#define SYNC_INDEX_EXCHANGE_ENABLE_H

#include "domain/part.h"

/* Forgets the GUIDs, entries and conflicts of a source, or with NULL of all. */
extern void disable_sync_sets(const Domain *domain, const Part *source);

#endif
