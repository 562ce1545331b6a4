/* create_domain, alter_domain and drop_domain. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "capture/capture.h"
#include "compat.h"
#include "domain/hook.h"
#include "domain/owner.h"
#include "domain/reference.h"
#include "exchange/enable.h"
#include "index/writer.h"
#include "operate/schedule.h"
#include "operate/worker.h"

constexpr int MAX_DOMAIN_NAME_BYTES = 200;
#define DEFAULT_LANGUAGE "pg_catalog.english"

PG_FUNCTION_INFO_V1(sync_index_create_domain);
PG_FUNCTION_INFO_V1(sync_index_alter_domain);
PG_FUNCTION_INFO_V1(sync_index_drop_domain);

static void
refuse_if_temporary(Oid namespace, const char *name)
{
    if (isAnyTempNamespace(namespace))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a domain cannot use the temporary object %s", name),
                errhint("Create it in an ordinary schema."));
}

static void
set_language(Row *definition, const char *name)
{
    Oid language = language_named(name);

    analyzer_create(language); /* raises for a configuration that it cannot work with */
    row_set_text(definition, "language", language_name_of(language));
}

/* NULL is the session's. Trying the setting has the server check the name and spell it. */
static void
set_time_zone(Row *definition, const char *name)
{
    int level = NewGUCNestLevel();

    if (name && set_config_option("TimeZone", name, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
                                  true, DEBUG1, false) == 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("time zone \"%s\" is not known", name),
                errhint("The view pg_timezone_names lists them."));
    row_set_text(definition, "time_zone", pg_get_timezone_name(session_timezone));
    AtEOXact_GUC(false, level);
}

static void
check_domain_name(const char *name)
{
    if (name[0] == '\0' || strlen(name) > MAX_DOMAIN_NAME_BYTES)
        ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
                errmsg("a domain's name must have 1 to %d bytes", MAX_DOMAIN_NAME_BYTES),
                errhint("Choose a short name, such as that of the main table."));
}

static int32
unused_id(void)
{
    int32 id;

    do
        id = (int32) (catalog_random_id() & PG_INT32_MAX);
    while (catalog_first("domain_definition", id, LATEST));
    return id;
}

static void
store_first_state(const Row *definition)
{
    Domain domain = {.state = catalog_new_row("domain_state")};

    row_set(domain.state, "domain_id", row_get(definition, "id"));
    row_set(domain.state, "language", row_get(definition, "language"));
    row_set(domain.state, "analysis", Int64GetDatum(0));
    row_set(domain.state, "run_count", Int64GetDatum(0));
    row_set(domain.state, "follows_wal", BoolGetDatum(false));
    row_set(domain.state, "failures", Int32GetDatum(0));
    domain_store_state(&domain, true);
}

Datum
sync_index_create_domain(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);
    const char *name = row_text(arguments, "domain");

    row_require(arguments, (const char *[]){"domain", "language", "drop_before_build", nullptr});
    PreventCommandIfReadOnly("create_domain()");
    check_domain_name(name);
    /* Of two transactions that create one name, the second waits and then sees the first's. */
    catalog_lock(LOCK_DOMAIN_NAME,
                 (int32) hash_bytes((const unsigned char *) name, (int) strlen(name)), true);
    if (domain_find(name, LATEST, true))
    {
        if (!DatumGetBool(row_get(arguments, "if_not_exists")))
            ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
                    errmsg("domain \"%s\" already exists", name),
                    errhint("Pass if_not_exists => true to keep it, or drop it first."));
        ereport(NOTICE, errcode(ERRCODE_DUPLICATE_OBJECT),
                errmsg("domain \"%s\" already exists, skipping", name));
        PG_RETURN_VOID();
    }

    Row *definition = catalog_new_row("domain_definition");

    row_set_text(definition, "name", name);
    row_set(definition, "owner", ObjectIdGetDatum(GetUserId()));
    row_set(definition, "drop_before_build", row_get(arguments, "drop_before_build"));
    set_language(definition, row_text(arguments, "language"));
    set_time_zone(definition, row_text(arguments, "time_zone"));
    row_set(definition, "id", Int32GetDatum(unused_id()));
    catalog_store(definition);
    store_first_state(definition);
    PG_RETURN_VOID();
}

static void
reset_option(Row *definition, const char *option)
{
    for (Hook hook = 0; hook < HOOK_COUNT; hook++)
        if (strcmp(option, hook_names[hook]) == 0)
        {
            row_set_text(definition, option, nullptr);
            return;
        }
    if (strcmp(option, "language") == 0)
        set_language(definition, DEFAULT_LANGUAGE);
    else if (strcmp(option, "drop_before_build") == 0)
        row_set(definition, option, BoolGetDatum(true));
    else if (strcmp(option, "time_zone") == 0)
        set_time_zone(definition, nullptr);
    else if (strcmp(option, "sync_every") == 0 || strcmp(option, "max_lag") == 0)
        row_set_nullable(definition, option, 0, true);
    else
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("\"%s\" is not an option that can be reset", option),
                errhint("Those are language, drop_before_build, time_zone, sync_every, max_lag, "
                        "before_build, after_build, after_drop_data and on_change."));
}

static void
give_away(Domain *domain, const char *name)
{
    Oid owner = role_named(name);

    if (owner == EVERY_ROLE || !MAY_BECOME(owner))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be a member of role \"%s\" to give it a domain", name),
                errhint("The domain's SQL and hooks would run with that role's rights."));
    domain->owner = owner;
    row_set(domain->definition, "owner", ObjectIdGetDatum(owner));
}

static void
set_hook(const Domain *domain, Hook hook, const char *name)
{
    Caller caller = owner_enter_to_define(domain);
    Oid function = hook_function(hook, name);

    owner_leave(caller);
    refuse_if_temporary(get_func_namespace(function), name);
    row_set_text(domain->definition, hook_names[hook], hook_function_name(function));
}

static void
set_period(Row *definition, const char *option, Datum period)
{
    if (interval_microseconds(period) <= 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s must be positive", option),
                errhint("To turn it off, pass reset => '{%s}'.", option));
    row_set(definition, option, period);
}

static void
set_sync_every(Row *definition, Datum period)
{
    set_period(definition, "sync_every", period);
    if (!worker_is_loaded())
        ereport(WARNING, errmsg("sync_every has no effect until the worker is loaded"),
                errhint("Add sync_index to shared_preload_libraries, and restart the server."));
    row_set(definition, "scheduled_at", TimestampTzGetDatum(GetCurrentTimestamp()));
    worker_announce_at_commit();
}

Datum
sync_index_alter_domain(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);
    Domain *domain = domain_lock(row_text(arguments, "domain"), false);

    foreach_ptr (char, option, row_texts(arguments, "reset"))
    {
        reset_option(domain->definition, option);
        if (row_has(arguments, option))
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("%s is both set and reset", option), errhint("Do one or the other."));
    }
    if (row_has(arguments, "language"))
        set_language(domain->definition, row_text(arguments, "language"));
    if (row_has(arguments, "time_zone"))
        set_time_zone(domain->definition, row_text(arguments, "time_zone"));
    if (row_has(arguments, "drop_before_build"))
        row_set(domain->definition, "drop_before_build", row_get(arguments, "drop_before_build"));
    if (row_has(arguments, "sync_every"))
        set_sync_every(domain->definition, row_get(arguments, "sync_every"));
    if (row_has(arguments, "max_lag"))
        set_period(domain->definition, "max_lag", row_get(arguments, "max_lag"));
    if (row_has(arguments, "owner"))
        give_away(domain, row_text(arguments, "owner"));
    for (Hook hook = 0; hook < HOOK_COUNT; hook++)
        if (row_has(arguments, hook_names[hook]))
            set_hook(domain, hook, row_text(arguments, hook_names[hook]));
    catalog_store(domain->definition);
    domain_store_state(domain, true);
    PG_RETURN_VOID();
}

Datum
sync_index_drop_domain(PG_FUNCTION_ARGS)
{
    static const char *const tables[] = {"run_log",          "row_error",         "indexed_item",
                                         "source_state",     "source_definition", "domain_state",
                                         "domain_definition"};
    const Row *arguments = row_of_arguments(fcinfo);
    const char *name = row_text(arguments, "domain");
    const Domain *domain = domain_lock(name, DatumGetBool(row_get(arguments, "if_exists")));

    if (domain == nullptr)
    {
        ereport(NOTICE, errmsg("domain \"%s\" does not exist, skipping", name));
        PG_RETURN_VOID();
    }
    PushCopiedSnapshot(GetTransactionSnapshot());
    index_clear(domain->id);
    PopActiveSnapshot();
    schedule_remove(domain);
    disable_sync_sets(domain, nullptr);
    capture_forget_domain(domain->id);
    for (size_t i = 0; i < lengthof(tables); i++)
        catalog_delete_all(tables[i], domain->id);
    PG_RETURN_VOID();
}
