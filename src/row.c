#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "row.h"

Row *
row_like(const Row *model)
{
    Row *row = palloc(sizeof(Row));

    *row = (Row){.count = model->count, .names = model->names, .types = model->types};
    row->values = palloc0(row->count * sizeof(Datum));
    row->nulls = palloc(row->count * sizeof(bool));
    memset(row->nulls, true, row->count * sizeof(bool));
    return row;
}

Row *
row_of_type(TupleDesc type)
{
    NameData *names = palloc(type->natts * sizeof(NameData));
    Row model = {.count = type->natts,
                 .names = palloc(type->natts * sizeof(char *)),
                 .types = palloc(type->natts * sizeof(Oid))};

    for (int i = 0; i < type->natts; i++)
    {
        names[i] = TupleDescAttr(type, i)->attname;
        model.names[i] = NameStr(names[i]);
        model.types[i] = TupleDescAttr(type, i)->atttypid;
    }
    return row_like(&model);
}

Row *
row_of_arguments(FunctionCallInfo call)
{
    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->flinfo->fn_oid));
    Oid *types;
    char **names;
    char *modes;

    if (!HeapTupleIsValid(function))
        elog(ERROR, "cache lookup failed for function %u", call->flinfo->fn_oid);
    get_func_arg_info(function, &types, &names, &modes);
    ReleaseSysCache(function);

    Row *row = row_like(&(Row){.count = call->nargs, .names = names, .types = types});

    for (int i = 0; i < call->nargs; i++)
    {
        row->values[i] = call->args[i].value;
        row->nulls[i] = call->args[i].isnull;
    }
    return row;
}

static TupleDesc
result_type(FunctionCallInfo call)
{
    TupleDesc type;

    if (get_call_result_type(call, nullptr, &type) != TYPEFUNC_COMPOSITE)
        elog(ERROR, "the function does not return a row");
    return BlessTupleDesc(type);
}

Row *
row_of_result(FunctionCallInfo call)
{
    return row_of_type(result_type(call));
}

Datum
row_as_result(const Row *row, FunctionCallInfo call)
{
    return row_as_datum(row, result_type(call));
}

Row *
row_converted(const Row *row, TupleDesc type)
{
    Row *result = row_of_type(type);

    for (int i = 0; i < result->count; i++)
    {
        result->values[i] = row_get(row, result->names[i]);
        result->nulls[i] = !row_has(row, result->names[i]);
    }
    return result;
}

Datum
row_as_datum(const Row *row, TupleDesc type)
{
    const Row *result = row_converted(row, type);

    return HeapTupleGetDatum(heap_form_tuple(type, result->values, result->nulls));
}

static int
position_of(const Row *row, const char *name)
{
    for (int i = 0; i < row->count; i++)
        if (strcmp(row->names[i], name) == 0)
            return i;
    return -1;
}

void
row_require(const Row *row, const char *const *names)
{
    for (; *names; names++)
        if (!row_has(row, *names))
            ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                    errmsg("%s must not be null", *names),
                    errhint("Give the argument \"%s\" a value.", *names));
}

bool
row_has(const Row *row, const char *name)
{
    int position = position_of(row, name);

    return position >= 0 && !row->nulls[position];
}

Datum
row_get(const Row *row, const char *name)
{
    int position = position_of(row, name);

    return position >= 0 && !row->nulls[position] ? row->values[position] : (Datum) 0;
}

char *
row_text(const Row *row, const char *name)
{
    return row_has(row, name) ? TextDatumGetCString(row_get(row, name)) : nullptr;
}

Jsonb *
row_jsonb(const Row *row, const char *name)
{
    return row_has(row, name) ? DatumGetJsonbP(row_get(row, name)) : nullptr;
}

Datum *
row_array(const Row *row, const char *name, int *count)
{
    Datum *elements;
    int16 length;
    bool by_value;
    char alignment;

    *count = 0;
    if (!row_has(row, name))
        return nullptr;

    ArrayType *array = DatumGetArrayTypeP(row_get(row, name));

    if (array_contains_nulls(array))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("%s must not contain a null", name),
                errhint("In an array literal, put a name such as null in double quotes."));
    get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
    deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &elements, nullptr,
                      count);
    return elements;
}

List *
row_texts(const Row *row, const char *name)
{
    List *texts = NIL;
    int count;
    Datum *elements = row_array(row, name, &count);

    for (int i = 0; i < count; i++)
        texts = lappend(texts, TextDatumGetCString(elements[i]));
    return texts;
}

TimestampTz
row_time_ago(const Row *row, const char *name)
{
    return DatumGetTimestampTz(DirectFunctionCall2(
        timestamptz_mi_interval, TimestampTzGetDatum(GetCurrentTimestamp()), row_get(row, name)));
}

void
row_set_nullable(Row *row, const char *name, Datum value, bool is_null)
{
    int position = position_of(row, name);

    if (position < 0)
        elog(ERROR, "there is no column \"%s\"", name);
    row->values[position] = value;
    row->nulls[position] = is_null;
}

void
row_set(Row *row, const char *name, Datum value)
{
    row_set_nullable(row, name, value, false);
}

void
row_set_text(Row *row, const char *name, const char *value)
{
    row_set_nullable(row, name, value ? CStringGetTextDatum(value) : (Datum) 0, value == nullptr);
}

void
row_set_array(Row *row, const char *name, Datum *values, int count)
{
    Oid type = get_element_type(row->types[position_of(row, name)]);
    int16 length;
    bool by_value;
    char alignment;

    get_typlenbyvalalign(type, &length, &by_value, &alignment);
    row_set(row, name,
            PointerGetDatum(construct_array(values, count, type, length, by_value, alignment)));
}

void
row_set_texts(Row *row, const char *name, const List *values)
{
    Datum *elements = palloc(list_length(values) * sizeof(Datum));

    for (int i = 0; i < list_length(values); i++)
        elements[i] = CStringGetTextDatum(list_nth(values, i));
    row_set_array(row, name, elements, list_length(values));
}
