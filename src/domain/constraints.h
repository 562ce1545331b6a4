/* What a definition leaves to the tables' own constraints: keys and join conditions. */
#ifndef SYNC_INDEX_DOMAIN_CONSTRAINTS_H
#define SYNC_INDEX_DOMAIN_CONSTRAINTS_H

#include "domain/plan.h"

/* A ForeignKeyCacheInfo for each. One to a partitioned table counts once, not for each partition.
 */
extern List *constraints_foreign_keys(Oid oid);

/* The names of the primary key's columns or, for a link table, of its foreign keys'. */
extern List *constraints_default_key(const Part *part);

/* The condition of the one foreign key between the two. */
extern char *constraints_join_condition(const Part *join, const Part *parent);

/* Gives a NOTICE for each side of the join that no index serves. */
extern void constraints_advise_indexes(const PartPlan *join);

#endif
