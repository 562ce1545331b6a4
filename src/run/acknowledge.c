/* A transaction that has notified cannot be prepared, so the NOTIFY waits until it is committing.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/async.h"
#include "utils/memutils.h"

#include "catalog.h"
#include "compat.h"
#include "run/acknowledge.h"

typedef struct Acknowledgement
{
    int64 run;
    SubTransactionId subtransaction;
} Acknowledgement;

static List *waiting;

static void
at_transaction_end(XactEvent event, void *context)
{
    const List *due = waiting;

    waiting = NIL;
    if (event == XACT_EVENT_PRE_COMMIT)
        foreach_ptr (Acknowledgement, acknowledgement, due)
            Async_Notify(EXTENSION_NAME, psprintf(INT64_FORMAT, acknowledgement->run));
}

static void
at_subtransaction_end(SubXactEvent event, SubTransactionId ended, SubTransactionId parent,
                      void *context)
{
    while (event == SUBXACT_EVENT_ABORT_SUB && waiting &&
           ((Acknowledgement *) llast(waiting))->subtransaction >= ended)
        waiting = list_delete_last(waiting);
}

void
acknowledge_at_commit(int64 run)
{
    static bool is_registered;

    if (!is_registered)
    {
        RegisterXactCallback(at_transaction_end, nullptr);
        RegisterSubXactCallback(at_subtransaction_end, nullptr);
        is_registered = true;
    }

    MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
    Acknowledgement *acknowledgement = palloc(sizeof(Acknowledgement));

    *acknowledgement = (Acknowledgement){run, GetCurrentSubTransactionId()};
    waiting = lappend(waiting, acknowledgement);
    MemoryContextSwitchTo(caller);
}
