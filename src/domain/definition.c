#include "postgres.h"

#include "common/shortest_dec.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/json.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "domain/definition.h"
#include "domain/hook.h"
#include "domain/owner.h"
#include "domain/reference.h"
#include "exchange/settings.h"

PG_FUNCTION_INFO_V1(sync_index_definition);

List *
definition_entries(const Part *part, ColumnList list)
{
    List *entries = NIL;

    foreach_ptr (Column, column, part->columns[list])
        entries = lappend(entries,
                          strcmp(column->sql, part_column_sql(part, column->name)) == 0
                              ? column->name
                              : psprintf("%s AS %s", column->sql, quote_identifier(column->name)));
    return entries;
}

char *
definition_weights(const Part *part)
{
    StringInfoData json;

    initStringInfo(&json);
    foreach_ptr (Column, field, part->columns[FIELD_COLUMNS])
    {
        if (field->weight == 1)
            continue;
        appendStringInfoString(&json, json.len ? ", " : "{");
        escape_json(&json, field->name);
        appendStringInfo(&json, ": %s", float_to_shortest_decimal(field->weight));
    }
    return json.len ? psprintf("%s}", json.data) : nullptr;
}

static void
add_option(StringInfo sql, const char *name, const char *value)
{
    if (value)
        appendStringInfo(sql, ",\n    %s => %s", name, quote_literal_cstr(value));
}

static void
add_interval_option(StringInfo sql, const char *name, Interval *value)
{
    if (value)
        add_option(sql, name,
                   DatumGetCString(DirectFunctionCall1(interval_out, PointerGetDatum(value))));
}

static void
add_list_option(StringInfo sql, const char *name, const List *values)
{
    appendStringInfo(sql, ",\n    %s => %s", name, values ? "ARRAY[" : "'{}'");
    foreach_ptr (char, value, values)
        appendStringInfo(sql, "%s%s", quote_literal_cstr(value),
                         foreach_current_index(value) + 1 == list_length(values) ? "]" : ", ");
}

static void
add_call(StringInfo sql, const char *function, const Domain *domain)
{
    appendStringInfo(sql, "SELECT sync_index.%s(%s", function, quote_literal_cstr(domain->name));
}

static void
add_part(StringInfo sql, const Domain *domain, const Part *part)
{
    const char *relation = relation_name_of(part->relation);
    List *readers = NIL;

    add_call(sql,
             part->parent              ? "add_join"
             : part->sql[SOURCE_QUERY] ? "add_query_source"
                                       : "add_source",
             domain);
    if (part->parent)
        add_option(sql, "source", part_with_id(domain, part->source)->name);
    add_option(sql, "relation", relation ? relation : row_text(part->row, "relation_name"));
    add_option(sql, "name", part->name);
    if (part->parent && part->parent != part->source)
        add_option(sql, "parent", part_with_id(domain, part->parent)->name);
    for (ColumnList list = 0; list < COLUMN_LIST_COUNT; list++)
    {
        const List *entries = definition_entries(part, list);

        if (entries && list == TIMESTAMP_COLUMN)
            add_option(sql, column_list_names[list], linitial(entries));
        else if (entries || list == FIELD_COLUMNS)
            add_list_option(sql, column_list_names[list], entries);
    }
    add_option(sql, "weights", definition_weights(part));
    for (SqlOption option = 0; option < SQL_OPTION_COUNT; option++)
        add_option(sql, sql_option_names[option], part->sql[option]);
    if (part->track != TRACK_AUTO)
        add_option(sql, "track", tracking_names[part->track]);
    add_interval_option(sql, "overlap", part->overlap);
    if (!part->detect_deletes)
        appendStringInfoString(sql, ",\n    detect_deletes => false");
    for (int i = 0; i < list_length(part->readers); i++)
        if (role_name_of(list_nth_oid(part->readers, i)))
            readers = lappend(readers, role_name_of(list_nth_oid(part->readers, i)));
    if (readers)
        add_list_option(sql, "readers", readers);
    appendStringInfoString(sql, ");\n");
}

static void
add_sync_sets(StringInfo sql, const Domain *domain, const Row *settings)
{
    const Part *source = settings_source(domain, settings);

    add_call(sql, "enable_sync_sets", domain);
    add_option(sql, "source", source->name);
    add_list_option(sql, "ignore", settings_ignored(settings, source->relation));
    add_list_option(sql, "shared", settings_shared(settings));
    if (!DatumGetBool(row_get(settings, "include_bytea")))
        appendStringInfoString(sql, ",\n    include_bytea => false");
    appendStringInfoString(sql, ");\n");
}

static void
add_domain(StringInfo sql, const Domain *domain)
{
    add_call(sql, "create_domain", domain);
    add_option(sql, "language", row_text(domain->definition, "language"));
    add_option(sql, "time_zone", row_text(domain->definition, "time_zone"));
    if (!DatumGetBool(row_get(domain->definition, "drop_before_build")))
        appendStringInfoString(sql, ",\n    drop_before_build => false");
    appendStringInfoString(sql, ");\n");

    add_call(sql, "alter_domain", domain);
    add_option(sql, "owner", role_name_of(domain->owner));
    for (Hook hook = 0; hook < HOOK_COUNT; hook++)
        add_option(sql, hook_names[hook], row_text(domain->definition, hook_names[hook]));
    add_interval_option(sql, "sync_every",
                        DatumGetIntervalP(row_get(domain->definition, "sync_every")));
    add_interval_option(sql, "max_lag", DatumGetIntervalP(row_get(domain->definition, "max_lag")));
    appendStringInfoString(sql, ");\n");
}

Datum
sync_index_definition(PG_FUNCTION_ARGS)
{
    const Domain *domain = domain_get(row_text(row_of_arguments(fcinfo), "domain"));
    int level = fix_settings();
    StringInfoData sql;

    initStringInfo(&sql);
    add_domain(&sql, domain);
    foreach_ptr (Part, source, domain->parts)
        if (source->parent == 0)
            foreach_ptr (Part, part, part_and_descendants(domain, source))
                add_part(&sql, domain, part);
    foreach_ptr (Row, settings, settings_read(domain))
        add_sync_sets(&sql, domain, settings);
    if (row_has(domain->definition, "schedule"))
    {
        add_call(&sql, "schedule", domain);
        add_option(&sql, "schedule", row_text(domain->definition, "schedule"));
        appendStringInfoString(&sql, ");");
    }
    AtEOXact_GUC(false, level);
    PG_RETURN_TEXT_P(cstring_to_text(pchomp(sql.data)));
}
