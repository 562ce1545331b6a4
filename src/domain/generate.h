/* The SQL that reads a source. Each part's relation goes by the part's name in it. */
#ifndef SYNC_INDEX_DOMAIN_GENERATE_H
#define SYNC_INDEX_DOMAIN_GENERATE_H

#include "domain/plan.h"

/* Which of a source's documents to read. */
typedef struct Selection
{
    enum
    {
        SELECT_ALL,
        SELECT_WINDOW, /* those stamped since the last build time; not for a source with joins */
        SELECT_KEYS,
        SELECT_BLOCKS /* those in a range of blocks of each of the source's tables */
    } kind;
    const Key *keys;
    int key_count;
    BlockNumber first_block;
    BlockNumber end_block;
} Selection;

extern Statement *generate_probe(const Part *part);
extern Statement *generate_link(const Part *part, const Part *parent);

/* The part's rows: the key of each part from the source down to it, its fields, its attributes. */
extern Statement *generate_rows(const PartPlan *plan, const Selection *selection);

/* The same for a change table: each key's latest entry, unless that says that it is deleted. */
extern Statement *generate_latest_entries(const PartPlan *plan);

/* The rest select keys alone. These five select the part's own: */

/* of every row that it selects; */
extern Statement *generate_keys(const PartPlan *plan);

/* of those of them with a null in the key (NULL if there can be none); */
extern Statement *generate_null_keys(const PartPlan *plan);

/* of the rows in its window, or of only those that it does not select (NULL if there are none); */
extern Statement *generate_window_keys(const PartPlan *plan, bool only_unselected);

/* of the rows whose period begins or ends between an earlier moment and the present one; */
extern Statement *generate_boundary_keys(const PartPlan *plan, int period, TimestampTz earlier);

/* and those from deleted_query. */
extern Statement *generate_deleted_keys(const PartPlan *plan);

/* The keys of the documents to which some of a join's rows now belong. */
extern Statement *generate_owner_keys(const PartPlan *join, const Key *keys, int key_count);

#endif
