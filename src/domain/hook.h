/* The functions that a domain has its runs call. */
#ifndef SYNC_INDEX_DOMAIN_HOOK_H
#define SYNC_INDEX_DOMAIN_HOOK_H

#include "domain/domain.h"

typedef enum Hook
{
    BEFORE_BUILD,
    AFTER_BUILD,
    AFTER_DROP_DATA,
    ON_CHANGE,
    HOOK_COUNT
} Hook;

extern const char *const hook_names[HOOK_COUNT];

/* The function of that name that has the hook's arguments. Raises unless the user may call it. */
extern Oid hook_function(Hook hook, const char *name);

/* Quoted and qualified. */
extern char *hook_function_name(Oid function);

#endif
