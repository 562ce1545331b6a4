#include "postgres.h"

#include "parser/scansup.h"
#include "utils/builtins.h"

#include "search/order.h"

constexpr int MAX_ORDER_KEYS = 32;

typedef struct OrderReader
{
    const char *text;
    const char *at;
} OrderReader;

static void
refuse_order(const OrderReader *reader)
{
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid order_by: \"%s\"", reader->text),
            errhint("Give attributes as in an ORDER BY clause, such as 'priority, created_at DESC "
                    "NULLS LAST'."));
}

static void
skip_spaces(OrderReader *reader)
{
    while (scanner_isspace(*reader->at))
        reader->at++;
}

static bool
ends_word(char character)
{
    return character == '\0' || character == ',' || scanner_isspace(character);
}

static bool
accept_word(OrderReader *reader, const char *word)
{
    skip_spaces(reader);
    if (pg_strncasecmp(reader->at, word, strlen(word)) != 0 || !ends_word(reader->at[strlen(word)]))
        return false;
    reader->at += strlen(word);
    return true;
}

/* A name stands as it is written or, failing that, as SQL folds it. */
static char *
read_name(OrderReader *reader, const Searcher *searcher)
{
    StringInfoData name;
    bool is_quoted = false;
    bool had_quotes = false;

    initStringInfo(&name);
    for (skip_spaces(reader); is_quoted ? *reader->at : !ends_word(*reader->at); reader->at++)
    {
        had_quotes |= *reader->at == '"';
        if (*reader->at != '"')
            appendStringInfoChar(&name, *reader->at);
        else if (is_quoted && reader->at[1] == '"')
            appendStringInfoChar(&name, *reader->at++);
        else
            is_quoted = !is_quoted;
    }
    if (is_quoted || name.len == 0)
        refuse_order(reader);
    if (had_quotes || attribute_exists(searcher, name.data))
        return name.data;
    return downcase_identifier(name.data, name.len, false, false);
}

static const ValueType *
shared_type(const Searcher *searcher, const Attribute *attributes, const bool *is_chosen)
{
    const ValueType *type = nullptr;

    for (int i = 0; i < searcher->scope->source_count; i++)
    {
        const ValueType *other = &attributes[i].type;

        if (!attributes[i].exists || !is_chosen[i])
            continue;
        if (type && !value_types_compare(type, other))
            ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("cannot order by attribute \"%s\"", attributes[i].name),
                    errdetail("It is of type %s in one source and %s in another.",
                              format_type_be(type->type), format_type_be(other->type)),
                    errhint("Give it one type, or search one of the sources."));
        type = type ? type : other;
    }
    return type;
}

static OrderKey
read_key(OrderReader *reader, const Searcher *searcher, const bool *is_chosen)
{
    const char *name = read_name(reader, searcher);
    OrderKey key = {};

    if (strcmp(name, "score") != 0 || attribute_exists(searcher, name))
    {
        key.attributes = attributes_named(searcher, name);
        key.type = shared_type(searcher, key.attributes, is_chosen);
    }
    key.is_descending = !accept_word(reader, "asc") && accept_word(reader, "desc");
    key.nulls_first = key.is_descending;
    if (accept_word(reader, "nulls"))
    {
        key.nulls_first = accept_word(reader, "first");
        if (!key.nulls_first && !accept_word(reader, "last"))
            refuse_order(reader);
    }
    skip_spaces(reader);
    return key;
}

Order
order_parse(const Searcher *searcher, const char *text, const bool *is_chosen)
{
    OrderReader reader = {text, text};
    Order order = {};

    for (;; reader.at++)
    {
        OrderKey key = read_key(&reader, searcher, is_chosen);

        *ARRAY_PUSH(order) = key;
        if (*reader.at == '\0')
            return order;
        if (*reader.at != ',')
            refuse_order(&reader);
        if (order.count == MAX_ORDER_KEYS)
            ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                    errmsg("order_by can have at most %d keys", MAX_ORDER_KEYS));
    }
}

int
order_compare(const OrderKey *key, const SortValue *a, const SortValue *b)
{
    if (a->is_null || b->is_null)
        return key->nulls_first ? b->is_null - a->is_null : a->is_null - b->is_null;

    int order = key->type->bytes_give_order ? key_compare(a->bytes, b->bytes)
                                            : value_compare(key->type, a->datum, b->datum);

    return key->is_descending ? COMPARE_NUMBERS(0, order) : order;
}

SortValue
order_value(const OrderKey *key, View *view, int source, uint32 document)
{
    Attribute *attribute = &key->attributes[source];
    ColumnEntry entry = attribute_entries(attribute, view, document);
    SortValue first = {.is_null = true};

    while (attribute_next_entry(attribute, document, &entry))
    {
        SortValue value = {false, key_copy(column_value(&attribute->column, entry.ordinal))};

        if ((key->type->bytes_give_order || value_decode(key->type, value.bytes, &value.datum)) &&
            (first.is_null || order_compare(key, &value, &first) < 0))
            first = value;
    }
    return first;
}

uint32
order_priority(const OrderKey *key, View *view, int source, uint32 document)
{
    if (!key->type || !key->type->bytes_give_order)
        return 0;

    Attribute *attribute = &key->attributes[source];
    ColumnEntry entry = attribute_entries(attribute, view, document);
    uint32 priority = 0;

    while (attribute_next_entry(attribute, document, &entry))
        priority = Max(priority,
                       key->is_descending ? entry.ordinal + 1 : PG_UINT32_MAX - 1 - entry.ordinal);
    return priority == 0 && key->nulls_first ? PG_UINT32_MAX : priority;
}
