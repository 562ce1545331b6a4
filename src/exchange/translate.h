/* Turns a bundle's references into local values, once targets_find has been. */
#ifndef SYNC_INDEX_EXCHANGE_TRANSLATE_H
#define SYNC_INDEX_EXCHANGE_TRANSLATE_H

#include "exchange/change.h"

/* Holds back the changes that cannot do without a row that is missing. */
extern void translate_hold(Bundle *bundle);

/* As the caller: generates the keys of the new rows that others in the bundle refer to. */
extern void translate_reserve_keys(Bundle *bundle);

/* Within exchange_enter: sets the columns of every reference. */
extern void translate_fill(Bundle *bundle);

#endif
