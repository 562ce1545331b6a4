#include "postgres.h"

#include "catalog/pg_authid.h"
#include "catalog/pg_type.h"
#include "commands/dbcommands.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "domain/owner.h"
#include "operate/schedule.h"

PG_FUNCTION_INFO_V1(sync_index_schedule);
PG_FUNCTION_INFO_V1(sync_index_unschedule);

static bool
has_pg_cron(void)
{
    return OidIsValid(get_extension_oid("pg_cron", true));
}

static char *
job_name(const Domain *domain)
{
    return psprintf(EXTENSION_NAME " %.*s %d",
                    pg_mbcliplen(domain->name, (int) strlen(domain->name), 40), domain->name,
                    domain->id);
}

static char *
job_command(const Domain *domain)
{
    return psprintf("CALL sync_index.refresh(%s)", quote_literal_cstr(domain->name));
}

/* The statement has the job's name as $1, its schedule as $2 and its command as $3. */
static uint64
ask_pg_cron(const char *sql, const Domain *domain, const char *schedule, bool is_read_only)
{
    Oid types[] = {TEXTOID, TEXTOID, TEXTOID};
    Datum values[] = {CStringGetTextDatum(job_name(domain)), CStringGetTextDatum(schedule),
                      CStringGetTextDatum(job_command(domain))};
    int level = require_qualified_names();

    SPI_connect();
    if (SPI_execute_with_args(sql, lengthof(types), types, values, nullptr, is_read_only, 0) < 0)
        elog(ERROR, "could not run: %s", sql);

    uint64 rows = SPI_processed;

    SPI_finish();
    AtEOXact_GUC(false, level);
    return rows;
}

/* pg_cron shows a role only its own jobs, and any member of the owner may have made this one. */
static bool
ask_about_job(const char *select_list, const Domain *domain, const char *condition,
              bool is_read_only)
{
    Oid user;
    int context;

    GetUserIdAndSecContext(&user, &context);
    SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID,
                           context | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);

    uint64 jobs = ask_pg_cron(psprintf("SELECT %s FROM cron.job WHERE jobname::text = $1 AND "
                                       "database = current_database() AND %s",
                                       select_list, condition),
                              domain, "", is_read_only);

    SetUserIdAndSecContext(user, context);
    return jobs > 0;
}

bool
schedule_remove(const Domain *domain)
{
    return has_pg_cron() && ask_about_job("cron.unschedule(jobid)", domain, "true", false);
}

bool
schedule_is_lost(const Domain *domain)
{
    return !has_pg_cron() || !ask_about_job("", domain, "active", true);
}

static void
refuse_without_pg_cron(const Domain *domain, const char *schedule)
{
    const char *here = get_database_name(MyDatabaseId);
    const char *home = GetConfigOption("cron.database_name", true, false);
    const char *preloaded = GetConfigOption("shared_preload_libraries", false, false);
    const char *hint;

    if (home == nullptr || strstr(preloaded, "pg_cron") == nullptr)
        hint =
            psprintf("Install pg_cron, and run:\nALTER SYSTEM SET shared_preload_libraries = %s%s"
                     "pg_cron;\n-- restart the server, then:\n"
                     "ALTER SYSTEM SET cron.database_name = %s;\n"
                     "-- restart it again, then:\nCREATE EXTENSION pg_cron;",
                     preloaded, *preloaded ? ", " : "", quote_literal_cstr(here));
    else if (strcmp(home, here) == 0)
        hint = "As a superuser, run:\nCREATE EXTENSION pg_cron;";
    else
        hint = psprintf("In database \"%s\", where pg_cron lives, run:\n"
                        "SELECT cron.schedule_in_database(%s, %s, %s, %s);\n"
                        "Then here, so that the view status notices if the job stops:\n"
                        "SELECT sync_index.alter_domain(%s, max_lag => '%lld min');",
                        home, quote_literal_cstr(job_name(domain)), quote_literal_cstr(schedule),
                        quote_literal_cstr(job_command(domain)), quote_literal_cstr(here),
                        quote_literal_cstr(domain->name),
                        2LL * schedule_longest_gap(schedule) / USECS_PER_MINUTE + 1);
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("pg_cron is not installed in this database"), errhint("%s", hint));
}

static void
store_schedule(Domain *domain, const char *schedule)
{
    row_set_text(domain->definition, "schedule", schedule);
    row_set(domain->definition, "scheduled_at", TimestampTzGetDatum(GetCurrentTimestamp()));
    catalog_store(domain->definition);
    domain_store_state(domain, false);
}

Datum
sync_index_schedule(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);
    Domain *domain = domain_lock(row_text(arguments, "domain"), false);
    const char *schedule = row_text(arguments, "schedule");

    row_require(arguments, (const char *[]){"schedule", nullptr});
    if (!has_pg_cron())
        refuse_without_pg_cron(domain, schedule);
    schedule_remove(domain);
    ask_pg_cron("SELECT cron.schedule($1, $2, $3)", domain, schedule, false);
    store_schedule(domain, schedule);
    PG_RETURN_VOID();
}

Datum
sync_index_unschedule(PG_FUNCTION_ARGS)
{
    Domain *domain = domain_lock(row_text(row_of_arguments(fcinfo), "domain"), false);
    bool had_job = schedule_remove(domain);

    store_schedule(domain, nullptr);
    PG_RETURN_BOOL(had_job);
}

/* The most units between two matches of one field; `cycle` is how many units it counts. */
static int64
field_gap(const char *field, int cycle)
{
    if (strcmp(field, "*") == 0)
        return 1;
    if (strncmp(field, "*/", 2) == 0 && strspn(field + 2, "0123456789") == strlen(field + 2))
        return Max(Min(strtol(field + 2, nullptr, 10), cycle), 1);
    return cycle;
}

int64
schedule_longest_gap(const char *schedule)
{
    const int64 year = 366 * USECS_PER_DAY;
    char fields[5][64];
    int count = sscanf(schedule, "%63s %63s %63s %63s %63s", fields[0], fields[1], fields[2],
                       fields[3], fields[4]);

    if (count == 2)
        return USECS_PER_MINUTE; /* so many seconds */
    if (count != 5)
        return strcmp(schedule, "@hourly") == 0  ? USECS_PER_HOUR
               : strcmp(schedule, "@daily") == 0 ? USECS_PER_DAY
                                                 : year;
    if (field_gap(fields[3], 12) > 1)
        return year;

    int64 days = Max(field_gap(fields[2], 62), field_gap(fields[4], 7));
    int64 hours = field_gap(fields[1], 24);

    return days > 1    ? days * USECS_PER_DAY
           : hours > 1 ? hours * USECS_PER_HOUR
                       : field_gap(fields[0], 60) * USECS_PER_MINUTE;
}
