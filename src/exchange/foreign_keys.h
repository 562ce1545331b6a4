/* Turns the foreign keys of enabled tables into references. */
#ifndef SYNC_INDEX_EXCHANGE_FOREIGN_KEYS_H
#define SYNC_INDEX_EXCHANGE_FOREIGN_KEYS_H

#include "exchange/table.h"

/*
 * Returns the tables with the referenced ones first, as far as cycles allow. Raises for a foreign
 * key that cannot travel. If it only needs another of the domain's sources to be enabled, and
 * `is_enabling`, it gives a NOTICE and returns NIL instead.
 */
extern List *foreign_keys_link(const Domain *domain, List *tables, bool is_enabling);

/* Returns NULL if there is none. */
extern Reference *reference_named(const Table *table, const char *name);

/* SQL for the condition that one row refers to another. */
extern char *reference_sql(const Reference *reference, const char *alias, const char *target_alias);

#endif
