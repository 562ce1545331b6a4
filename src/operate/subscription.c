/* Keeps a publisher's domains out of a subscriber's tables. */
#include "postgres.h"

#include "commands/trigger.h"
#include "replication/logicalworker.h"

PG_FUNCTION_INFO_V1(sync_index_ignore_subscription);

/* A restore may run with session_replication_role set to replica too, and must get through. */
Datum
sync_index_ignore_subscription(PG_FUNCTION_ARGS)
{
    if (!CALLED_AS_TRIGGER(fcinfo))
        elog(ERROR, "not called as a trigger");

    const TriggerData *trigger = (TriggerData *) fcinfo->context;

    if (IsLogicalWorker())
        return PointerGetDatum(NULL);
    return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) ? trigger->tg_newtuple
                                                                      : trigger->tg_trigtuple);
}
