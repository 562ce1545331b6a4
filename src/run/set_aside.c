#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "domain/key.h"
#include "run/set_aside.h"

/* With more than this, the fault is in the definition rather than in some rows. */
constexpr int MAX_ROWS_SET_ASIDE = 10000;

typedef struct Failure
{
    Key key; /* first, so that key_order can order these */
    Row *row;
    bool is_cleared;
    bool is_kept;
} Failure;

struct SetAside
{
    MemoryContext memory;
    const Domain *domain;
    const Part *source;
    Failure *earlier; /* in the order of their keys */
    int earlier_count;
    List *added; /* of Failure */
};

SetAside *
set_aside_read(const Domain *domain, const Part *source)
{
    const List *stored = catalog_read_within("row_error", domain->id, source->id, domain->snapshot);
    SetAside *rows = palloc(sizeof(SetAside));

    *rows = (SetAside){CurrentMemoryContext, domain, source,
                       palloc(list_length(stored) * sizeof(Failure))};
    foreach_ptr (Row, row, stored)
        rows->earlier[rows->earlier_count++] = (Failure){key_of_cstring(row_text(row, "key")), row};
    qsort(rows->earlier, rows->earlier_count, sizeof(Failure), key_order);
    return rows;
}

bool
set_aside_is_empty(const SetAside *rows)
{
    return rows->earlier_count == 0;
}

void
set_aside_visit(const SetAside *rows, KeyVisitor visit, void *context)
{
    for (int i = 0; i < rows->earlier_count; i++)
        visit(rows->earlier[i].key, context);
}

void
set_aside_begin(SetAside *rows)
{
    for (int i = 0; i < rows->earlier_count; i++)
        rows->earlier[i].is_cleared = rows->earlier[i].is_kept = false;
    rows->added = NIL;
}

static Failure *
find_earlier(const SetAside *rows, Key key)
{
    return rows->earlier_count == 0
               ? nullptr
               : bsearch(&key, rows->earlier, rows->earlier_count, sizeof(Failure), key_order);
}

void
set_aside_clear(SetAside *rows, Key key)
{
    Failure *failure = find_earlier(rows, key);

    if (failure)
        failure->is_cleared = true;
}

void
set_aside_keep(SetAside *rows, Key key)
{
    Failure *failure = find_earlier(rows, key);

    if (failure)
        failure->is_kept = true;
}

void
set_aside_sweep(SetAside *rows)
{
    for (int i = 0; i < rows->earlier_count; i++)
        rows->earlier[i].is_cleared |= !rows->earlier[i].is_kept;
}

static void
refuse_if_too_many(const SetAside *rows, const ErrorData *error)
{
    int count = list_length(rows->added);

    for (int i = 0; i < rows->earlier_count; i++)
        count += !rows->earlier[i].is_cleared;
    if (count >= MAX_ROWS_SET_ASIDE)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("more than %d rows of %s cannot be indexed", MAX_ROWS_SET_ASIDE,
                       part_label(rows->source)),
                errdetail("The last error was: %s", error->message),
                errhint("Correct the source's definition, or leave those rows out with "
                        "where_clause."));
}

bool
set_aside_add(SetAside *rows, Key key, const ErrorData *error)
{
    foreach_ptr (Failure, failure, rows->added)
        if (key_order(&failure->key, &key) == 0)
            return false;
    set_aside_clear(rows, key);
    refuse_if_too_many(rows, error);

    MemoryContext caller = MemoryContextSwitchTo(rows->memory);
    Failure *failure = palloc0(sizeof(Failure));
    const char *text = key_to_cstring(key);

    failure->key = key_of_cstring(text);
    failure->row = catalog_new_row("row_error");
    row_set_text(failure->row, "key", text);
    row_set_text(failure->row, "sqlstate", unpack_sql_state(error->sqlerrcode));
    row_set_text(failure->row, "message", error->message);
    rows->added = lappend(rows->added, failure);
    MemoryContextSwitchTo(caller);
    return true;
}

void
set_aside_store(const SetAside *rows, int64 run)
{
    Bitmapset *numbers = nullptr;
    int number = 0;

    for (int i = 0; i < rows->earlier_count; i++)
        if (rows->earlier[i].is_cleared)
            catalog_delete(rows->earlier[i].row);
        else
            numbers =
                bms_add_member(numbers, DatumGetInt32(row_get(rows->earlier[i].row, "number")));
    foreach_ptr (Failure, failure, rows->added)
    {
        while (bms_is_member(++number, numbers))
            continue;
        row_set(failure->row, "domain_id", Int32GetDatum(rows->domain->id));
        row_set(failure->row, "source_id", Int32GetDatum(rows->source->id));
        row_set(failure->row, "number", Int32GetDatum(number));
        row_set(failure->row, "run", Int64GetDatum(run));
        row_set(failure->row, "failed_at", TimestampTzGetDatum(GetCurrentTimestamp()));
        catalog_store(failure->row);
    }
    if (rows->added)
        ereport(WARNING,
                errmsg_plural("%d row of %s could not be indexed",
                              "%d rows of %s could not be indexed", list_length(rows->added),
                              list_length(rows->added), part_label(rows->source)),
                errhint("The view sync_index.errors has the keys and the causes."));
}
