#include "postgres.h"

#include "utils/memutils.h"

#include "compat.h"
#include "run/set_aside.h"
#include "run/wary.h"

typedef struct Probe
{
    const SourceRun *source;
    Selection selection;
} Probe;

typedef struct KeyProbe
{
    const SourceRun *source;
    const Statement *statement;
} KeyProbe;

/* What a row's values can cause, as against a missing right, a lock or a lack of memory. */
static bool
is_row_error(const ErrorData *error)
{
    switch (ERRCODE_TO_CATEGORY(error->sqlerrcode))
    {
        case ERRCODE_CARDINALITY_VIOLATION:
        case ERRCODE_DATA_EXCEPTION:
        case ERRCODE_SQL_ROUTINE_EXCEPTION:
        case ERRCODE_EXTERNAL_ROUTINE_EXCEPTION:
        case ERRCODE_PROGRAM_LIMIT_EXCEEDED:
        case ERRCODE_PLPGSQL_ERROR:
        case ERRCODE_CASE_NOT_FOUND:
            return true;
        default:
            /* Some types call bad input a syntax error, and some extensions give it no code. */
            return error->sqlerrcode == ERRCODE_CHECK_VIOLATION ||
                   error->sqlerrcode == ERRCODE_SYNTAX_ERROR ||
                   error->sqlerrcode == ERRCODE_INTERNAL_ERROR ||
                   (error->sqlerrcode == ERRCODE_NOT_NULL_VIOLATION && error->datatype_name);
    }
}

/* A change table's row would be cleaned up unread. Returns whether any source could be made wary.
 */
static bool
make_wary(const List *sources, bool only_with_earlier_errors)
{
    bool any = false;

    foreach_ptr (SourceRun, source, sources)
        if (!part_is_change_table(source_definition(source)) &&
            (!only_with_earlier_errors ||
             (source->is_rescan && !set_aside_is_empty(source->set_aside))))
            foreach_ptr (PartPlan, plan, source->plans)
            {
                any |= !plan->is_wary;
                plan->is_wary = true;
            }
    return any;
}

void
wary_retry(Run *run, const List *sources, Step step, void *context)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index attempt", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);

    make_wary(sources, true);

    ErrorData *error = attempt(step, context);

    if (error)
    {
        if (run->is_applying || !is_row_error(error) || !make_wary(sources, false))
            ReThrowError(error);
        MemoryContextReset(memory);
        step(context);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
}

KeySet *
wary_all_keys(const SourceRun *source)
{
    const PartPlan *plan = source_root(source)->plan;
    KeySet *keys = key_set_create();

    fetch_refuse_null_keys(source);
    fetch_keys(source->run, plan, generate_keys(plan), OPEN_WINDOW, key_set_add, keys);
    return keys;
}

static void
ignore_key(Key key, void *context)
{
}

static void
probe_keys(void *context)
{
    const KeyProbe *work = context;

    fetch_keys(work->source->run, source_root(work->source)->plan, work->statement, OPEN_WINDOW,
               ignore_key, nullptr);
}

void
wary_find_keys(const SourceRun *source, const Statement *statement, KeySet *keys)
{
    const PartPlan *plan = source_root(source)->plan;
    ErrorData *error =
        plan->is_wary ? attempt_and_undo(probe_keys, &(KeyProbe){source, statement}) : nullptr;

    if (error && !is_row_error(error))
        ReThrowError(error);
    fetch_keys(source->run, plan, error ? generate_keys(plan) : statement, OPEN_WINDOW, key_set_add,
               keys);
}

static void
ignore_document(const Document *document, void *context)
{
}

static void
probe(void *context)
{
    const Probe *work = context;

    fetch_documents(work->source, &work->selection, ignore_document, nullptr);
}

void
wary_fetch(const SourceRun *source, const Key *keys, int count, DocumentVisitor visit,
           FailureVisitor visit_failure, void *context)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index fetch", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    Probe work = {source, {SELECT_KEYS, keys, count}};
    ErrorData *error =
        source_root(source)->plan->is_wary ? attempt_and_undo(probe, &work) : nullptr;

    if (error == nullptr)
        fetch_documents(source, &work.selection, visit, context);
    else if (!is_row_error(error))
        ReThrowError(error);
    else if (count == 1)
        visit_failure(keys[0], error, context);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    if (error && count > 1)
    {
        wary_fetch(source, keys, count / 2, visit, visit_failure, context);
        wary_fetch(source, keys + count / 2, count - count / 2, visit, visit_failure, context);
    }
}
