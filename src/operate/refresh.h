/* A sync for schedulers: what refresh and the worker do for one domain. */
#ifndef SYNC_INDEX_OPERATE_REFRESH_H
#define SYNC_INDEX_OPERATE_REFRESH_H

typedef struct Refreshed
{
    bool was_busy; /* or gave way: nothing was done */
    bool has_more;
    bool has_changed;
    ErrorData *error; /* which has been recorded */
} Refreshed;

/* Does one part, in the caller's transaction, which is worth committing whatever the outcome. */
extern Refreshed refresh_domain(const char *name);

#endif
