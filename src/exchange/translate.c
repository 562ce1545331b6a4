#include "postgres.h"

#include "access/relation.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "rewrite/rewriteHandler.h"

#include "compat.h"
#include "exchange/journal.h"
#include "exchange/translate.h"

static bool
writes_values(const Change *change)
{
    return change->action == ACTION_INSERT || change->action == ACTION_UPDATE;
}

static bool
is_resolved(const Link *link)
{
    return link->stored || (link->new_target && link->new_target->action == ACTION_INSERT);
}

/* The resolved link that gives the column its value, and the column's place in it; or NULL. */
static const Link *
supplier(const Change *change, int column, int *place)
{
    foreach_ptr (Link, link, change->links)
        for (*place = 0; is_resolved(link) && *place < link->reference->count; ++*place)
            if (link->reference->columns[*place] == column && link->reference->supplies[*place])
                return link;
    return nullptr;
}

/* Whether the row can be written with a NULL in the link's place. */
static bool
is_optional(const Change *change, const Link *link)
{
    bool has_null = false;

    for (int i = 0; i < link->reference->count; i++)
    {
        int column = link->reference->columns[i];

        if (!link->reference->supplies[i] || change->is_set[column] ||
            supplier(change, column, &(int){}))
            continue;
        if (change->table->columns[column].is_required)
            return false;
        has_null = true;
    }
    return has_null;
}

/* It names a cause outside the bundle if there is one, which is how a knot grows. */
static bool
hold_if_incomplete(Change *change)
{
    const Link *missing = nullptr;

    foreach_ptr (Link, link, change->links)
        if (!link->is_null && !is_resolved(link) && !is_optional(change, link) &&
            (missing == nullptr || missing->new_target))
            missing = link;
    if (missing)
        change_hold(change, &missing->guid,
                    waiting_reason(missing->reference->name, missing->target_is_deleted));
    return missing != nullptr;
}

static void
count_unfilled(Change *change)
{
    foreach_ptr (Link, link, change->links)
        if (!link->is_null && !is_resolved(link))
            change->wait = (Wait){waiting_reason(link->reference->name, link->target_is_deleted),
                                  &link->guid, .unfilled = change->wait.unfilled + 1};
    if (change_is_filling_in(change) && change->wait.unfilled >= waiting_unfilled(change->waiting))
        change->action = ACTION_WAIT;
}

void
translate_hold(Bundle *bundle)
{
    for (bool has_held = true; has_held;)
    {
        CHECK_FOR_INTERRUPTS();
        has_held = false;
        foreach_ptr (Change, change, bundle->changes)
            has_held |= writes_values(change) && hold_if_incomplete(change);
    }
    foreach_ptr (Change, change, bundle->changes)
        if (writes_values(change))
            count_unfilled(change);
}

static void
reserve(Change *change, int column, EState *state)
{
    const Table *table = change->table;
    Relation relation = relation_open(table->source->relation, NoLock);
    ExprState *initial =
        ExecPrepareExpr((Expr *) build_column_default(relation, column + 1), state);
    bool is_null;
    Datum value = ExecEvalExprSwitchContext(initial, GetPerTupleExprContext(state), &is_null);

    change->texts[column] = is_null ? nullptr : table_text(table, column, value);
    change->is_set[column] = true;
    relation_close(relation, NoLock);
}

void
translate_reserve_keys(Bundle *bundle)
{
    EState *state = CreateExecutorState();

    foreach_ptr (Change, change, bundle->changes)
        foreach_ptr (Link, link, writes_values(change) ? change->links : NIL)
        {
            Change *target = is_resolved(link) ? link->new_target : nullptr;

            for (int i = 0; target && i < target->table->type->natts; i++)
                if (target->table->columns[i].carriage == LOCAL_KEY && !target->is_set[i])
                    reserve(target, i, state);
        }
    FreeExecutorState(state);
}

/* No column is supplied from itself, so this ends. */
static const char *
column_text(const Change *change, int column)
{
    int place;
    const Link *link = supplier(change, column, &place);

    check_stack_depth();
    if (link == nullptr)
        return change->texts[column];
    return link->stored ? link->stored[place]
                        : column_text(link->new_target, link->reference->target_columns[place]);
}

/* Such an update can change the keys of other rows, whose own entries must find them first. */
static bool
moves_other_rows(const Change *change)
{
    const Table *table = change->table;
    Datum key[MAX_KEY_COLUMNS];
    bool cascades = false;

    foreach_ptr (Reference, reference, table->referrers)
        cascades |= reference->cascades_updates;
    if (!cascades)
        return false;
    key_to_values(table->plan->key, journal_key(change->journal), key);
    for (int i = 0; i < table->key_count; i++)
        if (change->texts[table->key[i]] &&
            strcmp(change->texts[table->key[i]], table_text(table, table->key[i], key[i])) != 0)
            return true;
    return false;
}

void
translate_fill(Bundle *bundle)
{
    foreach_ptr (Change, change, bundle->changes)
    {
        foreach_ptr (Link, link, writes_values(change) ? change->links : NIL)
            for (int i = 0; i < link->reference->count; i++)
            {
                int column = link->reference->columns[i];

                if (!link->reference->supplies[i])
                    continue;
                change->texts[column] = column_text(change, column);
                change->is_set[column] = true;
            }
        if (change->action != ACTION_UPDATE)
            continue;
        if (!memchr(change->is_set, 1, change->table->type->natts))
            change->action = ACTION_JOURNAL;
        else if (!bundle->import->is_retrying && moves_other_rows(change))
            change_hold(change, nullptr, "it changes a key");
    }
}
