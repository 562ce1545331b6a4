/* Applies entries a bundle at a time. An entry that fails stops no other. */
#ifndef SYNC_INDEX_EXCHANGE_APPLY_H
#define SYNC_INDEX_EXCHANGE_APPLY_H

#include "exchange/change.h"

/* Gathers entries into bundles of bounded size. */
typedef struct Applier Applier;

extern Applier *applier_create(Import *import);
extern void applier_add(Applier *applier, Jsonb *entry);
extern void applier_finish(Applier *applier);

/* Applies entries that can only succeed or fail together. */
extern void apply_together(Import *import, const List *entries);

#endif
