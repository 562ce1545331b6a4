#include "postgres.h"

#include <xxhash.h>

#include "access/xact.h"
#include "utils/snapmgr.h"

#include "attempt.h"
#include "capture/slot.h"
#include "compat.h"
#include "exchange/catch_up.h"
#include "exchange/local.h"
#include "exchange/moves.h"
#include "exchange/settings.h"
#include "run/fingerprint.h"
#include "run/trackers.h"

static uint64
fingerprint_of_table(const Exchange *exchange, const Table *table)
{
    Run run = {.domain = exchange->domain, .parameters = exchange->parameters};
    uint64 hash = fingerprint_of(&run, &(SourceRun){}, table->plan);

    for (int i = 0; i < table->type->natts; i++)
        hash = XXH3_64bits_withSeed(&table->columns[i].carriage, sizeof(Carriage), hash);
    foreach_ptr (Reference, reference, table->references)
        hash += XXH3_64bits_withSeed(reference->name, strlen(reference->name),
                                     reference->target->source->id);
    return hash | 1;
}

/* Returns whether it has changed. */
static bool
renew_fingerprint(const Exchange *exchange, Table *table)
{
    uint64 fingerprint = fingerprint_of_table(exchange, table);

    if (fingerprint == DatumGetUInt64(row_get(table->settings, "fingerprint")))
        return false;
    row_set(table->settings, "fingerprint", UInt64GetDatum(fingerprint));
    catalog_store(table->settings);
    return true;
}

static Capture *
begin_capture(Exchange *exchange)
{
    List *watches = NIL;

    foreach_ptr (Table, table, exchange->tables)
        if (table->plan->watch)
            watches = lappend(watches, table->plan->watch);
    if (watches)
        slot_prepare();
    foreach_ptr (Table, table, exchange->tables)
    {
        bool has_changed = renew_fingerprint(exchange, table);
        Watch *watch = table->plan->watch;

        if (watch == nullptr)
            continue;
        watch->domain = exchange_queue(exchange->domain);
        watch->wants_moves = true;
        watch->needs_rescan = has_changed;
    }
    return capture_begin(exchange_queue(exchange->domain), watches);
}

/* After a move, a row that nothing has written to may refer to another row than it did. */
static bool
may_refer_to_others(const Table *table, const List *moved)
{
    foreach_ptr (Reference, reference, table->references)
        if (!reference->cascades_updates && list_member_ptr(moved, reference->target))
            return true;
    return false;
}

void
catch_up(Exchange *exchange)
{
    Capture *capture = begin_capture(exchange);
    Snapshot snapshot = capture_snapshot(capture);
    List *moved = NIL;

    PushCopiedSnapshot(snapshot);
    foreach_ptr (Table, table, exchange->tables)
        if (table->plan->watch && moves_follow(exchange, table, capture))
            moved = lappend(moved, table);
    foreach_ptr (Table, table, exchange->tables)
    {
        const Watch *watch = table->plan->watch;

        if (watch == nullptr || trackers_doubt_queue(watch) || may_refer_to_others(table, moved))
            local_journal_all(exchange, table, snapshot);
        else
            local_journal_set(exchange, table, moves_queued_keys(table, capture), snapshot);
    }
    local_journal_wanted(exchange, snapshot);
    PopActiveSnapshot();
    capture_end(capture);
    row_set(exchange->origin->row, "last_xid",
            UInt64GetDatum(U64FromFullTransactionId(GetTopFullTransactionId())));
    origin_store(exchange->origin);
}

static void
catch_up_domain(void *domain)
{
    const List *settings = settings_read(domain);
    Exchange *exchange = exchange_open(domain, settings);
    Caller caller = exchange_enter(domain);

    exchange_plan(exchange, settings, false);
    catch_up(exchange);
    owner_leave(caller);
    exchange_close(exchange);
}

void
catch_up_if_enabled(Domain *domain, bool is_scheduled)
{
    /* A scheduler may come in mid-restore, and take what is not yet there for a change. */
    if (settings_read(domain) == NIL || (is_scheduled && !origin_is_at_home(origin_read(domain))))
        return;

    const ErrorData *error = attempt(catch_up_domain, domain);

    if (error)
        ereport(WARNING, errcode(error->sqlerrcode),
                errmsg("domain \"%s\" could not journal its changes for sync sets: %s",
                       domain->name, error->message),
                error->hint ? errhint("%s", error->hint) : 0);
}
