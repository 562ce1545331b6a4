#include "postgres.h"

#include "utils/memutils.h"

#include "compat.h"
#include "exchange/apply.h"
#include "exchange/journal.h"
#include "exchange/knots.h"

/* A larger knot stays waiting. */
constexpr int MAX_KNOT_ROWS = 10000;

/* A held entry whose cause is held too. */
typedef struct Held
{
    Guid guid;
    Guid cause;
    int64 walk; /* the one that first reached it */
} Held;

typedef struct Census
{
    const Exchange *exchange;
    HTAB *held;
} Census;

typedef struct Knot
{
    const Exchange *exchange;
    HTAB *guids;
    List *members;
} Knot;

/* NULL unless the entry is held back whole for another row. `row` may be NULL. */
static const Guid *
cause_of(const Row *row)
{
    return row && waiting_unfilled(row) == 0 ? DatumGetUUIDP(row_get(row, "waits_for")) : nullptr;
}

static void
note_held(Row *row, void *context)
{
    const Census *census = context;
    const Guid *cause = cause_of(row);

    if (cause && cause_of(waiting_find(census->exchange, cause)))
        *(Held *) hash_search(census->held, journal_guid(row), HASH_ENTER, nullptr) =
            (Held){*journal_guid(row), *cause};
}

/* Adds the entry and the chain of its causes. */
static void
add_chain(Knot *knot, const Guid *guid)
{
    for (const Guid *cause; guid && !hash_search(knot->guids, guid, HASH_FIND, nullptr);
         guid = cause)
    {
        cause = cause_of(waiting_find(knot->exchange, guid));
        if (cause == nullptr || list_length(knot->members) > MAX_KNOT_ROWS)
            return;
        knot->members = lappend(knot->members, hash_search(knot->guids, guid, HASH_ENTER, nullptr));
    }
}

/* Each try shows what else its members wait for, until nothing new shows. */
static void
untie(Import *import, const Guid *start)
{
    MemoryContext round =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index knot", ALLOCSET_DEFAULT_SIZES);
    Knot knot = {import->exchange, guid_table(sizeof(Guid))};

    add_chain(&knot, start);
    for (int tried = 0; tried < list_length(knot.members); MemoryContextReset(round))
    {
        if ((tried = list_length(knot.members)) > MAX_KNOT_ROWS)
            return;

        MemoryContext caller = MemoryContextSwitchTo(round);
        List *entries = NIL;

        foreach_ptr (Guid, member, knot.members)
        {
            const Row *row = waiting_find(knot.exchange, member);

            if (cause_of(row))
                entries = lappend(entries, journal_entry(row));
        }
        apply_together(import, entries);
        for (int i = 0; i < tried; i++)
            add_chain(&knot, cause_of(waiting_find(knot.exchange, list_nth(knot.members, i))));
        MemoryContextSwitchTo(caller);
    }
}

/* Each entry has one cause, so a walk along them ends outside, in an older walk, or in a cycle. */
static Held *
find_cycle(HTAB *all, Held *held, int64 walk)
{
    for (; held && held->walk == 0; held = hash_search(all, &held->cause, HASH_FIND, nullptr))
        held->walk = walk;
    return held && held->walk == walk ? held : nullptr;
}

void
knots_untie(Import *import)
{
    Census census = {import->exchange, guid_table(sizeof(Held))};
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index knots", ALLOCSET_DEFAULT_SIZES);
    HASH_SEQ_STATUS scan;
    List *cycles = NIL;
    int64 walk = 0;
    Held *held;

    ledger_visit(import->exchange->waiting, WHOLE_LEDGER, note_held, &census);
    hash_seq_init(&scan, census.held);
    while ((held = hash_seq_search(&scan)) != nullptr)
        if ((held = find_cycle(census.held, held, ++walk)) != nullptr)
            cycles = lappend(cycles, held);

    MemoryContext caller = MemoryContextSwitchTo(memory);

    foreach_ptr (Held, cycle, cycles)
    {
        untie(import, &cycle->guid);
        MemoryContextReset(memory);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    hash_destroy(census.held);
}
