/* Looks at a user's SQL as tokens, so that strings and comments are left alone. */
#ifndef SYNC_INDEX_DOMAIN_SPELLING_H
#define SYNC_INDEX_DOMAIN_SPELLING_H

/* Replaces %%TIMESTAMP%% and its three relatives with the calls that they stand for. */
extern char *spelling_expand(const char *sql);

/* Whether the SQL's last token but one is AS. */
extern bool spelling_ends_with_as_name(const char *sql);

#endif
