#include "postgres.h"

#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "exchange/conflict.h"
#include "exchange/image.h"
#include "exchange/journal.h"
#include "exchange/local.h"
#include "exchange/version.h"
#include "exchange/waiting.h"

typedef struct Reading
{
    Exchange *exchange;
    Table *table;
    Snapshot snapshot;

    /* Which rows were there: of all, or of some keys. */
    KeySet *present;
    const Key *keys;
    int key_count;
    bool *is_present;
} Reading;

/* A change that only adds or drops columns is dated so that it loses to any real one. */
static void
append(Exchange *exchange, Row *row, Entry *entry, const Entry *before, uint64 signature)
{
    bool is_migration = before && entries_agree(before, entry);

    entry->guid = *journal_guid(row);
    entry->version =
        version_after(before ? before->version : nullptr, exchange->origin->name,
                      is_migration ? 0 : version_clock(exchange->parameters.build_time));
    entry_finish(entry);
    journal_append(exchange, row, entry, signature);
}

void
local_journal_delete(Exchange *exchange, const Table *table, Row *row)
{
    Entry entry = {.source = table->source->name, .is_deleted = true};

    journal_set_key(row, nullptr);
    append(exchange, row, &entry, journal_entry(row), 0);
}

/* A reference that is NULL only because its row has not arrived is not part of the edit. */
static Wait
keep_unfilled(const Exchange *exchange, Entry *entry, const Entry *before)
{
    Wait wait = {};

    for (int i = 0; before && i < before->references.count; i++)
    {
        const Member *sent = &before->references.items[i];
        Member *local = members_find(&entry->references, sent->name);
        Guid *target = palloc(sizeof(Guid));

        if (sent->value == nullptr || local == nullptr || local->value ||
            !guid_parse(sent->value, target) || journal_by_guid(exchange, target))
            continue;
        local->value = sent->value;
        wait = (Wait){waiting_reason(sent->name, false), target, .unfilled = wait.unfilled + 1};
    }
    return wait;
}

static void
journal_edit(Exchange *exchange, const Table *table, Row *row, Entry *entry, uint64 signature)
{
    const Entry *before = journal_entry(row);
    const Entry *waiting = journal_entry(waiting_find(exchange, journal_guid(row)));
    Wait wait = keep_unfilled(exchange, entry, waiting ? before : nullptr);

    append(exchange, row, entry, before, signature);
    if (wait.unfilled > 0 && version_compare(entry->version, waiting->version) > 0)
    {
        conflict_check(exchange, table, entry, waiting);
        waiting_put(exchange, table, entry, &wait);
    }
}

static Guid
name_row(Table *table, Key key, void *exchange)
{
    return journal_name_row(exchange, table, key);
}

static void
note_presence(const Reading *reading, Key key)
{
    const Key *wanted =
        reading->keys ? bsearch(&key, reading->keys, reading->key_count, sizeof(Key), key_order)
                      : nullptr;

    if (wanted)
        reading->is_present[wanted - reading->keys] = true;
    if (reading->present)
        key_set_add(key, reading->present);
}

static void
journal_image(const Image *image, void *context)
{
    const Reading *reading = context;
    Exchange *exchange = reading->exchange;
    Row *row = journal_by_key(exchange, image->table, image->key);

    note_presence(reading, image->key);
    if (row == nullptr && !image->is_selected)
        return;

    Entry *entry = image_entry(image, name_row, exchange);
    uint64 signature = entry_signature(entry);

    /* It may just have been named, by a reference to itself. */
    if (row == nullptr && key_set_size(image->table->wanted) > 0)
        row = journal_by_key(exchange, image->table, image->key);
    if (row == nullptr)
    {
        Guid guid = guid_create();

        row = journal_new_row(exchange, image->table, &guid);
        journal_set_key(row, &image->key);
    }
    if (signature != DatumGetUInt64(row_get(row, "signature")))
        journal_edit(exchange, image->table, row, entry, signature);
}

static void
journal_absence(const Key *keys, int count, void *context)
{
    const Reading *reading = context;
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index row", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);

    for (int i = 0; i < count; i++, MemoryContextReset(memory))
    {
        Row *row = reading->is_present && reading->is_present[i]
                       ? nullptr
                       : journal_by_key(reading->exchange, reading->table, keys[i]);

        if (row)
            local_journal_delete(reading->exchange, reading->table, row);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
}

void
local_journal_all(Exchange *exchange, Table *table, Snapshot snapshot)
{
    Reading reading = {exchange, table, .present = key_set_create()};
    KeySet *journaled = key_set_create();
    KeySet *absent = key_set_create();

    journal_add_keys(exchange, table, journaled);
    image_read(exchange, table, nullptr, 0, snapshot, journal_image, &reading);
    key_set_add_difference(absent, journaled, reading.present);
    key_set_read(absent, journal_absence, &reading);
}

/* The keys are in the order of key_order. */
static void
journal_keys(Exchange *exchange, Table *table, const Key *keys, int count, Snapshot snapshot)
{
    Reading reading = {exchange, table, .keys = keys, .key_count = count,
                       .is_present = palloc0(count * sizeof(bool))};

    image_read(exchange, table, keys, count, snapshot, journal_image, &reading);
    journal_absence(keys, count, &reading);
}

static void
journal_batch(const Key *keys, int count, void *context)
{
    const Reading *reading = context;

    journal_keys(reading->exchange, reading->table, keys, count, reading->snapshot);
}

void
local_journal_set(Exchange *exchange, Table *table, KeySet *keys, Snapshot snapshot)
{
    key_set_read(keys, journal_batch, &(Reading){exchange, table, snapshot});
}

void
local_journal_wanted(Exchange *exchange, Snapshot snapshot)
{
    for (bool may_be_more = true; may_be_more;)
    {
        may_be_more = false;
        foreach_ptr (Table, table, exchange->tables)
        {
            KeySet *keys = table->wanted;

            if (key_set_size(keys) == 0)
                continue;

            MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(table));

            table->wanted = key_set_create();
            MemoryContextSwitchTo(caller);
            local_journal_set(exchange, table, keys, snapshot);
            may_be_more = true;
        }
    }
}

void
local_journal_now(Exchange *exchange, Keyed *rows)
{
    Snapshot snapshot = statement_snapshot();

    foreach_ptr (Table, table, exchange->tables)
    {
        Key *keys;
        int count = keyed_keys(rows, table, &keys);

        if (count > 0)
            journal_keys(exchange, table, keys, count, snapshot);
    }
    local_journal_wanted(exchange, snapshot);
    UnregisterSnapshot(snapshot);
}
