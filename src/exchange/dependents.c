#include "postgres.h"

#include "miscadmin.h"
#include "utils/datum.h"

#include "compat.h"
#include "exchange/conflict.h"
#include "exchange/dependents.h"
#include "exchange/foreign_keys.h"
#include "exchange/journal.h"
#include "exchange/local.h"

/* One delete of the bundle can go only with another. */
typedef struct Tie
{
    Change *delete;
    const Change *needed;
} Tie;

typedef struct Search
{
    Bundle *bundle;
    MemoryContext memory;
    const Reference *reference;
    Keyed level; /* rows that go, each with the delete that takes it */
    Keyed next_level;
    Keyed *doomed;
    HTAB *seen;
    List *ties;
} Search;

static void
hold_for(Change *delete, const Guid *dependent)
{
    change_hold(delete, DatumGetUUIDP(datumCopy(PointerGetDatum(dependent), false, sizeof(Guid))),
                "a row that refers to it is waiting too");
}

static void
doom(Search *search, Change *delete, Key key, const Guid *guid)
{
    const Table *table = search->reference->table;
    bool is_seen = false;

    if (guid)
        hash_search(search->seen, guid, HASH_ENTER, &is_seen);
    if (is_seen)
        return;
    key.bytes = pnstrdup(key.bytes, key.length);
    keyed_add(search->doomed, table, key, nullptr);

    /* A row with no GUID has no dependent that has one. */
    if (guid)
        keyed_add(&search->next_level, table, key, delete);
}

static void
meet_dependent(TupleTableSlot *row, void *context)
{
    Search *search = context;
    const Reference *reference = search->reference;
    const Import *import = search->bundle->import;
    Key target;
    Key key;

    if (!key_of_row(reference->target->plan->key, row, 0, &target) ||
        !key_of_row(reference->table->plan->key, row, reference->target->key_count, &key))
        return;

    Change *delete = keyed_find(&search->level, reference->target, target);

    if (delete == nullptr || delete->action != ACTION_DELETE)
        return;

    const Row *journal = journal_by_key(import->exchange, reference->table, key);
    const Guid *guid = journal ? journal_guid(journal) : nullptr;
    const Change *own = guid ? bundle_find(search->bundle, guid) : nullptr;
    const Row *waiting = guid ? waiting_find(import->exchange, guid) : nullptr;
    MemoryContext row_memory = MemoryContextSwitchTo(search->memory);

    if (own && own->entry->is_deleted && own->action != ACTION_NONE)
    {
        Tie *tie = palloc(sizeof(Tie));

        *tie = (Tie){delete, own};
        search->ties = lappend(search->ties, tie);
    }
    else if (guid && (!import->is_retrying || (waiting && waiting_unfilled(waiting) == 0)))
        hold_for(delete, guid);
    else if (reference->cascades_deletes)
        doom(search, delete, key, guid);
    MemoryContextSwitchTo(row_memory);
}

static void
search_table(Search *search, const Table *table)
{
    Key *keys;
    int count = keyed_keys(&search->level, table, &keys);

    foreach_ptr (Reference, reference, count ? table->referrers : NIL)
    {
        Statement *statement = statement_create("SELECT ");

        statement_add(statement, "%s, %s FROM %s JOIN %s ON %s", table_key_sql(table, "t"),
                      table_key_sql(reference->table, "d"), table_sql(table, "t"),
                      table_sql(reference->table, "d"), reference_sql(reference, "d", "t"));
        table_add_keys(statement, table, "t", keys, count);
        search->reference = reference;
        statement_perform(statement, meet_dependent, search);
    }
}

static void
follow_ties(const List *ties)
{
    for (bool has_held = true; has_held;)
    {
        CHECK_FOR_INTERRUPTS();
        has_held = false;
        foreach_ptr (Tie, tie, ties)
            if (tie->delete->action == ACTION_DELETE && tie->needed->action == ACTION_WAIT)
            {
                hold_for(tie->delete, &tie->needed->entry->guid);
                has_held = true;
            }
    }
}

Keyed *
dependents_hold(Bundle *bundle)
{
    Exchange *exchange = bundle->import->exchange;
    Search search = {bundle, CurrentMemoryContext, .doomed = palloc0(sizeof(Keyed)),
                     .seen = guid_table(sizeof(Guid))};

    foreach_ptr (Change, change, bundle->changes)
        if (change->action == ACTION_DELETE)
            keyed_add(&search.next_level, change->table, journal_key(change->journal), change);
    while (search.next_level.items)
    {
        search.level = search.next_level;
        search.next_level = (Keyed){};
        foreach_ptr (Table, table, exchange->tables)
            search_table(&search, table);
    }
    follow_ties(search.ties);
    local_journal_now(exchange, search.doomed);
    return search.doomed;
}

void
dependents_keep_lost(Exchange *exchange, Keyed *doomed)
{
    List *before = NIL;

    foreach_ptr (Table, table, exchange->tables)
    {
        Key *keys;
        int count = keyed_keys(doomed, table, &keys);

        for (int i = 0; i < count; i++)
            before = lappend(before, journal_entry(journal_by_key(exchange, table, keys[i])));
    }
    local_journal_now(exchange, doomed);
    foreach_ptr (Entry, entry, before)
    {
        const Entry *after =
            entry ? journal_entry(journal_by_guid(exchange, &entry->guid)) : nullptr;

        if (after && after->is_deleted)
            conflict_keep(exchange, exchange_table(exchange, entry->source), entry, after);
    }
}
