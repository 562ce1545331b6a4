/*
 * Each part is read by a query of its own, so that no join multiplies another's rows, and one sort
 * brings each document's rows together in an order that depends only on their keys.
 *
 * A sorted record is a path, and then the row. The path is the source's key and a NUL; for each
 * join on the way down its number, its key and a NUL; and then END_OF_PATH. So a row sorts after
 * its parent and before its parent's next sibling.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "compat.h"
#include "run/assemble.h"
#include "run/builder.h"
#include "run/key_set.h"

/* A join's number is two bytes, the high one first, and is never this. */
constexpr int END_OF_PATH = 0;

typedef struct PartRows
{
    struct Assembly *assembly;
    const PartPlan *plan;
    int depth;
    TupleDesc columns; /* of its rows; NULL until the first */
    const RowReader *reader;
} PartRows;

typedef struct Assembly
{
    MemoryContext memory;
    Tuplesortstate *sort;
    StringInfoData record;
    PartRows *parts[MAX_FIELDS_PER_SOURCE]; /* by number */
    Builder *builder;
    int32 *open_rows; /* by depth: the joined row last added */
} Assembly;

/* A sorted record, taken apart. */
typedef struct Record
{
    const PartRows *part;
    Key source_key;
    Key key;
    Key path;
    Key row;
} Record;

static void
append_number(StringInfo record, int number)
{
    appendStringInfoCharMacro(record, (char) (number >> 8));
    appendStringInfoCharMacro(record, (char) number);
}

/* Returns the column after the part's key. */
static int
append_path(StringInfo record, const PartPlan *plan, const TupleTableSlot *row)
{
    int column = 0;

    if (plan->parent)
    {
        column = append_path(record, plan->parent, row);
        append_number(record, plan->part->number);
    }

    Key key = fetch_required_key(plan, row, column);

    appendBinaryStringInfo(record, key.bytes, (int) key.length);
    appendStringInfoCharMacro(record, '\0');
    return column + key_column_count(plan->key);
}

/* TOASTed values are sorted as pointers, which the run's snapshot keeps valid. */
static void
sort_row(TupleTableSlot *row, void *context)
{
    PartRows *part = context;
    StringInfo record = &part->assembly->record;

    record->len = VARHDRSZ;

    int first_value = append_path(record, part->plan, row);

    if (part->columns == nullptr)
    {
        MemoryContext caller = MemoryContextSwitchTo(part->assembly->memory);

        part->columns = CreateTupleDescCopy(row->tts_tupleDescriptor);
        part->reader = row_reader_create(part->plan, first_value);
        MemoryContextSwitchTo(caller);
    }

    HeapTuple tuple = heap_form_tuple(part->columns, row->tts_values, row->tts_isnull);

    append_number(record, END_OF_PATH);
    while (record->len % MAXIMUM_ALIGNOF != 0)
        appendStringInfoCharMacro(record, '\0');
    appendBinaryStringInfo(record, (char *) tuple->t_data, (int) tuple->t_len);
    SET_VARSIZE(record->data, record->len);
    tuplesort_putdatum(part->assembly->sort, PointerGetDatum(record->data), false);
}

static Record
read_record(const Assembly *assembly, const bytea *bytes)
{
    const char *next = VARDATA(bytes);
    Record record = {.path.bytes = next};
    int number = 0;

    do
    {
        record.part = assembly->parts[number];
        record.key = (Key){next, strlen(next)};
        if (number == 0)
            record.source_key = record.key;
        next += record.key.length + 3;
        number = (uint8) next[-2] << 8 | (uint8) next[-1];
    } while (number != END_OF_PATH);

    Size row_offset = MAXALIGN(next - (const char *) bytes);

    record.path.length = next - record.path.bytes;
    record.row = (Key){(const char *) bytes + row_offset, VARSIZE(bytes) - row_offset};
    return record;
}

static void
add_record(Assembly *assembly, const Record *record)
{
    const PartRows *part = record->part;
    HeapTupleData tuple = {.t_len = record->row.length,
                           .t_data = (HeapTupleHeader) record->row.bytes};
    Datum *values = palloc(part->columns->natts * sizeof(Datum));
    bool *nulls = palloc(part->columns->natts * sizeof(bool));

    if (part->depth == 0)
        builder_begin(assembly->builder, record->key);
    else
        assembly->open_rows[part->depth] = builder_add_joined_row(
            assembly->builder, part->plan->part, assembly->open_rows[part->depth - 1], record->key);
    heap_deform_tuple(&tuple, part->columns, values, nulls);
    builder_add_values(assembly->builder, part->reader, values, nulls,
                       assembly->open_rows[part->depth]);
}

/* A link table with no primary key may hold the same link twice, which means no more than once. */
static bool
is_repeat(const Record *record, const Record *previous)
{
    if (key_order(&record->path, &previous->path) != 0)
        return false;
    if (key_order(&record->row, &previous->row) != 0)
        fetch_refuse_duplicate(record->part->plan->part, record->key);
    return true;
}

static void
visit_sorted(Assembly *assembly, DocumentVisitor visit, void *context)
{
    /* A document's first record is read while the one before it is still in use. */
    MemoryContext memories[] = {
        AllocSetContextCreate(CurrentMemoryContext, "sync_index document", ALLOCSET_DEFAULT_SIZES),
        AllocSetContextCreate(CurrentMemoryContext, "sync_index record", ALLOCSET_DEFAULT_SIZES)};
    MemoryContext caller = MemoryContextSwitchTo(memories[0]);
    Record previous = {};
    bytea *bytes;

    while ((bytes = byte_sort_next(assembly->sort)) != nullptr)
    {
        Record record = read_record(assembly, bytes);

        if (record.part->depth == 0 && previous.part)
        {
            MemoryContext finished = CurrentMemoryContext;

            visit(builder_document(assembly->builder), context);
            MemoryContextSwitchTo(memories[finished == memories[0]]);
            record = read_record(assembly, DatumGetByteaPCopy(PointerGetDatum(bytes)));
            MemoryContextReset(finished);
        }
        else if (record.part->depth > 0)
        {
            /* Only a volatile function or a foreign table can answer the two queries differently.
             */
            if (!previous.part || key_order(&record.source_key, &previous.source_key) != 0 ||
                record.part->depth > previous.part->depth + 1 || is_repeat(&record, &previous))
                continue;
        }
        add_record(assembly, &record);
        previous = record;
    }
    if (previous.part)
        visit(builder_document(assembly->builder), context);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memories[0]);
    MemoryContextDelete(memories[1]);
}

void
assemble_documents(const SourceRun *source, const Selection *selection, DocumentVisitor visit,
                   void *context)
{
    const Run *run = source->run;
    Assembly *assembly = palloc0(sizeof(Assembly));

    assembly->memory = CurrentMemoryContext;
    assembly->sort = byte_sort_begin(Max(maintenance_work_mem / 4, 64));
    assembly->builder = builder_create(source_definition(source)->id, run->analysis);
    assembly->open_rows = palloc(list_length(source->plans) * sizeof(int32));
    assembly->open_rows[0] = OWN_ROW;
    initStringInfo(&assembly->record);
    foreach_ptr (PartPlan, plan, source->plans)
    {
        PartRows *part = palloc0(sizeof(PartRows));

        part->assembly = assembly;
        part->plan = plan;
        part->depth = plan->parent ? assembly->parts[plan->parent->part->number]->depth + 1 : 0;
        assembly->parts[plan->part->number] = part;
        statement_run(
            plan_prepare_rows(plan, generate_rows(plan, selection), &run->parameters, OPEN_WINDOW),
            run->snapshot, sort_row, part);
    }
    tuplesort_performsort(assembly->sort);
    visit_sorted(assembly, visit, context);
    tuplesort_end(assembly->sort);
}
