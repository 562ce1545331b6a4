/* Which sources are enabled, and with what options: the rows in exchange_source. */
#ifndef SYNC_INDEX_EXCHANGE_SETTINGS_H
#define SYNC_INDEX_EXCHANGE_SETTINGS_H

#include "domain/part.h"

extern List *settings_read(const Domain *domain);

/* Returns NULL if the source is not enabled. */
extern Row *settings_find(const Domain *domain, const Part *source);

extern Part *settings_source(const Domain *domain, const Row *settings);

/* The present names of the ignored columns, and of the shared tables. */
extern List *settings_ignored(const Row *settings, Oid relation);
extern List *settings_shared(const Row *settings);

/* Whether any domain's sets can bring rows to the table. */
extern bool settings_carry(Oid relation);

#endif
