/* Chooses how the changes of a source or join are found. */
#ifndef SYNC_INDEX_DOMAIN_TRACKING_H
#define SYNC_INDEX_DOMAIN_TRACKING_H

#include "domain/plan.h"

/* Fills in the plan's tracking, reason and watch. Raises if the method asked for cannot work. */
extern void tracking_decide(PartPlan *plan);

/* Tells whoever has just given the definition what is unsafe about it, or could be faster. */
extern void tracking_advise(const PartPlan *plan);

#endif
