#include "postgres.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/jsonfuncs.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "index/attribute.h"
#include "run/builder.h"

/* How a value of one type is turned into text. */
typedef struct TextForm
{
    enum
    {
        AS_STORED,
        AS_ELEMENTS,
        AS_JSON_STRINGS,
        AS_JSONB_STRINGS,
        AS_OUTPUT
    } kind;
    const struct TextForm *element;
    FmgrInfo output;
} TextForm;

typedef struct FieldReader
{
    const Column *field;
    const TextForm *form;
} FieldReader;

struct RowReader
{
    int first_column;
    int field_count;
    FieldReader *fields;
    const List *attributes; /* their values follow the fields' */
    Oid *attribute_types;
};

struct Builder
{
    Document document;
    uint64 analysis;
    int span_capacity;
    int row_capacity;
    int value_capacity;

    /* What is being added. */
    const Column *field;
    int32 row;
};

Builder *
builder_create(int32 source, uint64 analysis)
{
    Builder *builder = palloc0(sizeof(Builder));

    builder->document.source = source;
    builder->analysis = analysis;
    builder->span_capacity = builder->row_capacity = builder->value_capacity = 16;
    builder->document.spans = palloc(builder->span_capacity * sizeof(Span));
    builder->document.joined_rows = palloc(builder->row_capacity * sizeof(JoinedRow));
    builder->document.values = palloc(builder->value_capacity * sizeof(AttributeValue));
    return builder;
}

static TextForm *
text_form(Oid type)
{
    TextForm *form = palloc0(sizeof(TextForm));
    Oid output;
    bool is_varlena;

    type = getBaseType(type);
    getTypeOutputInfo(type, &output, &is_varlena);
    fmgr_info(output, &form->output);
    if (type == TEXTOID || type == VARCHAROID || type == BPCHAROID)
        form->kind = AS_STORED;
    else if (type == JSONOID || type == JSONBOID)
        form->kind = type == JSONOID ? AS_JSON_STRINGS : AS_JSONB_STRINGS;
    else if (OidIsValid(get_element_type(type)))
    {
        form->kind = AS_ELEMENTS;
        form->element = text_form(get_element_type(type));
    }
    else
        form->kind = AS_OUTPUT;
    return form;
}

RowReader *
row_reader_create(const PartPlan *plan, int first_column)
{
    RowReader *reader = palloc(sizeof(RowReader));
    const List *fields = plan->part->columns[FIELD_COLUMNS];

    reader->first_column = first_column;
    reader->field_count = list_length(fields);
    reader->fields = palloc(reader->field_count * sizeof(FieldReader));
    for (int i = 0; i < reader->field_count; i++)
        reader->fields[i] = (FieldReader){
            list_nth(fields, i), text_form(exprType(plan_expression(plan, FIELD_COLUMNS, i)))};
    reader->attributes = plan->part->columns[ATTRIBUTE_COLUMNS];
    reader->attribute_types = palloc(list_length(reader->attributes) * sizeof(Oid));
    for (int i = 0; i < list_length(reader->attributes); i++)
        reader->attribute_types[i] = exprType(plan_expression(plan, ATTRIBUTE_COLUMNS, i));
    return reader;
}

/* Signs some bytes together with the numbers that say where in the document they are. */
static void
sign(Builder *builder, const char *bytes, size_t length, uint32 what, int32 row, uint32 detail)
{
    uint64 link[] = {builder->document.signature, XXH3_64bits(bytes, length),
                     (uint64) what << 32 | (uint32) row, detail};

    builder->document.signature = XXH3_64bits(link, sizeof(link));
}

void
builder_begin(Builder *builder, Key key)
{
    Document *document = &builder->document;

    document->key = key;
    document->signature = builder->analysis;
    document->span_count = document->joined_row_count = document->value_count = 0;
}

int32
builder_add_joined_row(Builder *builder, const Part *join, int32 parent, Key key)
{
    Document *document = &builder->document;

    if (document->joined_row_count == builder->row_capacity)
        document->joined_rows =
            repalloc(document->joined_rows, (builder->row_capacity *= 2) * sizeof(JoinedRow));
    document->joined_rows[document->joined_row_count] =
        (JoinedRow){.join = join->number, .parent = parent, .key = key};
    sign(builder, key.bytes, key.length, 'j' << 16 | join->number, parent, 0);
    return document->joined_row_count++;
}

static void
add_span(Builder *builder, const char *text, size_t length)
{
    Document *document = &builder->document;
    const Column *field = builder->field;

    if (length == 0)
        return;
    if (document->span_count == builder->span_capacity)
        document->spans = repalloc(document->spans, (builder->span_capacity *= 2) * sizeof(Span));
    document->spans[document->span_count++] = (Span){.text = text,
                                                     .length = (uint32) length,
                                                     .field = field->number,
                                                     .row = builder->row,
                                                     .weight = field->weight};
    sign(builder, text, length, 'f' << 16 | field->number, builder->row,
         (uint32) (field->weight * 1e6));
}

static void
add_json_string(void *builder, char *string, int length)
{
    add_span(builder, pnstrdup(string, length), length);
}

static void
add_value(Builder *builder, const TextForm *form, Datum value)
{
    if (form->kind == AS_STORED)
    {
        const text *string = DatumGetTextPP(value);

        add_span(builder, VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string));
    }
    else if (form->kind == AS_JSON_STRINGS)
        iterate_json_values(DatumGetTextPP(value), jtiString, builder, add_json_string);
    else if (form->kind == AS_JSONB_STRINGS)
        iterate_jsonb_values(DatumGetJsonbP(value), jtiString, builder, add_json_string);
    else if (form->kind == AS_ELEMENTS)
    {
        ArrayIterator elements = array_create_iterator(DatumGetArrayTypeP(value), 0, nullptr);
        bool is_null;

        while (array_iterate(elements, &value, &is_null))
            if (!is_null)
                add_value(builder, form->element, value);
    }
    else
    {
        const char *string = OutputFunctionCall((FmgrInfo *) &form->output, value);

        add_span(builder, string, strlen(string));
    }
}

static void
add_attribute_value(Key bytes, void *context)
{
    Builder *builder = context;
    Document *document = &builder->document;

    if (document->value_count == builder->value_capacity)
        document->values =
            repalloc(document->values, (builder->value_capacity *= 2) * sizeof(AttributeValue));
    document->values[document->value_count++] =
        (AttributeValue){builder->field->number, builder->row, bytes};
    sign(builder, bytes.bytes, bytes.length, 'a' << 16 | builder->field->number, builder->row, 0);
}

void
builder_add_values(Builder *builder, const RowReader *reader, const Datum *values,
                   const bool *nulls, int32 row)
{
    builder->row = row;
    for (int i = 0; i < reader->field_count; i++)
    {
        builder->field = reader->fields[i].field;
        if (!nulls[reader->first_column + i])
            add_value(builder, reader->fields[i].form, values[reader->first_column + i]);
    }
    for (int i = 0; i < list_length(reader->attributes); i++)
    {
        int column = reader->first_column + reader->field_count + i;

        builder->field = list_nth(reader->attributes, i);
        if (!nulls[column])
            attribute_encode(values[column], reader->attribute_types[i], add_attribute_value,
                             builder);
    }
}

const Document *
builder_document(const Builder *builder)
{
    return &builder->document;
}
