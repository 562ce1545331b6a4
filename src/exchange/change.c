#include "postgres.h"

#include "compat.h"
#include "exchange/change.h"
#include "exchange/conflict.h"
#include "exchange/foreign_keys.h"
#include "exchange/journal.h"
#include "exchange/version.h"

typedef struct BundleSlot
{
    Guid guid;
    Change *change;
} BundleSlot;

#define refuse_mismatch(code, ...)                                                                 \
    ereport(ERROR, errcode(code), errmsg(__VA_ARGS__),                                             \
            errhint("Give the tables the same columns and foreign keys, and enable_sync_sets the " \
                    "same shared tables, in both databases. Or ignore the column where the set "   \
                    "is exported."))

static bool
is_ignored_reference(const Table *table, const char *name)
{
    foreach_ptr (char, ignored, table->ignored_references)
        if (strcmp(name, ignored) == 0)
            return true;
    return false;
}

static void
take_reference(Change *change, const Member *member)
{
    Link *link = palloc0(sizeof(Link));

    link->reference = reference_named(change->table, member->name);
    link->is_null = member->value == nullptr || !guid_parse(member->value, &link->guid);
    if (link->reference)
        change->links = lappend(change->links, link);
    else if (!is_ignored_reference(change->table, member->name))
        refuse_mismatch(ERRCODE_UNDEFINED_COLUMN,
                        "the sync set has a reference (%s), which %s does not have here",
                        member->name, part_label(change->table->source));
}

static bool
is_in_null_link(const Change *change, int column)
{
    foreach_ptr (Link, link, change->links)
        for (int i = 0; link->is_null && i < link->reference->count; i++)
            if (link->reference->columns[i] == column)
                return true;
    return false;
}

static void
take_value(Change *change, const Member *member)
{
    const Table *table = change->table;
    int column = table_column_named(table, member->name);

    if (column < 0)
        refuse_mismatch(ERRCODE_UNDEFINED_COLUMN,
                        "the sync set has a column \"%s\", which %s does not have here",
                        member->name, part_label(table->source));

    Carriage carriage = table->columns[column].carriage;

    if (carriage == BY_REFERENCE && member->value && !is_in_null_link(change, column))
        refuse_mismatch(ERRCODE_INVALID_FOREIGN_KEY,
                        "the sync set has a value for \"%s\" of %s, which is a reference here",
                        member->name, part_label(table->source));
    if (carriage == STAYS || carriage == LOCAL_KEY)
        return;
    change->texts[column] = member->value;
    change->is_set[column] = true;
}

Change *
change_create(const Exchange *exchange, const Entry *entry)
{
    Change *change = palloc0(sizeof(Change));

    change->entry = entry;
    change->table = exchange_table(exchange, entry->source);
    change->texts = palloc0(change->table->type->natts * sizeof(char *));
    change->is_set = palloc0(change->table->type->natts * sizeof(bool));
    for (int i = 0; i < entry->references.count; i++)
        take_reference(change, &entry->references.items[i]);
    for (int i = 0; i < entry->values.count; i++)
        take_value(change, &entry->values.items[i]);
    return change;
}

bool
change_is_filling_in(const Change *change)
{
    return change->known && version_compare(change->known->version, change->entry->version) == 0;
}

static Action
action_for(const Change *change)
{
    if (!journal_is_live(change->journal))
        return change->entry->is_deleted ? ACTION_JOURNAL : ACTION_INSERT;
    if (change->entry->is_deleted)
        return ACTION_DELETE;
    return entry_signature(change->entry) == DatumGetUInt64(row_get(change->journal, "signature"))
               ? ACTION_JOURNAL
               : ACTION_UPDATE;
}

void
change_decide(const Import *import, Change *change)
{
    Exchange *exchange = import->exchange;
    const Entry *entry = change->entry;

    change->journal = journal_by_guid(exchange, &entry->guid);
    change->known = journal_entry(change->journal);
    change->waiting = waiting_find(exchange, &entry->guid);
    change->action = ACTION_NONE;

    const Entry *queued = journal_entry(change->waiting);
    int to_known = change->known ? version_compare(entry->version, change->known->version) : 1;
    int to_queued = queued ? version_compare(entry->version, queued->version) : 1;

    if (change->known && strcmp(change->known->source, entry->source) != 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("its GUID is that of a row of source \"%s\"", change->known->source));
    if (to_known < 0)
        conflict_check(exchange, change->table, entry, change->known);
    else if (queued && to_queued != 0)
        conflict_check(exchange, change->table, entry, queued);

    bool has_unfilled = import->is_retrying && to_queued == 0 && waiting_unfilled(change->waiting);

    change->is_stale = to_known < 0 || (to_known == 0 && !has_unfilled) || to_queued < 0;

    /* An entry that is waiting already gets its turn with the others that are. */
    if (!change->is_stale && (import->is_retrying || to_queued > 0))
        change->action = action_for(change);
}

void
change_hold(Change *change, const Guid *cause, const char *reason)
{
    change->action = ACTION_WAIT;
    change->wait = (Wait){reason, cause};
}

Bundle *
bundle_create(Import *import, const List *entries)
{
    Bundle *bundle = palloc(sizeof(Bundle));

    *bundle = (Bundle){import, NIL, guid_table(sizeof(BundleSlot))};
    foreach_ptr (Entry, entry, entries)
    {
        BundleSlot *slot = hash_search(bundle->by_guid, &entry->guid, HASH_ENTER, nullptr);

        slot->change = change_create(import->exchange, entry);
        bundle->changes = lappend(bundle->changes, slot->change);
    }
    return bundle;
}

Change *
bundle_find(const Bundle *bundle, const Guid *guid)
{
    const BundleSlot *slot = hash_search(bundle->by_guid, guid, HASH_FIND, nullptr);

    return slot ? slot->change : nullptr;
}
