/* The context in which a domain's SQL and hooks run. An error leaves it as a rollback does. */
#ifndef SYNC_INDEX_DOMAIN_OWNER_H
#define SYNC_INDEX_DOMAIN_OWNER_H

#include "domain/domain.h"

typedef struct Caller
{
    Oid user;
    int security_context;
    int settings_level;
} Caller;

/* Becomes the owner, in a restricted operation, without the caller's settings. */
extern Caller owner_enter(const Domain *domain);

/* The same, but names and dates are still read as the caller reads them. */
extern Caller owner_enter_to_define(const Domain *domain);

extern void owner_leave(Caller caller);

/*
 * A custom setting that the session has ever set cannot be unset, only emptied. Returns the queries
 * with current_setting(name, true) giving NULL for such a one, as it does in any other session.
 */
extern List *owner_unset_emptied_settings(List *queries);

/* These two last until AtEOXact_GUC(false, result). */

/* Gives values and names their standard spellings. */
extern int fix_settings(void);

/* Makes every name outside pg_catalog need its schema. */
extern int require_qualified_names(void);

#endif
