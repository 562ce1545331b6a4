#include "postgres.h"

#include "utils/builtins.h"

#include "run/assemble.h"
#include "run/builder.h"

typedef struct DocumentFetch
{
    const PartPlan *plan;
    Builder *builder;
    const RowReader *reader;
    DocumentVisitor visit;
    void *context;
} DocumentFetch;

typedef struct KeyFetch
{
    KeyFormat *format;
    KeyVisitor visit;
    void *context;
} KeyFetch;

Key
fetch_required_key(const PartPlan *plan, const TupleTableSlot *row, int first_column)
{
    Key key;

    if (!key_of_row(plan->key, row, first_column, &key))
        ereport(
            ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
            errmsg("a row of %s has a null in its key", part_label(plan->part)),
            errhint("Choose a key that is never null, or leave such rows out with where_clause."));
    if (key.length > MAX_KEY_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a key of %s has %u bytes, and the limit is %d", part_label(plan->part),
                       key.length, MAX_KEY_BYTES),
                errhint("Use a shorter column as the key, or a hash of this one."));
    return key;
}

void
fetch_refuse_duplicate(const Part *part, Key key)
{
    ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
            errmsg("%s has more than one row with key %s", part_label(part),
                   quote_literal_cstr(key_to_cstring(key))),
            part_is_change_table(part)
                ? errhint("A change table needs a timestamp_column that says which of a key's "
                          "entries is the latest, such as a serial number.")
                : errhint("Choose a key that is unique among the rows that are selected."));
}

static void
visit_row_as_document(TupleTableSlot *row, void *context)
{
    const DocumentFetch *fetch = context;

    builder_begin(fetch->builder, fetch_required_key(fetch->plan, row, 0));
    builder_add_values(fetch->builder, fetch->reader, row->tts_values, row->tts_isnull, OWN_ROW);
    fetch->visit(builder_document(fetch->builder), fetch->context);
}

void
fetch_documents(const SourceRun *source, const Selection *selection, DocumentVisitor visit,
                void *context)
{
    const Run *run = source->run;
    const PartRun *root = source_root(source);
    const Part *part = root->plan->part;

    if (list_length(source->plans) > 1)
    {
        assemble_documents(source, selection, visit, context);
        return;
    }

    DocumentFetch fetch = {root->plan, builder_create(part->id, run->analysis),
                           row_reader_create(root->plan, key_column_count(root->plan->key)), visit,
                           context};
    const Statement *statement = part_is_change_table(part) ? generate_latest_entries(root->plan)
                                                            : generate_rows(root->plan, selection);
    TimestampTz last_build_time = selection->kind == SELECT_WINDOW
                                      ? progress_last_build_time(root->progress, part)
                                      : OPEN_WINDOW;

    statement_run(plan_prepare_rows(root->plan, statement, &run->parameters, last_build_time),
                  run->snapshot, visit_row_as_document, &fetch);
}

static void
visit_row_as_key(TupleTableSlot *row, void *context)
{
    const KeyFetch *fetch = context;
    Key key;

    if (key_of_row(fetch->format, row, 0, &key))
        fetch->visit(key, fetch->context);
}

void
fetch_keys(const Run *run, const PartPlan *plan, const Statement *statement,
           TimestampTz last_build_time, KeyVisitor visit, void *context)
{
    if (statement)
        statement_run(plan_prepare_keys(plan, statement, &run->parameters, last_build_time),
                      run->snapshot, visit_row_as_key, &(KeyFetch){plan->key, visit, context});
}

static void
require_key(TupleTableSlot *row, void *plan)
{
    fetch_required_key(plan, row, 0);
}

void
fetch_refuse_null_keys(const SourceRun *source)
{
    PartPlan *plan = source_root(source)->plan;
    const Statement *statement = generate_null_keys(plan);

    if (statement)
        statement_run(plan_prepare_keys(plan, statement, &source->run->parameters, OPEN_WINDOW),
                      source->run->snapshot, require_key, plan);
}
