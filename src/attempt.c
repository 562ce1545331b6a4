#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "attempt.h"

static ErrorData *
run_in_subtransaction(Step step, void *context, bool keep)
{
    MemoryContext memory = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    ErrorData *volatile error = nullptr;

    BeginInternalSubTransaction(nullptr);
    MemoryContextSwitchTo(memory);
    PG_TRY();
    {
        step(context);
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(memory);
        error = CopyErrorData();
        FlushErrorState();
    }
    PG_END_TRY();

    if (keep && error == nullptr)
        ReleaseCurrentSubTransaction();
    else
        RollbackAndReleaseCurrentSubTransaction();
    MemoryContextSwitchTo(memory);
    CurrentResourceOwner = owner;
    return error;
}

static ErrorData *
unless_cancelled(ErrorData *error)
{
    if (error && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
        ReThrowError(error);
    return error;
}

ErrorData *
attempt_even_if_cancelled(Step step, void *context)
{
    return run_in_subtransaction(step, context, true);
}

ErrorData *
attempt(Step step, void *context)
{
    return unless_cancelled(run_in_subtransaction(step, context, true));
}

ErrorData *
attempt_and_undo(Step step, void *context)
{
    return unless_cancelled(run_in_subtransaction(step, context, false));
}

/* The position is in the step's SQL, not in the client's or in a calling function's. */
static void
move_position(void *sql)
{
    int position = geterrposition();

    if (position > 0 && sql)
    {
        internalerrposition(position);
        internalerrquery(sql);
    }
    errposition(0);
}

void
advise_on_error(Step step, void *context, const Advice *advice)
{
    MemoryContext memory = CurrentMemoryContext;

    PG_TRY();
    {
        ErrorContextCallback callback = {error_context_stack, move_position, (void *) advice->sql};

        error_context_stack = &callback;
        step(context);
        error_context_stack = callback.previous;
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(memory);

        ErrorData *error = CopyErrorData();
        int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);

        FlushErrorState();
        if (category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
            category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_FEATURE_NOT_SUPPORTED ||
            category == ERRCODE_INVALID_SCHEMA_NAME)
        {
            if (error->detail == nullptr && advice->detail)
                error->detail = pstrdup(advice->detail);
            if (error->hint == nullptr || advice->replaces_hint)
                error->hint = pstrdup(advice->hint);
        }
        ReThrowError(error);
    }
    PG_END_TRY();
}
