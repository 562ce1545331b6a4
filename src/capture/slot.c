#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "access/xloginsert.h"
#include "access/xlogutils.h"
#include "catalog/pg_control.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "replication/decode.h"
#include "replication/logical.h"
#include "storage/proc.h"
#include "storage/standby.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "attempt.h"
#include "capture/slot.h"
#include "compat.h"

/* Creating a slot waits for every open writer. A run would rather rescan than wait long. */
constexpr int CREATION_PATIENCE_MS = 1000;

/* Every decode reads from the restart point, and moving that point costs several fsyncs. */
constexpr int RESTART_DISTANCE = 128 * 1024;

#define WAL_READER                                                                                 \
    XL_ROUTINE(.page_read = read_local_xlog_page, .segment_open = wal_segment_open,                \
               .segment_close = wal_segment_close)

typedef struct Decode
{
    XLogRecPtr start;
    XLogRecPtr end;
    bool advance;
    Collector *collector;
} Decode;

typedef struct SlotWork
{
    Step step;
    void *context;
} SlotWork;

static emit_log_hook_type outer_log_hook;
static bool check_at_commit;

PG_FUNCTION_INFO_V1(sync_index_release_slot);
PG_FUNCTION_INFO_V1(sync_index_before_drop);

/* The name comes from the current database, so that a copy never takes the original's slot. */
static char *
slot_name(void)
{
    return psprintf(EXTENSION_NAME "_%u", MyDatabaseId);
}

static void
append_plugin_statement(StringInfo statements)
{
    const char *allowed = GetConfigOption("output_plugin_libraries", true, false);
    List *plugins;

    /* Older minor releases lack the setting, and allow every plugin. */
    if (allowed == nullptr || !SplitGUCList(pstrdup(allowed), ',', &plugins))
        return;
    foreach_ptr (char, plugin, plugins)
        if (strcmp(plugin, EXTENSION_NAME) == 0)
            return;
    appendStringInfoString(statements, "ALTER SYSTEM SET output_plugin_libraries = ");
    foreach_ptr (char, plugin, plugins)
        appendStringInfo(statements, "%s, ", quote_literal_cstr(plugin));
    appendStringInfoString(statements, "'" EXTENSION_NAME "';\n");
}

char *
slot_missing_settings(bool want_wal_bound)
{
    StringInfoData statements;

    initStringInfo(&statements);
    if (wal_level < WAL_LEVEL_LOGICAL)
        appendStringInfoString(&statements, "ALTER SYSTEM SET wal_level = logical;\n");
    if (max_replication_slots == 0)
        appendStringInfoString(&statements, "ALTER SYSTEM SET max_replication_slots = 10;\n");

    bool needs_restart = statements.len > 0;

    append_plugin_statement(&statements);
    if (max_slot_wal_keep_size_mb < 0 && (want_wal_bound || statements.len > 0))
        appendStringInfoString(&statements, "ALTER SYSTEM SET max_slot_wal_keep_size = '10GB';\n");
    if (statements.len == 0)
        return nullptr;
    appendStringInfoString(&statements, needs_restart ? "-- then restart the server"
                                                      : "SELECT pg_reload_conf();");
    return statements.data;
}

static bool
read_slot(ReplicationSlotPersistentData *data)
{
    ReplicationSlot *slot =
        max_replication_slots > 0 ? SearchNamedReplicationSlot(slot_name(), true) : nullptr;

    if (slot == nullptr)
        return false;
    SpinLockAcquire(&slot->mutex);
    *data = slot->data;
    SpinLockRelease(&slot->mutex);
    return true;
}

static bool
is_ours(const ReplicationSlotPersistentData *slot)
{
    return slot->database == MyDatabaseId && strcmp(NameStr(slot->plugin), EXTENSION_NAME) == 0;
}

XLogRecPtr
slot_confirmed_position(void)
{
    ReplicationSlotPersistentData slot;

    if (!read_slot(&slot) || !is_ours(&slot) || SLOT_IS_INVALIDATED(slot))
        return InvalidXLogRecPtr;
    return slot.confirmed_flush;
}

int64
slot_retained_wal(void)
{
    ReplicationSlotPersistentData slot;

    if (!read_slot(&slot) || !is_ours(&slot) || SLOT_IS_INVALIDATED(slot))
        return -1;
    return (int64) (GetXLogInsertRecPtr() - slot.restart_lsn);
}

/* The server logs two lines for every decode. */
static void
silence_progress_lines(ErrorData *line)
{
    if (line->elevel == LOG &&
        (strcmp(line->filename, "logical.c") == 0 || strcmp(line->filename, "snapbuild.c") == 0))
        line->output_to_server = false;
    else if (outer_log_hook)
        outer_log_hook(line);
}

static void
work_quietly(void *context)
{
    SlotWork *work = context;

    outer_log_hook = emit_log_hook;
    emit_log_hook = silence_progress_lines;
    PG_TRY();
    {
        work->step(work->context);
    }
    PG_FINALLY();
    {
        emit_log_hook = outer_log_hook;
    }
    PG_END_TRY();
}

/* Rolling back a subtransaction does not release a slot. */
static ErrorData *
use_slot(Step step, void *context)
{
    SlotWork work = {step, context};
    ErrorData *volatile error = nullptr;

    PG_TRY();
    {
        error = attempt_and_undo(work_quietly, &work);
    }
    PG_FINALLY();
    {
        if (MyReplicationSlot)
            ReplicationSlotRelease();
    }
    PG_END_TRY();
    return error;
}

static void
set_for_step(const char *name, const char *value)
{
    set_config_option(name, value, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
}

static void
drop_slot(void *context)
{
    ReplicationSlotPersistentData slot;

    if (read_slot(&slot) && slot.database == MyDatabaseId)
        ReplicationSlotDrop(slot_name(), true);
}

static void
create_slot(void *context)
{
    /* It waits for DDL that is waiting behind the run, and must be the first to give up. */
    set_for_step("lock_timeout",
                 psprintf("%d", Min(CREATION_PATIENCE_MS, DeadlockTimeout / 2 + 1)));
    set_for_step("deadlock_timeout", "1");
    drop_slot(nullptr);
    CheckLogicalDecodingRequirements();
    CREATE_LOGICAL_SLOT(slot_name(), RS_EPHEMERAL);

    LogicalDecodingContext *decoding = CreateInitDecodingContext(
        EXTENSION_NAME, NIL, false, InvalidXLogRecPtr, WAL_READER, nullptr, nullptr, nullptr);

    DecodingContextFindStartpoint(decoding);
    FreeDecodingContext(decoding);
    ReplicationSlotPersist();
}

static void
warn_of(const ErrorData *error, const char *action)
{
    ereport(WARNING, errcode(error->sqlerrcode),
            errmsg("could not %s replication slot \"%s\": %s", action, slot_name(), error->message),
            error->hint ? errhint("%s", error->hint) : 0);
}

void
slot_prepare(void)
{
    if (TransactionIdIsValid(GetTopTransactionIdIfAny()) ||
        slot_confirmed_position() != InvalidXLogRecPtr)
        return;
    catalog_lock(LOCK_SLOT, 0, true);

    ErrorData *error =
        slot_confirmed_position() == InvalidXLogRecPtr ? use_slot(create_slot, nullptr) : nullptr;

    catalog_unlock(LOCK_SLOT, 0);
    if (error && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE &&
        error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED)
        warn_of(error, "create");
}

XLogRecPtr
slot_flush_wal(void)
{
    ReplicationSlotPersistentData slot;
    XLogRecPtr end = GetFlushRecPtr(nullptr);
    XLogRecPtr inserted = GetXLogInsertRecPtr();

    /* The restart point can move only to a record of the running transactions. */
    if (read_slot(&slot) && inserted > slot.restart_lsn + RESTART_DISTANCE)
        end = LogStandbySnapshot();
    else if (inserted > end)
    {
        /* The insert position may be past a page header, where it cannot be flushed to. */
        char padding = 0;

        XLogBeginInsert();
        XLogRegisterData(&padding, sizeof(padding));
        end = XLogInsert(RM_XLOG_ID, XLOG_NOOP);
    }
    XLogFlush(end);
    return end;
}

/* Without a collector it only finds a later restart point, which is much cheaper. */
static XLogRecPtr
read_wal(XLogRecPtr start, XLogRecPtr end, Collector *collector)
{
    ResourceOwner owner = CurrentResourceOwner;
    LogicalDecodingContext *decoding = CreateDecodingContext(start, NIL, collector == nullptr,
                                                             WAL_READER, nullptr, nullptr, nullptr);

    decoding->output_plugin_private = collector;
    XLogBeginRead(decoding->reader, MyReplicationSlot->data.restart_lsn);
    while (decoding->reader->EndRecPtr < end)
    {
        char *problem = nullptr;

        CHECK_FOR_INTERRUPTS();
        if (XLogReadRecord(decoding->reader, &problem) == nullptr)
            elog(ERROR, "could not read a WAL record: %s", problem ? problem : "end of WAL");
        LogicalDecodingProcessRecord(decoding, decoding->reader);
        CurrentResourceOwner = owner;
    }
    end = decoding->reader->EndRecPtr;
    FreeDecodingContext(decoding);
    return end;
}

static void
decode(void *context)
{
    Decode *work = context;

    set_for_step("logical_decoding_work_mem",
                 psprintf("%d", Min(logical_decoding_work_mem, maintenance_work_mem / 2)));
    ACQUIRE_SLOT(slot_name());
    if (work->advance && work->start > MyReplicationSlot->data.confirmed_flush)
    {
        LogicalConfirmReceivedLocation(work->start);
        ReplicationSlotMarkDirty();
        if (work->start > MyReplicationSlot->data.restart_lsn + 8 * RESTART_DISTANCE)
            read_wal(work->start, work->start, nullptr);
    }
    if (MyReplicationSlot->data.confirmed_flush > work->start)
        elog(ERROR, "another program has moved it");

    /* Decoding looks at the catalogs as they were, and must not share caches with the present. */
    InvalidateSystemCaches();
    PG_TRY();
    {
        work->end = read_wal(work->start, work->end, work->collector);
    }
    PG_FINALLY();
    {
        InvalidateSystemCaches();
    }
    PG_END_TRY();
}

XLogRecPtr
slot_decode(XLogRecPtr start, XLogRecPtr end, bool advance, Collector *collector)
{
    Decode work = {start, end, advance, collector};
    ErrorData *error = use_slot(decode, &work);

    if (error == nullptr)
        return Max(work.end, start);
    warn_of(error, "read");
    use_slot(drop_slot, nullptr);
    return InvalidXLogRecPtr;
}

static bool
is_in_use(void)
{
    if (!OidIsValid(get_extension_oid(EXTENSION_NAME, true)))
        return false;
    foreach_ptr (Watch, watch, watch_read_all())
    {
        for (int i = 0; i < watch->leaf_count; i++)
            if (SearchSysCacheExists1(RELOID, ObjectIdGetDatum(watch->leaves[i])))
                return true;
        if (watch->leaf_count == 0)
            return true;
    }
    return false;
}

static bool
release_slot(void)
{
    ReplicationSlotPersistentData slot;

    catalog_lock(LOCK_SLOT, 0, true);

    bool existed = read_slot(&slot) && slot.database == MyDatabaseId;

    drop_slot(nullptr);
    catalog_unlock(LOCK_SLOT, 0);
    return existed;
}

static void
release_if_unused(void)
{
    /* Held to the end: two transactions that each drop a source must not both keep the slot. */
    catalog_lock(LOCK_SLOT_USERS, 0, true);

    /* A run that is under way uses the slot, though its watches may not be visible yet. */
    if (!catalog_lock(LOCK_CAPTURE_POSITION, 0, false))
        return;
    PushActiveSnapshot(GetTransactionSnapshot());
    if (!is_in_use())
        release_slot();
    PopActiveSnapshot();
    catalog_unlock(LOCK_CAPTURE_POSITION, 0);
}

static void
at_transaction_end(XactEvent event, void *context)
{
    ReplicationSlotPersistentData slot;

    if (!check_at_commit)
        return;
    check_at_commit = false;
    if ((event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE) || !read_slot(&slot))
        return;
    release_if_unused();
    /* A prepared transaction would keep the lock, and make other transactions' commits wait. */
    if (event == XACT_EVENT_PRE_PREPARE)
        catalog_unlock(LOCK_SLOT_USERS, 0);
}

void
slot_drop_if_unused(void)
{
    static bool is_registered;

    if (!is_registered)
        RegisterXactCallback(at_transaction_end, nullptr);
    is_registered = check_at_commit = true;
}

Datum
sync_index_before_drop(PG_FUNCTION_ARGS)
{
    slot_drop_if_unused();
    PG_RETURN_VOID();
}

Datum
sync_index_release_slot(PG_FUNCTION_ARGS)
{
    PreventCommandDuringRecovery("release_slot()");
    PG_RETURN_BOOL(release_slot());
}
