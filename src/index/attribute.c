#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/float.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"
#include "utils/uuid.h"

#include "compat.h"
#include "index/attribute.h"
#include "index/bytes.h"
#include "index/decimal.h"
#include "text/encoding.h"

/* These are stored. */
typedef enum ValueKind
{
    KIND_UNSUPPORTED = 0,
    KIND_BOOLEAN = 'b',
    KIND_DATE = 'd',
    KIND_ENUM = 'e',
    KIND_FLOAT = 'f',
    KIND_INTEGER = 'i',
    KIND_NUMERIC = 'n',
    KIND_INTERVAL = 'p',
    KIND_STRING = 's',
    KIND_TIME = 't',
    KIND_UUID = 'u',
    KIND_TIMETZ = 'y',
    KIND_TIMESTAMP = 'T',
    KIND_TIMESTAMPTZ = 'Z'
} ValueKind;

constexpr uint64 SIGN_BIT = UINT64CONST(1) << 63;

/* The kinds that are stored as a few 64-bit integers. */
constexpr int MAX_PARTS = 3;

static ValueKind
kind_of_builtin(Oid type)
{
    switch (type)
    {
        case BOOLOID:
            return KIND_BOOLEAN;
        case INT2OID:
        case INT4OID:
        case INT8OID:
        case OIDOID:
            return KIND_INTEGER;
        case FLOAT4OID:
        case FLOAT8OID:
            return KIND_FLOAT;
        case NUMERICOID:
            return KIND_NUMERIC;
        case DATEOID:
            return KIND_DATE;
        case TIMEOID:
            return KIND_TIME;
        case TIMETZOID:
            return KIND_TIMETZ;
        case TIMESTAMPOID:
            return KIND_TIMESTAMP;
        case TIMESTAMPTZOID:
            return KIND_TIMESTAMPTZ;
        case INTERVALOID:
            return KIND_INTERVAL;
        case UUIDOID:
            return KIND_UUID;
        case TEXTOID:
        case VARCHAROID:
        case BPCHAROID:
        case NAMEOID:
            return KIND_STRING;
        default:
            return KIND_UNSUPPORTED;
    }
}

/* The other string types are those of extensions, such as citext. */
static ValueKind
kind_of(Oid type)
{
    ValueKind kind = kind_of_builtin(type);
    char category;
    bool is_preferred;

    if (kind != KIND_UNSUPPORTED)
        return kind;
    if (type_is_enum(type))
        return KIND_ENUM;
    get_type_category_preferred(type, &category, &is_preferred);
    return category == TYPCATEGORY_STRING &&
                   OidIsValid(lookup_type_cache(type, TYPECACHE_CMP_PROC)->cmp_proc)
               ? KIND_STRING
               : KIND_UNSUPPORTED;
}

/* Sets `array_of` to the elements' declared type, or to InvalidOid if it is not an array. */
static Oid
single_value_type(Oid type, Oid *array_of)
{
    *array_of = InvalidOid;
    if (kind_of_builtin(type) != KIND_UNSUPPORTED)
        return type;
    *array_of = get_base_element_type(type);
    return getBaseType(OidIsValid(*array_of) ? *array_of : type);
}

bool
attribute_type_is_supported(Oid type)
{
    Oid array_of;

    return kind_of(single_value_type(type, &array_of)) != KIND_UNSUPPORTED;
}

ValueType
value_type_of(Oid attribute_type, Oid collation)
{
    Oid array_of;
    ValueType type = {single_value_type(attribute_type, &array_of),
                      OidIsValid(collation) ? collation : DEFAULT_COLLATION_OID};

    type.kind = kind_of(type.type);
    type.bytes_give_order =
        type.kind != KIND_STRING && type.kind != KIND_ENUM && type.kind != KIND_INTERVAL;
    type.bytes_give_equality = type.kind == KIND_STRING
                                   ? kind_of_builtin(type.type) == KIND_STRING &&
                                         get_collation_isdeterministic(type.collation)
                                   : type.kind != KIND_INTERVAL;
    return type;
}

/* An integer with the order that PostgreSQL gives floats. It is its own inverse on the bits. */
static int64
flip_negative(int64 bits)
{
    return bits < 0 ? bits ^ PG_INT64_MAX : bits;
}

static int64
float_as_integer(double value)
{
    int64 bits;

    if (isnan(value))
        return PG_INT64_MAX;
    if (value == 0)
        return 0;
    memcpy(&bits, &value, sizeof(bits));
    return flip_negative(bits);
}

static double
integer_as_float(int64 integer)
{
    int64 bits = flip_negative(integer);
    double value;

    memcpy(&value, &bits, sizeof(value));
    return isnan(value) ? get_float8_nan() : value;
}

static int
part_count(ValueKind kind)
{
    return kind == KIND_INTERVAL ? 3 : kind == KIND_TIMETZ ? 2 : 1;
}

static void
split_into_parts(Oid type, Datum value, int64 *parts)
{
    switch (type)
    {
        case BOOLOID:
            parts[0] = DatumGetBool(value);
            break;
        case INT2OID:
            parts[0] = DatumGetInt16(value);
            break;
        case INT4OID:
        case DATEOID:
            parts[0] = DatumGetInt32(value);
            break;
        case OIDOID:
            parts[0] = DatumGetObjectId(value);
            break;
        case FLOAT4OID:
            parts[0] = float_as_integer(DatumGetFloat4(value));
            break;
        case FLOAT8OID:
            parts[0] = float_as_integer(DatumGetFloat8(value));
            break;
        case TIMETZOID:
            parts[1] = DatumGetTimeTzADTP(value)->zone;
            parts[0] = DatumGetTimeTzADTP(value)->time + parts[1] * USECS_PER_SEC;
            break;
        case INTERVALOID:
            parts[0] = DatumGetIntervalP(value)->month;
            parts[1] = DatumGetIntervalP(value)->day;
            parts[2] = DatumGetIntervalP(value)->time;
            break;
        default:
            parts[0] = DatumGetInt64(value);
    }
}

static Datum
join_parts(Oid type, const int64 *parts)
{
    switch (type)
    {
        case BOOLOID:
            return BoolGetDatum(parts[0] != 0);
        case INT2OID:
            return Int16GetDatum((int16) parts[0]);
        case INT4OID:
        case DATEOID:
            return Int32GetDatum((int32) parts[0]);
        case OIDOID:
            return ObjectIdGetDatum((Oid) parts[0]);
        case FLOAT4OID:
            return Float4GetDatum((float) integer_as_float(parts[0]));
        case FLOAT8OID:
            return Float8GetDatum(integer_as_float(parts[0]));
        case TIMETZOID:
        {
            TimeTzADT *time = palloc(sizeof(TimeTzADT));

            *time = (TimeTzADT){parts[0] - parts[1] * USECS_PER_SEC, (int32) parts[1]};
            return PointerGetDatum(time);
        }
        case INTERVALOID:
        {
            Interval *interval = palloc(sizeof(Interval));

            *interval = (Interval){parts[2], (int32) parts[1], (int32) parts[0]};
            return PointerGetDatum(interval);
        }
        default:
            return Int64GetDatum(parts[0]);
    }
}

static char *
output_string(Oid type, Datum value)
{
    Oid function;
    bool is_varlena;

    getTypeOutputInfo(type, &function, &is_varlena);
    return OidOutputFunctionCall(function, value);
}

/* Trailing spaces mean nothing in a character(n). */
static Slice
string_of(Oid type, Datum value)
{
    if (type != TEXTOID && type != VARCHAROID && type != BPCHAROID)
        return server_to_utf8(slice_of_string(output_string(type, value)));

    text *string = DatumGetTextPP(value);
    int length = VARSIZE_ANY_EXHDR(string);

    if (type == BPCHAROID)
        length = bpchartruelen(VARDATA_ANY(string), length);
    return server_to_utf8((Slice){VARDATA_ANY(string), length});
}

static Key
with_kind(ValueKind kind, Slice bytes)
{
    char *stored = palloc(1 + bytes.length);

    stored[0] = kind;
    memcpy(stored + 1, bytes.bytes, bytes.length);
    return (Key){stored, 1 + bytes.length};
}

Key
value_encode(const ValueType *type, Datum value)
{
    int64 parts[MAX_PARTS] = {};

    if (type->kind == KIND_STRING || type->kind == KIND_ENUM)
        return with_kind(type->kind, string_of(type->type, value));
    if (type->kind == KIND_UUID)
        return with_kind(KIND_UUID, (Slice){DatumGetPointer(value), UUID_LEN});
    if (type->kind == KIND_NUMERIC)
        return with_kind(KIND_NUMERIC, decimal_encode(DatumGetNumeric(value)));
    split_into_parts(type->type, value, parts);
    for (int i = 0; i < MAX_PARTS; i++)
        parts[i] = pg_hton64(parts[i] ^ SIGN_BIT);
    return with_kind(type->kind, (Slice){(char *) parts, part_count(type->kind) * sizeof(int64)});
}

static void
visit_value(const ValueType *type, Datum value, KeyVisitor visit, void *context)
{
    Key bytes = value_encode(type, value);

    if (bytes.length - 1 > MAX_VALUE_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("an attribute's value is longer than %d bytes", MAX_VALUE_BYTES),
                errhint("Make long text a field, or cut it short with left()."));
    visit(bytes, context);
}

void
attribute_encode(Datum value, Oid attribute_type, KeyVisitor visit, void *context)
{
    Oid array_of;
    ValueType type = {.type = single_value_type(attribute_type, &array_of)};
    bool is_null;

    type.kind = kind_of(type.type);
    if (type.kind == KIND_UNSUPPORTED)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("an attribute cannot be of type %s", format_type_be(attribute_type)),
                errhint("Attributes can be " SUPPORTED_ATTRIBUTE_TYPES "."));
    if (!OidIsValid(array_of))
    {
        visit_value(&type, value, visit, context);
        return;
    }

    ArrayIterator elements = array_create_iterator(DatumGetArrayTypeP(value), 0, nullptr);

    while (array_iterate(elements, &value, &is_null))
        if (!is_null)
            visit_value(&type, value, visit, context);
    array_free_iterator(elements);
}

Datum
value_from_string(const ValueType *type, const char *string)
{
    Oid function;
    Oid parameter;

    getTypeInputInfo(type->type, &function, &parameter);
    return OidInputFunctionCall(function, unconstify(char *, string), parameter, -1);
}

static bool
decode_string(const ValueType *type, Slice bytes, Datum *value)
{
    text *string = utf8_to_text(bytes.bytes, bytes.length);

    if (type->type == TEXTOID || type->type == VARCHAROID || type->type == BPCHAROID)
        *value = PointerGetDatum(string);
    else if (type->kind == KIND_STRING)
        *value = value_from_string(type, text_to_cstring(string));
    else if (VARSIZE_ANY_EXHDR(string) >= NAMEDATALEN)
        return false;
    else
        *value = ObjectIdGetDatum(GetSysCacheOid2(ENUMTYPOIDNAME, Anum_pg_enum_oid,
                                                  ObjectIdGetDatum(type->type),
                                                  CStringGetDatum(text_to_cstring(string))));
    return type->kind == KIND_STRING || OidIsValid(DatumGetObjectId(*value));
}

bool
value_decode(const ValueType *type, Key stored, Datum *value)
{
    int64 parts[MAX_PARTS] = {};

    if (stored.length == 0 || stored.bytes[0] != type->kind)
        return false;

    Slice bytes = {stored.bytes + 1, stored.length - 1};

    if (type->kind == KIND_STRING || type->kind == KIND_ENUM)
        return decode_string(type, bytes, value);
    if (type->kind == KIND_NUMERIC)
        return decimal_decode(bytes, value);
    if (type->kind == KIND_UUID)
    {
        *value = PointerGetDatum(key_copy((Key){bytes.bytes, bytes.length}).bytes);
        return bytes.length == UUID_LEN;
    }
    if (bytes.length != part_count(type->kind) * sizeof(int64))
        return false;
    memcpy(parts, bytes.bytes, bytes.length);
    for (int i = 0; i < MAX_PARTS; i++)
        parts[i] = pg_ntoh64(parts[i]) ^ SIGN_BIT;
    *value = join_parts(type->type, parts);
    return true;
}

text *
value_as_text(const ValueType *type, Key bytes)
{
    Datum value;

    if (bytes.length > 0 && bytes.bytes[0] == type->kind &&
        (type->kind == KIND_STRING || type->kind == KIND_ENUM))
        return utf8_to_text(bytes.bytes + 1, bytes.length - 1);
    if (!value_decode(type, bytes, &value))
        return nullptr;

    /* As a cast to text and JSON spell it. */
    if (type->kind == KIND_BOOLEAN)
        return cstring_to_text(DatumGetBool(value) ? "true" : "false");
    return cstring_to_text(output_string(type->type, value));
}

bool
value_types_compare(const ValueType *a, const ValueType *b)
{
    return a->kind == b->kind && (a->kind != KIND_ENUM || a->type == b->type);
}

int
value_compare(const ValueType *type, Datum a, Datum b)
{
    TypeCacheEntry *entry = lookup_type_cache(type->type, TYPECACHE_CMP_PROC_FINFO);

    return DatumGetInt32(FunctionCall2Coll(&entry->cmp_proc_finfo, type->collation, a, b));
}
