/* build, sync, drop_data and optimize. */
#include "postgres.h"

#include "utils/memutils.h"

#include "run/run.h"

PG_FUNCTION_INFO_V1(sync_index_build);
PG_FUNCTION_INFO_V1(sync_index_sync);
PG_FUNCTION_INFO_V1(sync_index_drop_data);
PG_FUNCTION_INFO_V1(sync_index_optimize);

static Datum
command(FunctionCallInfo call, RunKind kind)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index run", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    const Row *arguments = row_of_arguments(call);
    Run run = {.domain = domain_lock(row_text(arguments, "domain"), false),
               .kind = kind,
               .wants_rescan = DatumGetBool(row_get(arguments, "rescan"))};

    run_perform(&run, row_jsonb(arguments, "params"));
    MemoryContextSwitchTo(caller);

    Datum result = row_as_result(run.record, call);

    MemoryContextDelete(memory);
    return result;
}

Datum
sync_index_build(PG_FUNCTION_ARGS)
{
    return command(fcinfo, RUN_BUILD);
}

Datum
sync_index_sync(PG_FUNCTION_ARGS)
{
    return command(fcinfo, RUN_SYNC);
}

Datum
sync_index_drop_data(PG_FUNCTION_ARGS)
{
    return command(fcinfo, RUN_DROP_DATA);
}

Datum
sync_index_optimize(PG_FUNCTION_ARGS)
{
    return command(fcinfo, RUN_OPTIMIZE);
}
