/* report(): one HTML page of the views, as the caller sees them. It needs no other file. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "domain/owner.h"
#include "html.h"

constexpr int CHART_WIDTH = 960;
constexpr int CHART_HEIGHT = 120;
#define CHART_RUNS 60

#define PAGE_START                                                                                     \
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"                                \
    "<meta name=\"viewport\" content=\"width=device-width\"><title>sync_index</title><style>"          \
    "body{font:14px/1.4 system-ui,sans-serif;color:#1c2430;max-width:1100px;margin:2em auto;"          \
    "padding:0 1em}h2{font-size:1.1em;margin:1.8em 0 .4em}p{color:#5b6675;margin:.3em 0}"              \
    "table{border-collapse:collapse;width:100%}th{color:#5b6675;font-weight:600}"                      \
    "th,td{text-align:left;padding:.3em .6em;border-bottom:1px solid #dfe4ea;vertical-align:top}"      \
    "th,td{white-space:nowrap}.prose{white-space:normal;overflow-wrap:break-word;max-width:26em}"      \
    ".number{text-align:right;font-variant-numeric:tabular-nums}"                                      \
    ".good{color:#17753c;fill:#3b7dd8}.bad{color:#b3261e;fill:#d93025}td.good,td.bad{font-weight:600}" \
    "svg{width:100%;border-bottom:1px solid #dfe4ea}</style></head><body><h1>sync_index</h1>\n"

#define WHEN(column) "to_char(" column ", 'YYYY-MM-DD HH24:MI:SS')"
#define MILLISECONDS "round(1000 * extract(epoch FROM finished_at - started_at), 1)"

#define DOMAINS_QUERY                                                                              \
    "SELECT domain, health, problem, documents, pg_size_pretty(bytes) AS size, pending, "          \
    "date_trunc('second', lag) AS lag, pg_size_pretty(retained_wal) AS \"retained WAL\", " WHEN(   \
        "last_success") " AS \"last success\" FROM sync_index.status ORDER BY domain"

#define RUNS_QUERY                                                                                 \
    "SELECT id, domain, kind, state, " WHEN(                                                       \
        "started_at") " AS started, " MILLISECONDS " AS ms, "                                      \
                      "read, inserted, updated, unchanged, failed, deleted, error "                \
                      "FROM sync_index.runs ORDER BY id DESC LIMIT 50"

#define ERRORS_QUERY                                                                               \
    "SELECT domain, source, left(key, 200) AS key, left(message, 500) AS message, " WHEN(          \
        "failed_at") " AS \"failed at\" FROM sync_index.errors ORDER BY failed_at DESC LIMIT 100"

#define CHART_QUERY                                                                                \
    "SELECT state, ms / greatest(max(ms) OVER (), 0.1), max(ms) OVER (), "                         \
    "format('run %s, %s of %s: %s, %s rows in %s ms', id, kind, domain, state, read, ms) "         \
    "FROM (SELECT *, " MILLISECONDS " AS ms FROM sync_index.runs WHERE finished_at IS NOT NULL "   \
    "ORDER BY id DESC LIMIT " CppAsString2(CHART_RUNS) ") AS recent ORDER BY id"

PG_FUNCTION_INFO_V1(sync_index_report);

static void
run_query(const char *sql)
{
    if (SPI_execute(sql, true, 0) != SPI_OK_SELECT)
        elog(ERROR, "could not run: %s", sql);
}

static const char *
cell(uint64 row, int column)
{
    const char *value = SPI_getvalue(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, column);

    return value ? value : "";
}

static const char *
verdict_class(const char *value)
{
    return strcmp(value, "ok") == 0 || strcmp(value, "succeeded") == 0 ? "good" : "bad";
}

/* Whether the column holds users' text, which may be of any length. */
static bool
is_prose(const char *column)
{
    static const char *const columns[] = {"domain", "source", "key", "problem", "message", "error"};

    for (size_t i = 0; i < lengthof(columns); i++)
        if (strcmp(column, columns[i]) == 0)
            return true;
    return false;
}

/* `value` is NULL for the heading. */
static void
add_cell(StringInfo page, int column, const char *value)
{
    const char *name = SPI_fname(SPI_tuptable->tupdesc, column);
    Oid type = SPI_gettypeid(SPI_tuptable->tupdesc, column);
    const char *tag = value ? "td" : "th";

    if (type == INT8OID || type == NUMERICOID)
        appendStringInfo(page, "<%s class=\"number\">", tag);
    else if (value && (strcmp(name, "health") == 0 || strcmp(name, "state") == 0))
        appendStringInfo(page, "<%s class=\"%s\">", tag, verdict_class(value));
    else if (is_prose(name))
        appendStringInfo(page, "<%s class=\"prose\">", tag);
    else
        appendStringInfo(page, "<%s>", tag);
    html_append_text(page, value ? value : name, strlen(value ? value : name));
    appendStringInfo(page, "</%s>", tag);
}

static void
add_table(StringInfo page, const char *title, const char *sql)
{
    run_query(sql);
    appendStringInfo(page, "<h2>%s</h2>", title);
    if (SPI_processed == 0)
    {
        appendStringInfoString(page, "<p>None.</p>\n");
        return;
    }
    appendStringInfoString(page, "<table><tr>");
    for (int column = 1; column <= SPI_tuptable->tupdesc->natts; column++)
        add_cell(page, column, nullptr);
    for (uint64 row = 0; row < SPI_processed; row++)
    {
        appendStringInfoString(page, "</tr>\n<tr>");
        for (int column = 1; column <= SPI_tuptable->tupdesc->natts; column++)
            add_cell(page, column, cell(row, column));
    }
    appendStringInfoString(page, "</tr></table>\n");
}

static void
add_chart(StringInfo page)
{
    const int step = CHART_WIDTH / CHART_RUNS;

    run_query(CHART_QUERY);
    if (SPI_processed == 0)
        return;
    appendStringInfo(
        page,
        "<h2>Time of recent runs</h2><p>Oldest first. The tallest bar is %s ms, and "
        "a red one did not succeed.</p>"
        "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Time of recent runs\">\n",
        cell(0, 3), CHART_WIDTH, CHART_HEIGHT);
    for (uint64 row = 0; row < SPI_processed; row++)
    {
        int height = 3 + (int) (strtod(cell(row, 2), nullptr) * (CHART_HEIGHT - 3));
        const char *label = cell(row, 4);

        appendStringInfo(
            page, "<rect class=\"%s\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"><title>",
            verdict_class(cell(row, 1)), (int) row * step, CHART_HEIGHT - height, step - 3, height);
        html_append_text(page, label, strlen(label));
        appendStringInfoString(page, "</title></rect>\n");
    }
    appendStringInfoString(page, "</svg>\n");
}

Datum
sync_index_report(PG_FUNCTION_ARGS)
{
    StringInfoData page;
    int level = require_qualified_names();

    initStringInfo(&page);
    appendStringInfoString(&page, PAGE_START);
    SPI_connect();
    run_query("SELECT format('Database %s, at %s', current_database(), "
              "to_char(now(), 'YYYY-MM-DD HH24:MI:SS TZ'))");
    appendStringInfoString(&page, "<p>");
    html_append_text(&page, cell(0, 1), strlen(cell(0, 1)));
    appendStringInfoString(&page, "</p>\n");
    add_table(&page, "Domains", DOMAINS_QUERY);
    add_chart(&page);
    add_table(&page, "Rows that could not be indexed", ERRORS_QUERY);
    add_table(&page, "Latest runs", RUNS_QUERY);
    SPI_finish();
    AtEOXact_GUC(false, level);
    appendStringInfoString(&page, "</body></html>");
    PG_RETURN_TEXT_P(cstring_to_text_with_len(page.data, page.len));
}
