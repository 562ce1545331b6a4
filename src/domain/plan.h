/* A definition as it fits today's tables: its types, its tracking method and its fingerprint. */
#ifndef SYNC_INDEX_DOMAIN_PLAN_H
#define SYNC_INDEX_DOMAIN_PLAN_H

#include "capture/watch.h"
#include "domain/key.h"
#include "domain/parameters.h"
#include "domain/part.h"

typedef struct PartPlan
{
    Part *part;
    const struct PartPlan *parent;

    /* Selects all the part's columns, list after list, from its own relation. */
    Query *probe;
    /* For a join: its relation joined to its parent's. */
    Query *link;
    /* The probe with its parameters bound and its views expanded. */
    Query *expanded;

    KeyFormat *key;
    bool key_is_unique;   /* an index guarantees it */
    bool has_window;      /* where_clause or query uses the last build time */
    bool uses_build_time; /* they use the run's start */

    Tracking tracking;
    const char *reason;
    Watch *watch; /* under logical tracking */

    /*
     * Set once some row has raised an error. The part's conditions are then tested only on the rows
     * that are read by key, and its other queries give more keys than they need to.
     */
    bool is_wary;

    /* Set by plan_read_moments: when each period is read. */
    TimestampTz moments[PERIOD_COUNT];
} PartPlan;

/* For a locked domain: locks its relations, and takes in the renames that this waited for. */
extern void plan_lock_relations(Domain *domain);

/* The rest are called within owner_enter. */

extern PartPlan *plan_with_ancestors(const Domain *domain, Part *part,
                                     const Parameters *parameters);

/* The plans of a source and then of its joins, each after its parent's. */
extern List *plan_source(const Domain *domain, Part *source, const Parameters *parameters);

extern void plan_read_moments(PartPlan *plan, const Parameters *parameters);

/* The probe's expression for one column of a list. */
extern Node *plan_expression(const PartPlan *plan, ColumnList list, int position);

/* The column of the part's relation that the expression is, or 0. */
extern AttrNumber plan_plain_column(const PartPlan *plan, ColumnList list, int position);

/* Parses SQL made from the part's definition. If the schema no longer fits, it says what to do. */
extern Query *plan_parse(const Part *part, const Statement *statement);

/* Parses, binds and rewrites. */
extern List *plan_prepare(const Part *part, const Statement *statement,
                          const Parameters *parameters, TimestampTz last_build_time);

/*
 * The same for a statement whose rows are read with the plan's types: those of generate_rows, or
 * the part's keys. They raise if a hook, or a function that was replaced, has changed a type since.
 */
extern List *plan_prepare_rows(const PartPlan *plan, const Statement *statement,
                               const Parameters *parameters, TimestampTz last_build_time);
extern List *plan_prepare_keys(const PartPlan *plan, const Statement *statement,
                               const Parameters *parameters, TimestampTz last_build_time);

#endif
