#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "domain/key.h"
#include "domain/reference.h"
#include "index/bytes.h"

struct KeyFormat
{
    int count;
    TupleDesc columns; /* with domains' base types */
    bool is_domain[MAX_KEY_COLUMNS];
    Oid type; /* of the whole key: its column's, or a record */
    int32 typmod;
    Oid input_parameter;
    FmgrInfo input;
    FmgrInfo output;
};

/* The settings that change a value's text form. */
typedef struct Styles
{
    int date_style;
    int date_order;
    int interval_style;
    int float_digits;
    int bytea_output;
    pg_tz *time_zone;
} Styles;

KeyFormat *
key_format_create(int count, const Oid *types, const int32 *typmods)
{
    KeyFormat *format = palloc0(sizeof(KeyFormat));
    Oid function;
    bool is_varlena;

    format->count = count;
    format->columns = CreateTemplateTupleDesc(count);
    for (int i = 0; i < count; i++)
    {
        int32 typmod = typmods[i];

        format->type = getBaseTypeAndTypmod(types[i], &typmod);
        format->is_domain[i] = format->type != types[i];
        TupleDescInitEntry(format->columns, i + 1, "key", format->type, typmod, 0);
    }
    format->typmod = -1;
    if (count > 1)
    {
        /* A stored key may be from before a column was narrowed, so it is read without limits. */
        TupleDesc record = CreateTupleDescCopy(format->columns);

        for (int i = 0; i < count; i++)
            TupleDescAttr(record, i)->atttypmod = -1;
        format->type = RECORDOID;
        format->typmod = format->columns->tdtypmod = BlessTupleDesc(record)->tdtypmod;
    }
    getTypeInputInfo(format->type, &function, &format->input_parameter);
    fmgr_info(function, &format->input);
    getTypeOutputInfo(format->type, &function, &is_varlena);
    fmgr_info(function, &format->output);
    return format;
}

int
key_column_count(const KeyFormat *format)
{
    return format->count;
}

static Styles
swap_styles(Styles styles)
{
    Styles before = {DateStyle,          DateOrder,    IntervalStyle,
                     extra_float_digits, bytea_output, session_timezone};

    DateStyle = styles.date_style;
    DateOrder = styles.date_order;
    IntervalStyle = styles.interval_style;
    extra_float_digits = styles.float_digits;
    bytea_output = styles.bytea_output;
    session_timezone = styles.time_zone;
    return before;
}

/* Writes a value as text, or reads it, in the standard styles. */
static Datum
convert(KeyFormat *format, FmgrInfo *function, Datum argument)
{
    static pg_tz *utc;
    volatile Datum result = 0;

    if (utc == nullptr)
        utc = pg_tzset("GMT");

    Styles before = swap_styles(
        (Styles){USE_ISO_DATES, DATEORDER_MDY, INTSTYLE_POSTGRES, 1, BYTEA_OUTPUT_HEX, utc});

    PG_TRY();
    {
        result = function == &format->output
                     ? FunctionCall1(function, argument)
                     : InputFunctionCall(function, DatumGetCString(argument),
                                         format->input_parameter, format->typmod);
    }
    PG_FINALLY();
    {
        swap_styles(before);
    }
    PG_END_TRY();
    return result;
}

/* SQL_ASCII has no characters, only bytes, which are kept as they are. */
static bool
needs_conversion(void)
{
    return GetDatabaseEncoding() != PG_UTF8 && GetDatabaseEncoding() != PG_SQL_ASCII;
}

static Key
key_of_text(const char *text, size_t length)
{
    const char *utf8 = needs_conversion() ? pg_server_to_any(text, (int) length, PG_UTF8) : text;

    if (utf8 != text)
        length = strlen(utf8);
    return (Key){utf8, (uint32) length};
}

Key
key_of_cstring(const char *string)
{
    return key_of_text(string, strlen(string));
}

Key
key_of_values(KeyFormat *format, const Datum *values)
{
    Datum value = values[0];

    if (format->type == INT4OID || format->type == INT8OID)
    {
        char *digits = palloc(MAXINT8LEN + 1);

        return (Key){digits,
                     pg_lltoa(format->type == INT4OID ? DatumGetInt32(value) : DatumGetInt64(value),
                              digits)};
    }
    if (format->type == TEXTOID || format->type == VARCHAROID)
    {
        const text *string = DatumGetTextPP(value);

        return key_of_text(VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string));
    }
    if (format->count > 1)
        value = HeapTupleGetDatum(
            heap_form_tuple(format->columns, (Datum *) values, (bool[MAX_KEY_COLUMNS]){}));

    return key_of_cstring(DatumGetCString(convert(format, &format->output, value)));
}

bool
key_of_row(KeyFormat *format, const TupleTableSlot *row, int first_column, Key *key)
{
    for (int i = 0; i < format->count; i++)
        if (row->tts_isnull[first_column + i])
            return false;
    *key = key_of_values(format, row->tts_values + first_column);
    return true;
}

char *
key_to_cstring(Key key)
{
    char *string = pnstrdup(key.bytes, key.length);

    return needs_conversion() ? pg_any_to_server(string, (int) key.length, PG_UTF8) : string;
}

int
key_order(const void *left, const void *right)
{
    return key_compare(*(const Key *) left, *(const Key *) right);
}

void
key_to_values(KeyFormat *format, Key key, Datum *values)
{
    values[0] = convert(format, &format->input, CStringGetDatum(key_to_cstring(key)));
    if (format->count == 1)
        return;

    HeapTupleHeader record = DatumGetHeapTupleHeader(values[0]);
    HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(record), .t_data = record};
    bool nulls[MAX_KEY_COLUMNS];

    heap_deform_tuple(&tuple, format->columns, values, nulls);
    if (memchr(nulls, 1, format->count))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("key %s has a null", key_to_cstring(key)),
                errhint("Write a composite key as search returns it."));
}

static char *
cast_sql(const char *sql, Oid type, int32 typmod)
{
    return psprintf(
        "CAST(%s AS %s)", sql,
        format_type_extended(type, typmod, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
}

char *
key_cast_sql(const KeyFormat *format, int column, const char *sql)
{
    Form_pg_attribute attribute = TupleDescAttr(format->columns, column);

    return cast_sql(sql, attribute->atttypid, attribute->atttypmod);
}

/* How one column is compared with the wanted values. */
typedef struct Match
{
    const char *column;
    const char *equals;
    const char *array;
    bool needs_cast; /* the array is of text, since the type has no array type */
} Match;

static Match
match_column(Statement *statement, const KeyFormat *format, int column, const char *sql,
             Datum *values, int count)
{
    Oid type = TupleDescAttr(format->columns, column)->atttypid;
    Oid equality = lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr;
    Match match = {format->is_domain[column] ? cast_sql(sql, type, -1) : psprintf("(%s)", sql)};

    if (!OidIsValid(equality) || !OidIsValid(get_array_type(type)))
    {
        Oid output;
        bool is_varlena;

        getTypeOutputInfo(type, &output, &is_varlena);
        for (int i = 0; i < count; i++)
            values[i] = CStringGetTextDatum(OidOutputFunctionCall(output, values[i]));
        type = TEXTOID;
        match.needs_cast = OidIsValid(equality);
        if (!match.needs_cast)
            match.column = cast_sql(sql, TEXTOID, -1);
    }
    match.equals = operator_name_of(OidIsValid(equality) ? equality : TextEqualOperator);

    const TypeCacheEntry *element = lookup_type_cache(type, 0);
    ArrayType *array =
        construct_array(values, count, type, element->typlen, element->typbyval, element->typalign);

    match.array = statement_value(statement, get_array_type(type), PointerGetDatum(array));
    return match;
}

void
key_add_condition(Statement *statement, KeyFormat *format, const List *columns, const Key *keys,
                  int key_count)
{
    Datum *values = palloc((Size) key_count * format->count * sizeof(Datum));
    Match matches[MAX_KEY_COLUMNS] = {};

    for (int i = 0; i < key_count; i++)
    {
        Datum key[MAX_KEY_COLUMNS];

        key_to_values(format, keys[i], key);
        for (int column = 0; column < format->count; column++)
            values[column * key_count + i] = key[column];
    }
    for (int i = 0; i < format->count; i++)
        matches[i] = match_column(statement, format, i, list_nth(columns, i),
                                  values + (Size) i * key_count, key_count);

    if (format->count == 1 && !matches[0].needs_cast)
    {
        statement_add(statement, "%s %s ANY (%s)", matches[0].column, matches[0].equals,
                      matches[0].array);
        return;
    }
    statement_add(statement, "EXISTS (SELECT FROM (SELECT ");
    for (int i = 0; i < format->count; i++)
        statement_add(statement, "%sunnest(%s) AS key%d", i ? ", " : "", matches[i].array, i);
    statement_add(statement, ") AS \"sync_index keys\" WHERE ");
    for (int i = 0; i < format->count; i++)
    {
        const char *wanted = psprintf("\"sync_index keys\".key%d", i);

        statement_add(statement, "%s%s %s %s", i ? " AND " : "", matches[i].column,
                      matches[i].equals,
                      matches[i].needs_cast ? key_cast_sql(format, i, wanted) : wanted);
    }
    statement_add(statement, ")");
}
