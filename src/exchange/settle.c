#include "postgres.h"

#include "utils/snapmgr.h"

#include "compat.h"
#include "exchange/conflict.h"
#include "exchange/image.h"
#include "exchange/journal.h"
#include "exchange/keyed.h"
#include "exchange/local.h"
#include "exchange/settle.h"
#include "exchange/version.h"

typedef struct Rereading
{
    Exchange *exchange;
    Keyed written;
    Keyed targets; /* a link to each, which saves asking the journal again */
} Rereading;

static Guid
name_row(Table *table, Key key, void *context)
{
    Rereading *rereading = context;
    const Change *change = keyed_find(&rereading->written, table, key);

    if (change)
        return change->entry->guid;

    const Link *link = keyed_find(&rereading->targets, table, key);

    return link ? link->guid : journal_name_row(rereading->exchange, table, key);
}

static void
take_signature(const Image *image, void *context)
{
    Rereading *rereading = context;
    Change *change = keyed_find(&rereading->written, image->table, image->key);

    if (change == nullptr)
        return;

    const Entry *local = image_entry(image, name_row, rereading);

    change->signature = entry_signature(local);

    /* A trigger may skip an update that would change nothing. */
    change->was_written = change->was_written || entries_agree(local, change->entry);
}

/* What triggers make of a row is part of the import, and no edit to send back. */
static void
read_signatures(Bundle *bundle, Snapshot snapshot)
{
    Rereading rereading = {bundle->import->exchange};

    foreach_ptr (Change, change, bundle->changes)
    {
        if (change->action == ACTION_UPDATE && !change->was_written)
            change->key = journal_key(change->journal);
        if (change->action == ACTION_UPDATE ||
            (change->action == ACTION_INSERT && change->was_written))
            keyed_add(&rereading.written, change->table, change->key, change);
        foreach_ptr (Link, link, change->links)
            if (link->stored)
                keyed_add(&rereading.targets, link->reference->target, link->stored_key, link);
    }
    foreach_ptr (Table, table, rereading.exchange->tables)
    {
        Key *keys;
        int count = keyed_keys(&rereading.written, table, &keys);

        if (count > 0)
            image_read(rereading.exchange, table, keys, count, snapshot, take_signature,
                       &rereading);
    }
}

/* A row that had the key was deleted after the catch-up, unless the bundle has moved it. */
static void
take_key(const Bundle *bundle, const Change *change, Row *row)
{
    Exchange *exchange = bundle->import->exchange;

    if (journal_has_key(row, change->key))
        return;

    Row *holder = journal_by_key(exchange, change->table, change->key);

    if (holder)
    {
        Change *own = bundle_find(bundle, journal_guid(holder));

        if (own == nullptr || own->action < ACTION_INSERT)
            local_journal_delete(exchange, change->table, holder);
    }
    journal_set_key(row, &change->key);
}

static void
journal_change(const Bundle *bundle, const Change *change)
{
    Exchange *exchange = bundle->import->exchange;
    Row *row = change->journal ? change->journal
                               : journal_new_row(exchange, change->table, &change->entry->guid);
    uint64 signature = change->action == ACTION_JOURNAL ? DatumGetUInt64(row_get(row, "signature"))
                                                        : change->signature;

    if (change->entry->is_deleted)
        journal_set_key(row, nullptr);
    else if (change->action != ACTION_JOURNAL)
        take_key(bundle, change, row);
    if (change->known)
        conflict_check(exchange, change->table, change->entry, change->known);
    journal_append(exchange, row, change->entry, signature);
}

static void
count(const Import *import, const Change *change)
{
    Counts *counts = &import->run->counts;

    if (change_is_filling_in(change) &&
        DatumGetInt64(row_get(change->waiting, "run")) == import->run->id)
        return;
    counts->unchanged += change->action == ACTION_JOURNAL;
    counts->inserted += change->action == ACTION_INSERT;
    counts->updated += change->action == ACTION_UPDATE;
    counts->deleted += change->action == ACTION_DELETE;
}

void
settle_waiting(const Import *import, Change *change)
{
    if (change->action == ACTION_WAIT && change_is_filling_in(change))
        change->wait.unfilled = waiting_unfilled(change->waiting);
    change->wait.run = import->run->id;
    waiting_put(import->exchange, change->table, change->entry, &change->wait);
}

static void
settle(const Bundle *bundle, Change *change)
{
    const Import *import = bundle->import;

    if (change->action >= ACTION_INSERT && !change->was_written)
        ereport(ERROR, errcode(ERRCODE_TRIGGERED_ACTION_EXCEPTION),
                errmsg("a trigger or a policy kept the row from being written"));
    if (change->action >= ACTION_JOURNAL)
    {
        journal_change(bundle, change);
        count(import, change);
    }
    import->run->counts.unchanged += change->is_stale && !import->is_retrying;
    if (change->wait.reason)
        settle_waiting(import, change);
    else if (change->waiting &&
             (change->action >= ACTION_JOURNAL ||
              (import->is_retrying && waiting_is(change->waiting, change->entry))))
        ledger_delete(import->exchange->waiting, change->waiting);
}

/* A local edit has kept a reference for a row that then came as deleted. No site can fill it in. */
static bool
has_dead_reference(const Exchange *exchange, const Change *change)
{
    if (change->wait.unfilled == 0 ||
        !version_is_from(change->entry->version, exchange->origin->name))
        return false;
    foreach_ptr (Link, link, change->links)
        if (link->target_is_deleted)
            return true;
    return false;
}

/* Journaling such a row again gives it a version with the NULL that it has. */
static void
drop_dead_references(const Bundle *bundle)
{
    Exchange *exchange = bundle->import->exchange;
    Keyed rows = {};

    foreach_ptr (Change, change, bundle->changes)
        if (has_dead_reference(exchange, change) && journal_is_live(change->journal))
        {
            row_set(change->journal, "signature", Int64GetDatum(0));
            ledger_store(exchange->journal, change->journal);
            keyed_add(&rows, change->table, journal_key(change->journal), nullptr);
            change->is_stale = true;
        }
    local_journal_now(exchange, &rows);
}

void
settle_bundle(Bundle *bundle)
{
    Snapshot snapshot = statement_snapshot();

    read_signatures(bundle, snapshot);
    foreach_ptr (Change, change, bundle->changes)
        settle(bundle, change);
    local_journal_wanted(bundle->import->exchange, snapshot);
    UnregisterSnapshot(snapshot);
    drop_dead_references(bundle);
}
