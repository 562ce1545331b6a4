#include "postgres.h"

#include "utils/builtins.h"

#include "compat.h"
#include "exchange/foreign_keys.h"
#include "exchange/image.h"
#include "run/fetch.h"

typedef struct ImageScan
{
    Table *table;
    ImageVisitor visit;
    void *context;
} ImageScan;

static bool
can_travel(const TableColumn *column)
{
    return column->carriage == AS_VALUE || column->carriage == BY_REFERENCE;
}

static char *
target_alias(int position)
{
    return psprintf("sync_index target %d", position);
}

/* Selects the key, whether the row is selected, each target's key, and the columns that travel. */
static List *
image_queries(const Exchange *exchange, const Table *table, const Key *keys, int count)
{
    const Part *part = table->plan->part;
    Statement *statement = statement_create("SELECT ");

    statement_add(statement, "%s, (%s) IS TRUE", table_key_sql(table, part->name),
                  part->sql[WHERE_CLAUSE] ? part->sql[WHERE_CLAUSE] : "true");
    foreach_ptr (Reference, reference, table->references)
        statement_add(
            statement, ", %s",
            table_key_sql(reference->target, target_alias(foreach_current_index(reference))));
    for (int i = 0; i < table->type->natts; i++)
        if (can_travel(&table->columns[i]))
            statement_add(statement, ", %s", table_column_sql(table, part->name, i));
    statement_add(statement, " FROM %s", table_sql(table, part->name));
    foreach_ptr (Reference, reference, table->references)
    {
        const char *alias = target_alias(foreach_current_index(reference));

        /* OFFSET makes it a look-up. The planner would hash the whole table for each batch. */
        statement_add(statement, " LEFT JOIN LATERAL (SELECT %s FROM %s WHERE %s %s) AS %s ON true",
                      table_key_sql(reference->target, alias), table_sql(reference->target, alias),
                      reference_sql(reference, part->name, alias), keys ? "OFFSET 0" : "",
                      quote_identifier(alias));
    }
    if (keys)
        table_add_keys(statement, table, part->name, keys, count);
    return plan_prepare(part, statement, &exchange->parameters, OPEN_WINDOW);
}

static void
visit_row(TupleTableSlot *row, void *context)
{
    const ImageScan *scan = context;
    Image image = {scan->table, fetch_required_key(scan->table->plan, row, 0),
                   DatumGetBool(row->tts_values[scan->table->key_count]), row};

    scan->visit(&image, scan->context);
}

void
image_read(const Exchange *exchange, Table *table, const Key *keys, int count, Snapshot snapshot,
           ImageVisitor visit, void *context)
{
    statement_run(image_queries(exchange, table, keys, count), snapshot, visit_row,
                  &(ImageScan){table, visit, context});
}

void
image_check(const Exchange *exchange, const Table *table)
{
    statement_check(image_queries(exchange, table, nullptr, 0));
}

/* Where each of the table's columns is in the row, or -1. */
static int *
column_positions(const Table *table)
{
    int *positions = palloc(table->type->natts * sizeof(int));
    int next = table->key_count + 1;

    foreach_ptr (Reference, reference, table->references)
        next += reference->target->key_count;
    for (int i = 0; i < table->type->natts; i++)
        positions[i] = can_travel(&table->columns[i]) ? next++ : -1;
    return positions;
}

static bool
has_null(const Reference *reference, const TupleTableSlot *row, const int *positions)
{
    for (int i = 0; i < reference->count; i++)
        if (positions[reference->columns[i]] >= 0 &&
            row->tts_isnull[positions[reference->columns[i]]])
            return true;
    return false;
}

Entry *
image_entry(const Image *image, RowNamer name_row, void *context)
{
    const Table *table = image->table;
    const TupleTableSlot *row = image->row;
    const int *positions = column_positions(table);
    bool *is_supplied = palloc0(table->type->natts * sizeof(bool));
    int target_at = table->key_count + 1;
    Entry *entry = palloc0(sizeof(Entry));

    entry->source = table->source->name;
    entry->values.items = palloc(table->type->natts * sizeof(Member));
    entry->references.items = palloc(list_length(table->references) * sizeof(Member));
    foreach_ptr (Reference, reference, table->references)
    {
        bool is_null = has_null(reference, row, positions);
        Guid target = {}; /* what a constraint that is NOT VALID may refer to */
        Key key;

        if (key_of_row(reference->target->plan->key, row, target_at, &key))
            target = name_row(reference->target, key, context);
        target_at += reference->target->key_count;
        entry->references.items[entry->references.count++] =
            (Member){reference->name, is_null ? nullptr : guid_text(&target)};
        for (int i = 0; i < reference->count; i++)
            is_supplied[reference->columns[i]] |=
                reference->supplies[i] &&
                (!is_null || row->tts_isnull[positions[reference->columns[i]]]);
    }
    for (int i = 0; i < table->type->natts; i++)
        if (positions[i] >= 0 && !is_supplied[i])
            entry->values.items[entry->values.count++] = (Member){
                table->columns[i].name, row->tts_isnull[positions[i]]
                                            ? nullptr
                                            : table_text(table, i, row->tts_values[positions[i]])};
    return entry;
}
