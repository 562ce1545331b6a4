/* Records what a run has indexed, and which columns each field and attribute was read from. */
#ifndef SYNC_INDEX_DOMAIN_LAYOUT_H
#define SYNC_INDEX_DOMAIN_LAYOUT_H

#include "domain/plan.h"

/* The kinds in indexed_item. */
constexpr char ITEM_PART = 'p';
constexpr char ITEM_FIELD = 'f';
constexpr char ITEM_ATTRIBUTE = 'a';

/*
 * `plans` are those of one source. With `keeps_old_documents`, what is no longer defined stays in
 * the layout, since it may still be in the index.
 */
extern void layout_store(const Domain *domain, const List *plans, bool keeps_old_documents);

extern void layout_forget_source(const Domain *domain, int32 source);

/* The numbers that the source's items of a kind have in the index. */
extern Bitmapset *layout_numbers(const Domain *domain, int32 source, char kind);

#endif
