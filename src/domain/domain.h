/* A domain's definition and state, who may use it, and its lock. */
#ifndef SYNC_INDEX_DOMAIN_DOMAIN_H
#define SYNC_INDEX_DOMAIN_DOMAIN_H

#include "catalog.h"

typedef struct Domain
{
    int32 id;
    char *name;
    Oid owner;
    Row *definition; /* in domain_definition */
    Row *state;      /* in domain_state */
    List *parts;     /* its sources and joins */
    Snapshot snapshot;
} Domain;

extern Domain *domain_of_row(Row *definition, Snapshot snapshot);

/* The row in domain_definition. If there is none it raises, or returns NULL. */
extern Row *domain_find(const char *name, Snapshot snapshot, bool missing_ok);

extern bool domain_is_own(Oid owner);

/* For reading under the active snapshot. Raises unless the user is a member of the owner. */
extern Domain *domain_get(const char *name);

/* The same for changing: waits for other runs and changes, and keeps them out until commit. */
extern Domain *domain_lock(const char *name, bool missing_ok);

/* Locks the domain if that needs no waiting. domain_lock then does not wait. */
extern bool domain_try_lock(int32 id);

/* The rows in domain_definition of the domains that the user may run. */
extern List *domain_all_own(void);

/* Ends a change. With `layout_changed`, every backend reads anew what it may search. */
extern void domain_store_state(Domain *domain, bool layout_changed);

/* Does the work. While it lasts, domain_lock refuses the domain to hooks and source SQL. */
extern void domain_run(const Domain *domain, void (*work)(void *context), void *context);

#endif
