#include "postgres.h"

#include "access/htup_details.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "exchange/journal.h"
#include "exchange/write.h"

/* Changes that do the same to the same columns of a table. */
typedef struct WriteGroup
{
    const Change *model;
    List *changes;
    int written;
} WriteGroup;

struct Write
{
    Statement *statement;
    List *groups;
    MemoryContext memory;
};

typedef void (*RowFiller)(const Change *change, Datum *values, bool *nulls);

static WriteGroup *
group_for(Write *write, const Change *change)
{
    foreach_ptr (WriteGroup, group, write->groups)
        if (group->model->table == change->table && group->model->action == change->action &&
            memcmp(group->model->is_set, change->is_set, change->table->type->natts) == 0)
            return group;

    WriteGroup *group = palloc0(sizeof(WriteGroup));

    group->model = change;
    write->groups = lappend(write->groups, group);
    return group;
}

static void
fill_new_values(const Change *change, Datum *values, bool *nulls)
{
    const Table *table = change->table;

    /* A NULL is read too, since a domain may forbid it. */
    for (int i = 0; i < table->type->natts; i++)
        if (change->is_set[i])
        {
            values[i] = InputFunctionCall(&table->columns[i].input, (char *) change->texts[i],
                                          table->columns[i].input_parameter,
                                          TupleDescAttr(table->type, i)->atttypmod);
            nulls[i] = change->texts[i] == nullptr;
        }
}

static void
fill_old_key(const Change *change, Datum *values, bool *nulls)
{
    const Table *table = change->table;
    Datum key[MAX_KEY_COLUMNS];

    key_to_values(table->plan->key, journal_key(change->journal), key);
    for (int i = 0; i < table->key_count; i++)
    {
        values[table->key[i]] = key[i];
        nulls[table->key[i]] = false;
    }
}

/* Returns the $n of an array of the table's row type. */
static char *
rows_value(Statement *statement, const WriteGroup *group, RowFiller fill)
{
    TupleDesc type = group->model->table->type;
    Datum *rows = palloc(list_length(group->changes) * sizeof(Datum));
    Datum *values = palloc0(type->natts * sizeof(Datum));
    bool *nulls = palloc(type->natts * sizeof(bool));

    foreach_ptr (Change, change, group->changes)
    {
        memset(nulls, true, type->natts * sizeof(bool));
        fill(change, values, nulls);
        rows[foreach_current_index(change)] =
            HeapTupleGetDatum(heap_form_tuple(type, values, nulls));
    }
    return statement_value(
        statement, get_array_type(type->tdtypeid),
        PointerGetDatum(construct_array(rows, list_length(group->changes), type->tdtypeid, -1,
                                        false, TYPALIGN_DOUBLE)));
}

/* The columns that are set, each written as `before`, its name and, if `again`, that and its name.
 */
static char *
column_list(const Change *change, const char *before, const char *again)
{
    StringInfoData list;

    initStringInfo(&list);
    for (int i = 0; i < change->table->type->natts; i++)
    {
        if (!change->is_set[i])
            continue;

        const char *name = quote_identifier(change->table->columns[i].name);

        appendStringInfo(&list, "%s%s%s%s%s", list.len ? ", " : "", before, name,
                         again ? again : "", again ? name : "");
    }
    return list.data;
}

static void
add_insert(Statement *statement, const WriteGroup *group)
{
    const char *names = column_list(group->model, "", nullptr);
    const char *rows = rows_value(statement, group, fill_new_values);

    statement_add(statement,
                  "INSERT INTO %s %s OVERRIDING SYSTEM VALUE SELECT %s FROM unnest(%s) AS r "
                  "RETURNING -1",
                  table_sql(group->model->table, "t"), *names ? psprintf("(%s)", names) : "",
                  column_list(group->model, "r.", nullptr), rows);
}

static void
add_update_or_delete(Statement *statement, const WriteGroup *group)
{
    const Table *table = group->model->table;
    const char *keys = rows_value(statement, group, fill_old_key);

    if (group->model->action == ACTION_DELETE)
        statement_add(statement, "DELETE FROM %s USING (SELECT", table_sql(table, "t"));
    else
    {
        const char *rows = rows_value(statement, group, fill_new_values);

        statement_add(statement, "UPDATE %s SET %s FROM (SELECT unnest(%s) AS wanted,",
                      table_sql(table, "t"), column_list(group->model, "", " = (r.wanted)."), rows);
    }
    statement_add(statement, " unnest(%s) AS found, generate_series(0, %d) AS place) AS r WHERE ",
                  keys, list_length(group->changes) - 1);
    for (int i = 0; i < table->key_count; i++)
    {
        Oid type = TupleDescAttr(table->type, table->key[i])->atttypid;

        statement_add(statement, "%s", i ? " AND " : "");
        generate_operator_clause(
            &statement->text, table_column_sql(table, "t", table->key[i]), type,
            lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr,
            psprintf("(r.found).%s", quote_identifier(table->columns[table->key[i]].name)), type);
    }
    statement_add(statement, " RETURNING r.place");
}

Write *
write_prepare(const Bundle *bundle)
{
    Write *write = palloc(sizeof(Write));
    Statement *statement = statement_create("WITH ");

    *write = (Write){statement, NIL, CurrentMemoryContext};
    foreach_ptr (Change, change, bundle->changes)
        if (change->action >= ACTION_INSERT)
        {
            WriteGroup *group = group_for(write, change);

            group->changes = lappend(group->changes, change);
        }
    foreach_ptr (WriteGroup, group, write->groups)
    {
        int number = foreach_current_index(group);

        statement_add(statement, "%sw%d AS (", number ? ", " : "", number);
        if (group->model->action == ACTION_INSERT)
            add_insert(statement, group);
        else
            add_update_or_delete(statement, group);
        statement_add(statement, ", ROW(%s))", table_key_sql(group->model->table, "t"));
    }
    for (int i = 0; i < list_length(write->groups); i++)
        statement_add(statement, "%s SELECT %d, * FROM w%d", i ? " UNION ALL" : "", i, i);
    return write->groups ? write : nullptr;
}

/* Inserted rows come back in the order in which they were given. */
static void
take_key(TupleTableSlot *row, void *context)
{
    const Write *write = context;
    WriteGroup *group = list_nth(write->groups, DatumGetInt32(row->tts_values[0]));
    int place = DatumGetInt32(row->tts_values[1]);
    const Table *table = group->model->table;
    HeapTupleHeader record = DatumGetHeapTupleHeader(row->tts_values[2]);
    Datum values[MAX_KEY_COLUMNS];
    bool is_null;

    if (group->written == list_length(group->changes))
        ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
                errmsg("a rule made more than one row of it"));

    Change *change = list_nth(group->changes, place < 0 ? group->written : place);

    group->written++;
    for (int i = 0; i < table->key_count; i++)
    {
        values[i] = GetAttributeByNum(record, i + 1, &is_null);
        if (is_null)
            ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION), errmsg("its key would be null"));
    }

    Key key = key_of_values(table->plan->key, values);

    change->key = (Key){
        memcpy(MemoryContextAlloc(write->memory, key.length), key.bytes, key.length), key.length};
    change->was_written = true;
}

void
write_perform(Write *write)
{
    statement_perform(write->statement, take_key, write);
}
