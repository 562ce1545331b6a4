#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "domain/domain.h"
#include "domain/part.h"

typedef struct RunningDomain
{
    int32 id;
    const struct RunningDomain *outer;
} RunningDomain;

static const RunningDomain *running;

Domain *
domain_of_row(Row *definition, Snapshot snapshot)
{
    Domain *domain = palloc0(sizeof(Domain));

    domain->definition = definition;
    domain->snapshot = snapshot;
    domain->id = DatumGetInt32(row_get(definition, "id"));
    domain->name = row_text(definition, "name");
    domain->owner = DatumGetObjectId(row_get(definition, "owner"));
    domain->state = catalog_first("domain_state", domain->id, snapshot);
    if (domain->state == nullptr)
        ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
                errmsg("domain \"%s\" has no row in sync_index.domain_state", domain->name),
                errhint("Restore all of the extension's tables from the same dump."));
    foreach_ptr (Row, row, catalog_read("source_definition", domain->id, snapshot))
        domain->parts = lappend(domain->parts, part_of_row(row));
    return domain;
}

Row *
domain_find(const char *name, Snapshot snapshot, bool missing_ok)
{
    if (name == nullptr)
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("domain must not be null"),
                errhint("The view sync_index.domains lists your domains."));
    foreach_ptr (Row, row, catalog_read_all("domain_definition", snapshot))
        if (strcmp(row_text(row, "name"), name) == 0)
            return row;
    if (!missing_ok)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("domain \"%s\" does not exist", name),
                errhint("The view sync_index.domains lists your domains, and "
                        "sync_index.create_domain makes one."));
    return nullptr;
}

bool
domain_is_own(Oid owner)
{
    return has_privs_of_role(GetUserId(), owner);
}

static Row *
find_own(const char *name, Snapshot snapshot, bool missing_ok)
{
    Row *row = domain_find(name, snapshot, missing_ok);

    if (row && !domain_is_own(DatumGetObjectId(row_get(row, "owner"))))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be owner of domain \"%s\"", name),
                errhint("Everything but searching is for members of the role that owns the "
                        "domain."));
    return row;
}

Domain *
domain_get(const char *name)
{
    return domain_of_row(find_own(name, GetActiveSnapshot(), false), GetActiveSnapshot());
}

static void
refuse_if_running(int32 id, const char *name)
{
    for (const RunningDomain *domain = running; domain; domain = domain->outer)
        if (domain->id == id)
            ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
                    errmsg("cannot run or change domain \"%s\" from inside its own run", name),
                    errhint("Take the call out of the domain's hooks and source SQL."));
}

static void
refuse_if_snapshot_is_stale(const Domain *domain)
{
    if (!IsolationUsesXactSnapshot())
        return;

    Row *seen = catalog_first("domain_state", domain->id, GetTransactionSnapshot());

    if (seen == nullptr || !ItemPointerEquals(&seen->tid, &domain->state->tid))
        ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("could not serialize access due to a concurrent run of domain \"%s\"",
                       domain->name),
                errdetail("The domain was run or changed after this transaction's snapshot."),
                errhint("Retry the transaction."));
}

Domain *
domain_lock(const char *name, bool missing_ok)
{
    int32 locked = 0;
    Row *row;

    PreventCommandIfReadOnly("a change to a sync_index domain");
    PreventCommandIfParallelMode("a change to a sync_index domain");

    /* While we wait, the domain may be given away, dropped, or made again. */
    while ((row = find_own(name, LATEST, missing_ok)) != nullptr &&
           DatumGetInt32(row_get(row, "id")) != locked)
    {
        locked = DatumGetInt32(row_get(row, "id"));
        refuse_if_running(locked, name);
        catalog_lock(LOCK_DOMAIN, locked, true);
    }
    if (row == nullptr)
        return nullptr;

    Domain *domain = domain_of_row(row, LATEST);

    refuse_if_snapshot_is_stale(domain);
    return domain;
}

bool
domain_try_lock(int32 id)
{
    return catalog_lock(LOCK_DOMAIN, id, false);
}

List *
domain_all_own(void)
{
    List *rows = NIL;

    foreach_ptr (Row, row, catalog_read_all("domain_definition", LATEST))
        if (domain_is_own(DatumGetObjectId(row_get(row, "owner"))))
            rows = lappend(rows, row);
    return rows;
}

void
domain_store_state(Domain *domain, bool layout_changed)
{
    if (layout_changed)
        row_set(domain->state, "layout", Int64GetDatum(catalog_random_id()));
    catalog_store(domain->state);
}

void
domain_run(const Domain *domain, void (*work)(void *context), void *context)
{
    RunningDomain entry = {domain->id, running};

    running = &entry;
    PG_TRY();
    {
        work(context);
    }
    PG_FINALLY();
    {
        running = entry.outer;
    }
    PG_END_TRY();
}
