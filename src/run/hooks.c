#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "run/hooks.h"
#include "run/record.h"

constexpr int MAX_HOOK_ARGUMENTS = 4;

static FmgrInfo *
look_up(const Run *run, Hook hook)
{
    const char *name = row_text(run->domain->definition, hook_names[hook]);

    if (name == nullptr)
        return nullptr;

    FmgrInfo *function = palloc(sizeof(FmgrInfo));

    fmgr_info(hook_function(hook, name), function);
    return function;
}

/* Unlike FunctionCall, it lets the function return NULL. */
static void
call(FmgrInfo *function, const Datum *arguments)
{
    LOCAL_FCINFO(frame, MAX_HOOK_ARGUMENTS);

    InitFunctionCallInfoData(*frame, function, function->fn_nargs, DEFAULT_COLLATION_OID, nullptr,
                             nullptr);
    for (int i = 0; i < function->fn_nargs; i++)
        frame->args[i] = (NullableDatum){arguments[i], false};
    (void) FunctionCallInvoke(frame);
}

void
hooks_call(Run *run, Hook hook)
{
    FmgrInfo *function = look_up(run, hook);
    Oid *types;
    int count;

    if (function == nullptr)
        return;
    if (hook == BEFORE_BUILD)
        record_store(run);
    get_func_signature(function->fn_oid, &types, &count);

    Datum arguments[MAX_HOOK_ARGUMENTS] = {
        CStringGetTextDatum(run->domain->name),
        types[1] == INT8OID ? Int64GetDatum(run->id)
                            : row_as_datum(run->record, lookup_rowtype_tupdesc_copy(types[1], -1))};

    PushActiveSnapshot(GetTransactionSnapshot());
    call(function, arguments);
    PopActiveSnapshot();
    CommandCounterIncrement();
}

void
hooks_prepare_on_change(Run *run)
{
    run->on_change = look_up(run, ON_CHANGE);
}

void
hooks_call_on_change(const SourceRun *source, Key key, const char *action)
{
    FmgrInfo *function = source->run->on_change;
    Datum arguments[MAX_HOOK_ARGUMENTS] = {CStringGetTextDatum(source->run->domain->name),
                                           CStringGetTextDatum(source_definition(source)->name),
                                           CStringGetTextDatum(key_to_cstring(key)),
                                           CStringGetTextDatum(action)};

    call(function, arguments + MAX_HOOK_ARGUMENTS - function->fn_nargs);
}
