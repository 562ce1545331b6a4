#include "postgres.h"

#include "compat.h"
#include "exchange/journal.h"
#include "exchange/keyed.h"
#include "exchange/targets.h"

typedef struct Target
{
    Guid guid;
    bool is_deleted;
    Key key;
    const char **values; /* NULL unless the table has the row */
} Target;

/* The targets of one reference. */
typedef struct Lookup
{
    const Reference *reference;
    HTAB *targets;
    Keyed unread;
    MemoryContext memory;
} Lookup;

static bool
is_to_plain_key(const Reference *reference)
{
    return reference->count == 1 && reference->target->key_count == 1 &&
           reference->target_columns[0] == reference->target->key[0];
}

static void
look_up(const Exchange *exchange, Lookup *lookup, const Guid *guid)
{
    const Table *table = lookup->reference->target;
    bool is_known;
    Target *target = hash_search(lookup->targets, guid, HASH_ENTER, &is_known);

    if (is_known)
        return;

    const Row *row = journal_by_guid(exchange, guid);

    target->is_deleted = row && !journal_is_live(row);
    target->values = nullptr;
    if (!journal_is_live(row) || DatumGetInt32(row_get(row, "source_id")) != table->source->id)
        return;
    target->key = journal_key(row);
    if (is_to_plain_key(lookup->reference))
    {
        target->values = palloc(sizeof(char *));
        target->values[0] = row_text(row, "key");
    }
    else
        keyed_add(&lookup->unread, table, target->key, target);
}

static void
take_values(TupleTableSlot *row, void *context)
{
    Lookup *lookup = context;
    const Reference *reference = lookup->reference;
    const Table *table = reference->target;
    Key key;
    Target *target = key_of_row(table->plan->key, row, 0, &key)
                         ? keyed_find(&lookup->unread, table, key)
                         : nullptr;

    if (target == nullptr || memchr(row->tts_isnull + table->key_count, 1, reference->count))
        return;
    target->values = MemoryContextAlloc(lookup->memory, reference->count * sizeof(char *));
    for (int i = 0; i < reference->count; i++)
        target->values[i] =
            MemoryContextStrdup(lookup->memory, table_text(table, reference->target_columns[i],
                                                           row->tts_values[table->key_count + i]));
}

static void
read_values(Lookup *lookup)
{
    const Reference *reference = lookup->reference;
    const Table *table = reference->target;
    Key *keys;
    int count = keyed_keys(&lookup->unread, table, &keys);
    Statement *statement = statement_create("SELECT ");

    statement_add(statement, "%s", table_key_sql(table, "t"));
    for (int i = 0; i < reference->count; i++)
        statement_add(statement, ", %s",
                      table_column_sql(table, "t", reference->target_columns[i]));
    statement_add(statement, " FROM %s", table_sql(table, "t"));
    table_add_keys(statement, table, "t", keys, count);
    statement_perform(statement, take_values, lookup);
}

/* The values of a new row are known beforehand only if they travel or can be reserved. */
static Change *
new_target(const Bundle *bundle, const Link *link)
{
    const Reference *reference = link->reference;
    Change *change = bundle_find(bundle, &link->guid);

    if (change == nullptr || change->action != ACTION_INSERT || change->table != reference->target)
        return nullptr;
    for (int i = 0; i < reference->count; i++)
        if (change->table->columns[reference->target_columns[i]].carriage == STAYS)
            return nullptr;
    return change;
}

static void
find_for_reference(Bundle *bundle, const Reference *reference)
{
    List *links = NIL;

    foreach_ptr (Change, change, bundle->changes)
        if (change->action == ACTION_INSERT || change->action == ACTION_UPDATE)
            foreach_ptr (Link, link, change->links)
                if (link->reference == reference && !link->is_null &&
                    (link->new_target = new_target(bundle, link)) == nullptr)
                    links = lappend(links, link);
    if (links == NIL)
        return;

    Lookup lookup = {reference, guid_table(sizeof(Target)), .memory = CurrentMemoryContext};

    foreach_ptr (Link, link, links)
        look_up(bundle->import->exchange, &lookup, &link->guid);
    if (lookup.unread.items)
        read_values(&lookup);
    foreach_ptr (Link, link, links)
    {
        const Target *target = hash_search(lookup.targets, &link->guid, HASH_FIND, nullptr);

        link->stored = target->values;
        link->stored_key = target->key;
        link->target_is_deleted = target->is_deleted;
    }
}

void
targets_find(Bundle *bundle)
{
    foreach_ptr (Table, table, bundle->import->exchange->tables)
        foreach_ptr (Reference, reference, table->references)
            find_for_reference(bundle, reference);
}
