#include "postgres.h"

#include "utils/datum.h"
#include "utils/memutils.h"

#include "attempt.h"
#include "compat.h"
#include "exchange/apply.h"
#include "exchange/conflict.h"
#include "exchange/dependents.h"
#include "exchange/journal.h"
#include "exchange/local.h"
#include "exchange/settle.h"
#include "exchange/targets.h"
#include "exchange/translate.h"
#include "exchange/version.h"
#include "exchange/write.h"

constexpr int BUNDLE_ENTRIES = 1000;
constexpr int BUNDLE_BYTES = 1024 * 1024;

struct Applier
{
    Import *import;
    MemoryContext memory; /* of the next bundle's entries */
    List *entries;
    HTAB *guids;
    Size bytes;
};

typedef struct Trial
{
    Import *import;
    const List *entries;
    Bundle *bundle;
} Trial;

static void
lock_rows(const Table *table, Keyed *rows, bool any_is_deleted)
{
    Key *keys;
    int count = keyed_keys(rows, table, &keys);

    if (count == 0)
        return;

    Statement *statement = statement_create(psprintf("SELECT FROM %s", table_sql(table, "t")));

    table_add_keys(statement, table, "t", keys, count);
    statement_add(statement, any_is_deleted ? " FOR UPDATE" : " FOR NO KEY UPDATE");
    statement_perform(statement, nullptr, nullptr);
}

/* Returns the rows that the bundle will overwrite, which no one else can change from here on. */
static Keyed *
decide_and_lock(Bundle *bundle)
{
    Keyed *rows = palloc0(sizeof(Keyed));
    bool any_is_deleted = false;

    foreach_ptr (Change, change, bundle->changes)
    {
        change_decide(bundle->import, change);
        if (change->action == ACTION_UPDATE || change->action == ACTION_DELETE)
            keyed_add(rows, change->table, journal_key(change->journal), nullptr);
        any_is_deleted |= change->action == ACTION_DELETE;
    }
    foreach_ptr (Table, table, bundle->import->exchange->tables)
        lock_rows(table, rows, any_is_deleted);
    return rows;
}

/* README.md says which steps are the caller's and which the owner's. */
static void
try_bundle(void *context)
{
    Trial *trial = context;
    Exchange *exchange = trial->import->exchange;
    Bundle *bundle = trial->bundle = bundle_create(trial->import, trial->entries);
    Keyed *overwritten = decide_and_lock(bundle);
    int64 position = exchange->origin->history.position;
    Caller caller = exchange_enter(exchange->domain);

    local_journal_now(exchange, overwritten);
    if (position != exchange->origin->history.position)
        foreach_ptr (Change, change, bundle->changes)
            change_decide(trial->import, change);
    targets_find(bundle);
    translate_hold(bundle);

    Keyed *doomed = dependents_hold(bundle);

    owner_leave(caller);
    translate_reserve_keys(bundle);
    caller = exchange_enter(exchange->domain);
    translate_fill(bundle);

    Write *write = write_prepare(bundle);

    owner_leave(caller);
    if (write)
        write_perform(write);
    caller = exchange_enter(exchange->domain);
    settle_bundle(bundle);
    dependents_keep_lost(exchange, doomed);
    owner_leave(caller);
}

/* Any other error is about the row. */
static bool
stops_the_import(int code)
{
    int category = ERRCODE_TO_CATEGORY(code);

    return code == ERRCODE_INSUFFICIENT_PRIVILEGE || code == ERRCODE_LOCK_NOT_AVAILABLE ||
           category == ERRCODE_TRANSACTION_ROLLBACK || category == ERRCODE_INSUFFICIENT_RESOURCES ||
           category == ERRCODE_OPERATOR_INTERVENTION || category == ERRCODE_SYSTEM_ERROR ||
           category == ERRCODE_INTERNAL_ERROR;
}

static void
note_progress(Import *import, const Bundle *bundle)
{
    foreach_ptr (Change, change, bundle->changes)
    {
        if (change->action < ACTION_JOURNAL && !(change->is_stale && import->is_retrying))
            continue;
        import->progress++;
        if (import->settled)
            key_set_add((Key){guid_text(&change->entry->guid), GUID_TEXT_LENGTH}, import->settled);
    }
}

static void
keep_failed(Import *import, const Entry *entry, const ErrorData *error)
{
    Exchange *exchange = import->exchange;
    Change change = {exchange_table(exchange, entry->source), entry, ACTION_WAIT};

    change.known = journal_entry(journal_by_guid(exchange, &entry->guid));
    change.waiting = waiting_find(exchange, &entry->guid);
    change.wait.error_code = error->sqlerrcode;
    change.wait.reason =
        error->message; /* its detail can show columns that the owner cannot read */

    /* What change_decide found was rolled back with the rest. */
    const Entry *queued = journal_entry(change.waiting);

    if (queued)
        conflict_check(exchange, change.table, entry, queued);
    if (queued == nullptr || version_compare(entry->version, queued->version) >= 0)
        settle_waiting(import, &change);
}

/* Returns false if they failed and `may_split`. Otherwise each is then applied or waiting. */
static bool
apply_at_once(Import *import, const List *entries, bool may_split)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index bundle", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    Counts counts = import->run->counts;
    int64 conflicts = import->exchange->new_conflicts;
    Trial trial = {import, entries};
    ErrorData *error = attempt(try_bundle, &trial);

    if (error == nullptr)
        note_progress(import, trial.bundle);
    else
    {
        if (stops_the_import(error->sqlerrcode))
            ReThrowError(error);
        import->run->counts = counts;
        import->exchange->new_conflicts = conflicts;
        foreach_ptr (Entry, entry, may_split ? NIL : entries)
            keep_failed(import, entry, error);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    return error == nullptr || !may_split;
}

void
apply_together(Import *import, const List *entries)
{
    apply_at_once(import, entries, false);
}

static void
apply_by_halves(Import *import, List *entries)
{
    int half = list_length(entries) / 2;

    if (apply_at_once(import, entries, half > 0))
        return;

    List *rest = list_copy_tail(entries, half);

    apply_by_halves(import, list_truncate(entries, half));
    apply_by_halves(import, rest);
}

Applier *
applier_create(Import *import)
{
    Applier *applier = palloc0(sizeof(Applier));

    applier->import = import;
    applier->memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index entries", ALLOCSET_DEFAULT_SIZES);
    return applier;
}

static void
flush(Applier *applier)
{
    MemoryContext caller = MemoryContextSwitchTo(applier->memory);

    if (applier->entries)
        apply_by_halves(applier->import, applier->entries);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(applier->memory);
    *applier = (Applier){applier->import, applier->memory};
}

void
applier_add(Applier *applier, Jsonb *json)
{
    MemoryContext caller = MemoryContextSwitchTo(applier->memory);
    Entry *entry = entry_parse(DatumGetJsonbP(datumCopy(JsonbPGetDatum(json), false, -1)));
    bool is_repeat;

    if (applier->guids == nullptr)
        applier->guids = guid_table(sizeof(Guid));
    hash_search(applier->guids, &entry->guid, HASH_ENTER, &is_repeat);
    if (!is_repeat)
        applier->entries = lappend(applier->entries, entry);
    applier->bytes += VARSIZE(json);
    MemoryContextSwitchTo(caller);
    if (is_repeat || list_length(applier->entries) == BUNDLE_ENTRIES ||
        applier->bytes >= BUNDLE_BYTES)
        flush(applier);
    if (is_repeat)
        applier_add(applier, json);
}

void
applier_finish(Applier *applier)
{
    flush(applier);
    MemoryContextDelete(applier->memory);
}
