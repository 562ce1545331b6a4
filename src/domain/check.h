/* Refuses a definition that no run could use. */
#ifndef SYNC_INDEX_DOMAIN_CHECK_H
#define SYNC_INDEX_DOMAIN_CHECK_H

#include "domain/plan.h"

extern void check_relation(Oid relation);

/* Before its SQL is parsed: whether the options go together. */
extern void check_options(const Domain *domain, const Part *part);

/* Once it is planned, within owner_enter: its types, its SQL, and the owner's rights. */
extern void check_plan(const PartPlan *plan, const Parameters *parameters);

/* The part of that which a migration can undo with the SQL still parsing. */
extern void check_types(const PartPlan *plan);

#endif
