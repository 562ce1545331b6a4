/* Gives last_build_time(), build_time() and param() their values in parsed SQL. */
#ifndef SYNC_INDEX_DOMAIN_PARAMETERS_H
#define SYNC_INDEX_DOMAIN_PARAMETERS_H

#include "nodes/parsenodes.h"
#include "utils/jsonb.h"
#include "utils/timestamp.h"

/* The last build time that opens a window to every row. */
constexpr TimestampTz OPEN_WINDOW = DT_NOBEGIN;

typedef struct Parameters
{
    TimestampTz build_time;
    Jsonb *values;   /* NULL if none was ever given */
    bool is_dry_run; /* the SQL is only looked at, so a value never given is NULL */
} Parameters;

typedef struct ParameterUse
{
    bool last_build_time;
    bool build_time;
} ParameterUse;

/* Returns a copy of the tree with constants in place of the calls. `use` may be NULL. */
extern Node *parameters_bind(Node *tree, const Parameters *parameters, TimestampTz last_build_time,
                             ParameterUse *use);

/* The stored values with the given ones over them. Either may be NULL. */
extern Jsonb *parameters_merge(Jsonb *stored, Jsonb *given);

#endif
