/* Removes the pg_cron jobs of domains that are dropped together with the extension. */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "operate/schedule.h"

/* Only the id and the name of each, in the transaction's memory. */
static List *doubtful_domains;

PG_FUNCTION_INFO_V1(sync_index_before_uninstall);

static bool
has_survived(const Domain *domain)
{
    return catalog_exists() && catalog_first("domain_definition", domain->id, LATEST) != nullptr;
}

/* Only now is it known what was dropped: a command may cascade, or be rolled back to a savepoint.
 */
static void
at_transaction_end(XactEvent event, void *context)
{
    const List *domains = doubtful_domains;

    doubtful_domains = NIL;
    if (domains == NIL || (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE))
        return;
    PushActiveSnapshot(GetTransactionSnapshot());
    foreach_ptr (Domain, domain, domains)
        if (!has_survived(domain))
            schedule_remove(domain);
    PopActiveSnapshot();
}

Datum
sync_index_before_uninstall(PG_FUNCTION_ARGS)
{
    static bool is_registered;

    if (!is_registered)
        RegisterXactCallback(at_transaction_end, nullptr);
    is_registered = true;
    if (!catalog_exists())
        PG_RETURN_VOID();
    foreach_ptr (Row, definition, catalog_read_all("domain_definition", LATEST))
    {
        MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
        Domain *domain = palloc0(sizeof(Domain));

        domain->id = DatumGetInt32(row_get(definition, "id"));
        domain->name = pstrdup(row_text(definition, "name"));
        doubtful_domains = lappend(doubtful_domains, domain);
        MemoryContextSwitchTo(caller);
    }
    PG_RETURN_VOID();
}
