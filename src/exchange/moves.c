#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "compat.h"
#include "exchange/journal.h"
#include "exchange/local.h"
#include "exchange/moves.h"

/* As it is sorted: this, the old key, and the new. */
typedef struct Move
{
    uint64 position; /* in the WAL, big-endian */
    uint32 old_length;
    uint32 may_be_journaled;
} Move;

typedef struct Gathering
{
    const Table *table;
    MemoryContext memory;
    KeySet *keys; /* one of these two is filled */
    Tuplesortstate *moves;
    uint64 last_xid;
} Gathering;

static void
sort_move(const Gathering *gathering, const QueuedChange *change, Key old, Key new)
{
    Move move = {pg_hton64(change->moved_at), old.length,
                 U64FromFullTransactionId(change->xid) == gathering->last_xid};
    StringInfoData bytes;

    initStringInfo(&bytes);
    appendBinaryStringInfo(&bytes, (char *) &move, sizeof(move));
    appendBinaryStringInfo(&bytes, old.bytes, (int) old.length);
    appendBinaryStringInfo(&bytes, new.bytes, (int) new.length);
    tuplesort_putdatum(gathering->moves,
                       PointerGetDatum(cstring_to_text_with_len(bytes.data, bytes.len)), false);
}

static void
gather(const QueuedChange *change, void *context)
{
    const Gathering *gathering = context;
    KeyFormat *format = gathering->table->plan->key;
    MemoryContext caller = MemoryContextSwitchTo(gathering->memory);
    bool is_move = change->moved_at != InvalidXLogRecPtr;

    CHECK_FOR_INTERRUPTS();
    if (gathering->keys)
        key_set_add(key_of_values(format, change->key), gathering->keys);
    if (gathering->keys && is_move)
        key_set_add(key_of_values(format, change->new_key), gathering->keys);
    if (gathering->moves && is_move)
        sort_move(gathering, change, key_of_values(format, change->key),
                  key_of_values(format, change->new_key));
    MemoryContextSwitchTo(caller);
    MemoryContextReset(gathering->memory);
}

static MemoryContext
row_memory(void)
{
    return AllocSetContextCreate(CurrentMemoryContext, "sync_index row", ALLOCSET_DEFAULT_SIZES);
}

KeySet *
moves_queued_keys(const Table *table, Capture *capture)
{
    Gathering gathering = {table, row_memory(), key_set_create()};

    capture_visit_changes(capture, table->plan->watch, gather, &gathering);
    MemoryContextDelete(gathering.memory);
    return gathering.keys;
}

static bool
follow(Exchange *exchange, const Table *table, const bytea *sorted)
{
    Move move;

    memcpy(&move, VARDATA(sorted), sizeof(move));

    Key old = {VARDATA(sorted) + sizeof(move), move.old_length};
    Key new = {old.bytes + old.length, VARSIZE(sorted) - VARHDRSZ - sizeof(move) - old.length};
    Row *row = journal_by_key(exchange, table, old);
    Row *displaced = journal_by_key(exchange, table, new);

    /* An import's own moves come back through the WAL. */
    if (row == nullptr || key_order(&old, &new) == 0 || (displaced && move.may_be_journaled))
        return false;
    if (displaced)
        local_journal_delete(exchange, table, displaced);
    journal_set_key(row, &new);
    ledger_store(exchange->journal, row);
    return true;
}

bool
moves_follow(Exchange *exchange, Table *table, Capture *capture)
{
    Gathering gathering = {table, row_memory(), nullptr, byte_sort_begin(work_mem),
                           DatumGetUInt64(row_get(exchange->origin->row, "last_xid"))};
    bool has_moved = false;
    const bytea *move;

    capture_visit_changes(capture, table->plan->watch, gather, &gathering);
    tuplesort_performsort(gathering.moves);

    MemoryContext caller = MemoryContextSwitchTo(gathering.memory);

    for (; (move = byte_sort_next(gathering.moves)) != nullptr;
         MemoryContextReset(gathering.memory))
        has_moved |= follow(exchange, table, move);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(gathering.memory);
    tuplesort_end(gathering.moves);
    return has_moved;
}
