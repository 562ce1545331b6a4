#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "compat.h"
#include "domain/key.h"
#include "run/key_set.h"

/* Each batch is one query, which is a whole scan of a source that has no index on its key. */
constexpr int MAX_BATCH_KEYS = 50000;

/* What a key in a batch costs in the query's array and plan, beyond its own bytes. */
constexpr int KEY_OVERHEAD = 256;

struct KeySet
{
    MemoryContext memory;
    Tuplesortstate *sort; /* NULL while it is empty */
    int64 size;
    bool is_sorted;
    StringInfoData last; /* the key that was read last */
    bool has_last;
};

static int
set_kilobytes(void)
{
    return Max(maintenance_work_mem / 16, 64);
}

Tuplesortstate *
byte_sort_begin(int kilobytes)
{
    return tuplesort_begin_datum(BYTEAOID, ByteaLessOperator, InvalidOid, false, kilobytes, nullptr,
                                 TUPLESORT_NONE);
}

bytea *
byte_sort_next(Tuplesortstate *sort)
{
    Datum value;
    bool is_null;

    CHECK_FOR_INTERRUPTS();
    return NEXT_SORTED_DATUM(sort, &value, &is_null) ? (bytea *) DatumGetPointer(value) : nullptr;
}

KeySet *
key_set_create(void)
{
    KeySet *set = palloc0(sizeof(KeySet));

    set->memory = CurrentMemoryContext;
    initStringInfo(&set->last);
    return set;
}

void
key_set_restart(KeySet *set)
{
    set->is_sorted = set->has_last = false;
    set->size = 0;
}

int64
key_set_size(const KeySet *set)
{
    return set->size;
}

void
key_set_add(Key key, void *context)
{
    KeySet *set = context;
    text *value = cstring_to_text_with_len(key.bytes, (int) key.length);

    if (set->sort == nullptr)
    {
        MemoryContext caller = MemoryContextSwitchTo(set->memory);

        set->sort = byte_sort_begin(set_kilobytes());
        MemoryContextSwitchTo(caller);
    }
    set->size++;
    tuplesort_putdatum(set->sort, PointerGetDatum(value), false);
    pfree(value);
}

/* The key lasts until the next call. */
static bool
next_key(void *source, Key *key)
{
    KeySet *set = source;
    bytea *value;

    if (set->sort && !set->is_sorted)
        tuplesort_performsort(set->sort);
    set->is_sorted = true;
    while (set->sort && (value = byte_sort_next(set->sort)) != nullptr)
    {
        Key next = {VARDATA(value), VARSIZE(value) - VARHDRSZ};
        bool is_repeat =
            set->has_last && key_order(&next, &(Key){set->last.data, set->last.len}) == 0;

        resetStringInfo(&set->last);
        appendBinaryStringInfo(&set->last, next.bytes, (int) next.length);
        set->has_last = true;
        pfree(value);
        *key = (Key){set->last.data, set->last.len};
        if (!is_repeat)
            return true;
    }
    if (set->sort)
        tuplesort_end(set->sort);
    set->sort = nullptr;
    return false;
}

void
key_set_add_difference(KeySet *set, KeySet *from, KeySet *except)
{
    Key key;
    Key excepted;
    bool has_excepted = next_key(except, &excepted);

    while (next_key(from, &key))
    {
        while (has_excepted && key_order(&excepted, &key) < 0)
            has_excepted = next_key(except, &excepted);
        if (!has_excepted || key_order(&excepted, &key) != 0)
            key_set_add(key, set);
    }
    if (except->sort)
        tuplesort_end(except->sort);
}

void
read_in_batches(KeySource next, void *source, KeyBatchVisitor visit, void *context)
{
    Size budget = (Size) Max(set_kilobytes(), 256) * 1024;
    MemoryContext batch_memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index batch", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(batch_memory);
    Key key;

    for (bool has_key = next(source, &key); has_key; MemoryContextReset(batch_memory))
    {
        int capacity = 16;
        Key *keys = palloc(capacity * sizeof(Key));
        int count = 0;

        for (Size used = 0; has_key && count < MAX_BATCH_KEYS && used < budget;
             has_key = next(source, &key))
        {
            if (count == capacity)
                keys = repalloc(keys, (capacity *= 2) * sizeof(Key));
            keys[count++] = (Key){pnstrdup(key.bytes, key.length), key.length};
            used += KEY_OVERHEAD + 3 * key.length;
        }
        visit(keys, count, context);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(batch_memory);
}

void
key_set_read(KeySet *set, KeyBatchVisitor visit, void *context)
{
    read_in_batches(next_key, set, visit, context);
}
