#include "postgres.h"

#include "utils/memutils.h"

#include "exchange/apply.h"
#include "exchange/journal.h"
#include "exchange/knots.h"
#include "exchange/retry.h"

/* One pass over some of the waiting entries. Its keys are GUIDs as text. */
typedef struct Round
{
    Import *import;
    bool is_backward;
    KeySet *guids;
    Applier *applier;
    MemoryContext entry_memory;
} Round;

/* Text that sorts the other way round, and back. */
static char *
oriented(const Round *round, char *guid)
{
    for (int i = 0; round->is_backward && i < GUID_TEXT_LENGTH; i++)
        guid[i] = (char) (0x7F - guid[i]);
    return guid;
}

static void
enlist(Row *row, void *context)
{
    const Round *round = context;

    key_set_add((Key){oriented(round, guid_text(journal_guid(row))), GUID_TEXT_LENGTH},
                round->guids);
}

static void
enlist_woken(const Key *causes, int count, void *context)
{
    const Round *round = context;
    Guid cause;

    for (int i = 0; i < count && guid_parse(causes[i].bytes, &cause); i++)
        ledger_visit(round->import->exchange->waiting,
                     (LedgerRange){"waiting_entry_cause", 1, {PointerGetDatum(&cause)}}, enlist,
                     context);
}

static void
try_entries(const Key *guids, int count, void *context)
{
    const Round *round = context;
    MemoryContext caller = MemoryContextSwitchTo(round->entry_memory);
    Guid guid;

    for (int i = 0; i < count && guid_parse(oriented(round, pstrdup(guids[i].bytes)), &guid); i++)
    {
        const Row *row = waiting_find(round->import->exchange, &guid);

        if (row)
            applier_add(round->applier, row_jsonb(row, "entry"));
        MemoryContextReset(round->entry_memory);
    }
    MemoryContextSwitchTo(caller);
}

/* Tries all, and then those whose causes that has settled, and so on. */
static void
try_all(Import *import, bool is_backward)
{
    Round round = {import, is_backward, key_set_create(),
                   .entry_memory = AllocSetContextCreate(CurrentMemoryContext, "sync_index entry",
                                                         ALLOCSET_DEFAULT_SIZES)};

    import->settled = key_set_create();
    ledger_visit(import->exchange->waiting, WHOLE_LEDGER, enlist, &round);
    while (key_set_size(round.guids) > 0)
    {
        round.applier = applier_create(import);
        key_set_read(round.guids, try_entries, &round);
        applier_finish(round.applier);
        key_set_restart(round.guids);
        key_set_read(import->settled, enlist_woken, &round);
        key_set_restart(import->settled);
    }
    import->settled = nullptr;
    MemoryContextDelete(round.entry_memory);
}

void
retry_waiting(Import *import)
{
    import->is_retrying = true;

    /* Rows that each take the unique value of the next succeed in one direction only. */
    for (bool is_backward = false; import->exchange->may_have_waiting; is_backward = !is_backward)
    {
        int64 before = import->progress;
        try_all(import, is_backward);
        if (import->progress == before)
            knots_untie(import);
        if (import->progress == before)
            break;
    }
}
