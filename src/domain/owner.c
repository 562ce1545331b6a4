#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_db_role_setting.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc_tables.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "domain/owner.h"

/* Every setting that changes how SQL is read or what a value looks like. */
static const char *const fixed_settings[][2] = {
    /* For the bodies of functions. Left unnamed, pg_catalog comes first and is never created in. */
    {"search_path", "public, pg_temp"},
    {"DateStyle", "ISO, MDY"},
    {"IntervalStyle", "postgres"},
    {"timezone_abbreviations", "Default"},
    {"extra_float_digits", "1"},
    {"bytea_output", "hex"},
    {"xmlbinary", "base64"},
    {"xmloption", "content"},
    {"array_nulls", "on"},
    {"standard_conforming_strings", "on"},
    {"transform_null_equals", "off"},
    {"quote_all_identifiers", "off"},
    {"gin_fuzzy_search_limit", "0"},
    /* A policy raises an error instead of hiding rows from the index. */
    {"row_security", "off"},
    /* Rescans are fastest when rows come in the order in which they were indexed. */
    {"synchronize_seqscans", "off"},
    {"jit", "off"},
};

static void
set_setting(const char *name, const char *value)
{
    const char *current = GetConfigOption(name, true, false);

    if (value == nullptr || current == nullptr || strcmp(current, value) != 0)
        set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

/* What ALTER DATABASE ... SET has given the setting, if anything. */
static char *
database_setting(const char *name)
{
    Relation table = table_open(DbRoleSettingRelationId, AccessShareLock);
    ScanKeyData keys[2];
    char *result = nullptr;

    ScanKeyInit(&keys[0], Anum_pg_db_role_setting_setdatabase, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(MyDatabaseId));
    ScanKeyInit(&keys[1], Anum_pg_db_role_setting_setrole, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(InvalidOid));

    SysScanDesc scan =
        systable_beginscan(table, DbRoleSettingDatidRolidIndexId, true, nullptr, 2, keys);
    HeapTuple tuple = systable_getnext(scan);
    Datum settings = 0;
    bool is_null = true;

    if (tuple)
        settings = heap_getattr(tuple, Anum_pg_db_role_setting_setconfig, RelationGetDescr(table),
                                &is_null);
    foreach_ptr (char, setting,
                 row_texts(&(Row){.count = 1,
                                  .names = (char *[]){"setconfig"},
                                  .values = &settings,
                                  .nulls = &is_null},
                           "setconfig"))
        if (pg_strncasecmp(setting, name, strlen(name)) == 0 && setting[strlen(name)] == '=')
            result = setting + strlen(name) + 1;
    systable_endscan(scan);
    table_close(table, AccessShareLock);
    return result;
}

static bool
is_callers_own(const struct config_generic *setting)
{
    if (setting->source <= PGC_S_DATABASE || setting->context != PGC_USERSET)
        return false;
    if (strchr(setting->name, '.'))
        return strncmp(setting->name, EXTENSION_NAME ".", sizeof(EXTENSION_NAME)) != 0;
    return strncmp(setting->name, "lc_", 3) == 0;
}

/* Custom and locale settings have no fixed value: they go back to the server's or database's. */
static void
forget_callers_settings(void)
{
    int count;
    struct config_generic **all = ALL_SETTINGS(&count);
    List *own = NIL;

    for (int i = 0; i < count; i++)
        if (is_callers_own(all[i]))
            own = lappend(own, all[i]);
    foreach_ptr (struct config_generic, setting, own)
    {
        const char *value = nullptr;

        if (setting->reset_source > PGC_S_DATABASE)
        {
            value = database_setting(setting->name);
            if (value == nullptr && (setting->flags & GUC_CUSTOM_PLACEHOLDER))
                value = "";
        }
        set_setting(setting->name, value);
    }
}

static bool
is_emptied(const Const *name)
{
    if (!IsA(name, Const) || name->constisnull)
        return false;

    const char *setting = TextDatumGetCString(name->constvalue);

    return (GetConfigOptionFlags(setting, true) & GUC_CUSTOM_PLACEHOLDER) &&
           GetConfigOptionByName(setting, nullptr, false)[0] == '\0' &&
           database_setting(setting) == nullptr;
}

static Node *
unset_emptied(Node *node, void *context)
{
    const FuncExpr *call = (FuncExpr *) node;

    if (node == nullptr)
        return nullptr;
    if (IsA(node, Query))
        return (Node *) query_tree_mutator((Query *) node, unset_emptied, context, 0);
    if (IsA(node, FuncExpr) && call->funcid == F_CURRENT_SETTING_TEXT_BOOL &&
        is_emptied(linitial(call->args)))
        return (Node *) makeNullConst(TEXTOID, -1, call->funccollid);
    return expression_tree_mutator(node, unset_emptied, context);
}

List *
owner_unset_emptied_settings(List *queries)
{
    return (List *) unset_emptied((Node *) queries, nullptr);
}

static Caller
become_owner(const Domain *domain)
{
    Caller caller;

    if (!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(domain->owner)))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("the role that owned domain \"%s\" no longer exists", domain->name),
                errhint("A superuser can give it away: SELECT sync_index.alter_domain(%s, owner => "
                        "'...');",
                        quote_literal_cstr(domain->name)));
    GetUserIdAndSecContext(&caller.user, &caller.security_context);
    SetUserIdAndSecContext(domain->owner, caller.security_context | SECURITY_LOCAL_USERID_CHANGE |
                                              SECURITY_RESTRICTED_OPERATION);
    caller.settings_level = NewGUCNestLevel();
    set_setting("TimeZone", row_text(domain->definition, "time_zone"));
    return caller;
}

static void
set_fixed_settings(void)
{
    for (size_t i = 0; i < lengthof(fixed_settings); i++)
        set_setting(fixed_settings[i][0], fixed_settings[i][1]);
}

int
fix_settings(void)
{
    int level = NewGUCNestLevel();

    set_fixed_settings();
    return level;
}

Caller
owner_enter(const Domain *domain)
{
    Caller caller = become_owner(domain);

    set_fixed_settings();
    /* The language may have been dropped, which is for whoever needs it to report. */
    set_config_option("default_text_search_config", row_text(domain->definition, "language"),
                      PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, DEBUG1, false);
    forget_callers_settings();
    return caller;
}

Caller
owner_enter_to_define(const Domain *domain)
{
    StringInfoData path;
    List *schemas = fetch_search_path(false);

    initStringInfo(&path);
    for (int i = 0; i < list_length(schemas); i++)
        if (!isAnyTempNamespace(list_nth_oid(schemas, i)))
            appendStringInfo(&path, "%s, ",
                             quote_identifier(get_namespace_name(list_nth_oid(schemas, i))));
    appendStringInfoString(&path, EXTENSION_NAME ", pg_temp");

    Caller caller = become_owner(domain);

    set_setting("search_path", path.data);
    return caller;
}

void
owner_leave(Caller caller)
{
    AtEOXact_GUC(false, caller.settings_level);
    SetUserIdAndSecContext(caller.user, caller.security_context);
}

int
require_qualified_names(void)
{
    int level = NewGUCNestLevel();

    set_setting("search_path", "pg_catalog, pg_temp");
    return level;
}
