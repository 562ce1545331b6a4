/* This database's name and history in a domain's sets, and how far it has followed the others. */
#ifndef SYNC_INDEX_EXCHANGE_ORIGIN_H
#define SYNC_INDEX_EXCHANGE_ORIGIN_H

#include "domain/domain.h"
#include "exchange/header.h"

typedef struct Origin
{
    const Domain *domain;
    Row *row;
    History history;
    const char *name; /* history.origin as text */
} Origin;

/* This database's. One that finds itself restored or cloned gets a new name. It writes nothing. */
extern Origin *origin_read(const Domain *domain);
extern void origin_store(Origin *origin);

/* False in a database that is restored or cloned, until origin_store. */
extern bool origin_is_at_home(const Origin *origin);

extern void origin_rename(Origin *origin);

/* The header, but for its count, of a set that ends at the present position. */
extern Header origin_export(Origin *origin, int64 since);

/*
 * Notes that a set is imported, or raises if it leaves a gap or comes from a forked history.
 * Returns whether an earlier set went as far.
 */
extern bool origin_import(const Origin *origin, const Header *header);

#endif
