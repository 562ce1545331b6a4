#include "postgres.h"

#include "common/shortest_dec.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "domain/part.h"
#include "domain/reference.h"

constexpr int TEXTS_PER_COLUMN = 4;

const char *const column_list_names[] = {
    "key", "fields", "attributes", "timestamp_column", "valid_time", "transaction_time"};
const char *const sql_option_names[] = {"query",   "join_on",  "where_clause", "deleted_query",
                                        "pre_sql", "post_sql", "valid_at",     "known_at"};
const char *const tracking_names[] = {"auto", "logical", "timestamp", "checksum"};

Tracking
tracking_named(const char *name)
{
    for (Tracking tracking = 0; tracking < TRACKING_COUNT; tracking++)
        if (pg_strcasecmp(name, tracking_names[tracking]) == 0)
            return tracking;
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("unknown tracking method \"%s\"", name),
            errhint("The methods are auto, logical, timestamp and checksum."));
}

static List *
read_columns(const Row *row, const char *option)
{
    List *texts = row_texts(row, option);
    List *columns = NIL;

    for (int i = 0; i + TEXTS_PER_COLUMN <= list_length(texts); i += TEXTS_PER_COLUMN)
    {
        Column *column = palloc(sizeof(Column));

        column->name = list_nth(texts, i);
        column->sql = list_nth(texts, i + 1);
        column->number = pg_strtoint16(list_nth(texts, i + 2));
        column->weight = strtof(list_nth(texts, i + 3), nullptr);
        columns = lappend(columns, column);
    }
    return columns;
}

static void
set_columns(Row *row, const char *option, const List *columns)
{
    List *texts = NIL;

    foreach_ptr (Column, column, columns)
        texts =
            list_concat(texts, list_make4(column->name, column->sql, psprintf("%d", column->number),
                                          float_to_shortest_decimal(column->weight)));
    row_set_texts(row, option, texts);
}

/* A restore makes some materialized views only after it has loaded the definitions. */
static Oid
read_relation(const Row *row)
{
    Oid relation = column_ref_relation(row_get(row, "relation"));

    if (OidIsValid(relation) || !row_has(row, "relation_name"))
        return relation;
    return stored_relation(row_text(row, "relation_name"));
}

Part *
part_of_row(Row *row)
{
    Part *part = palloc0(sizeof(Part));
    int reader_count;
    Datum *readers = row_array(row, "readers", &reader_count);

    part->row = row;
    part->id = DatumGetInt32(row_get(row, "id"));
    part->source = DatumGetInt32(row_get(row, "source_id"));
    part->parent = DatumGetInt32(row_get(row, "parent_id"));
    part->number = DatumGetInt16(row_get(row, "number"));
    part->name = row_text(row, "name");
    if (row_has(row, "relation"))
        part->relation = read_relation(row);
    for (ColumnList list = 0; list < COLUMN_LIST_COUNT; list++)
        part->columns[list] = read_columns(row, column_list_names[list]);
    for (SqlOption option = 0; option < SQL_OPTION_COUNT; option++)
        part->sql[option] = row_text(row, sql_option_names[option]);
    part->track = tracking_named(row_text(row, "track"));
    part->overlap = DatumGetIntervalP(row_get(row, "overlap"));
    part->detect_deletes = DatumGetBool(row_get(row, "detect_deletes"));
    for (int i = 0; i < reader_count; i++)
        part->readers = lappend_oid(part->readers, DatumGetObjectId(readers[i]));
    return part;
}

void
part_store(const Domain *domain, Part *part)
{
    Row *row = part->row ? part->row : catalog_new_row("source_definition");
    Datum *readers = palloc(list_length(part->readers) * sizeof(Datum));

    row_set(row, "domain_id", Int32GetDatum(domain->id));
    row_set(row, "id", Int32GetDatum(part->id));
    row_set(row, "source_id", Int32GetDatum(part->source));
    row_set(row, "parent_id", Int32GetDatum(part->parent));
    row_set(row, "number", Int16GetDatum(part->number));
    row_set_text(row, "name", part->name);
    row_set_nullable(row, "relation", column_ref(part->relation, 0),
                     part->sql[SOURCE_QUERY] != nullptr);
    row_set_text(row, "relation_name", relation_name_of(part->relation));
    for (ColumnList list = 0; list < COLUMN_LIST_COUNT; list++)
        set_columns(row, column_list_names[list], part->columns[list]);
    for (SqlOption option = 0; option < SQL_OPTION_COUNT; option++)
        row_set_text(row, sql_option_names[option], part->sql[option]);
    row_set_text(row, "track", tracking_names[part->track]);
    row_set_nullable(row, "overlap", PointerGetDatum(part->overlap), part->overlap == nullptr);
    row_set(row, "detect_deletes", BoolGetDatum(part->detect_deletes));
    for (int i = 0; i < list_length(part->readers); i++)
        readers[i] = ObjectIdGetDatum(list_nth_oid(part->readers, i));
    row_set_array(row, "readers", readers, list_length(part->readers));
    catalog_store(row);
    part->row = row;
}

Part *
part_with_id(const Domain *domain, int32 id)
{
    foreach_ptr (Part, part, domain->parts)
        if (part->id == id)
            return part;
    return nullptr;
}

Part *
part_named(const Domain *domain, const Part *source, const char *name, bool missing_ok)
{
    foreach_ptr (Part, part, domain->parts)
        if (strcmp(part->name, name) == 0 &&
            (source ? part->parent != 0 && part->source == source->id : part->parent == 0))
            return part;
    if (missing_ok)
        return nullptr;
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
            source ? errmsg("source \"%s\" has no join \"%s\"", source->name, name)
                   : errmsg("domain \"%s\" has no source \"%s\"", domain->name, name),
            errhint("The view sync_index.%s lists them.", source ? "joins" : "sources"));
}

Part *
part_source_argument(const Domain *domain, const Row *arguments)
{
    row_require(arguments, (const char *[]){"source", nullptr});
    return part_named(domain, nullptr, row_text(arguments, "source"), false);
}

List *
part_and_descendants(const Domain *domain, Part *part)
{
    List *parts = list_make1(part);

    foreach_ptr (Part, child, domain->parts)
        if (child->parent == part->id)
            parts = list_concat(parts, part_and_descendants(domain, child));
    return parts;
}

char *
part_label(const Part *part)
{
    return psprintf("%s \"%s\"", part->parent ? "join" : "source", part->name);
}

char *
part_column_sql(const Part *part, const char *column)
{
    return quote_qualified_identifier(part->name, column);
}
