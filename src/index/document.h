/* What the index is given to store. */
#ifndef SYNC_INDEX_INDEX_DOCUMENT_H
#define SYNC_INDEX_INDEX_DOCUMENT_H

#define MAX_KEY_BYTES 8192
constexpr int MAX_FIELDS_PER_SOURCE = 1024;
constexpr int MAX_ATTRIBUTES_PER_SOURCE = 1024;
constexpr int MAX_VALUE_BYTES = 32768;
constexpr double MIN_FIELD_WEIGHT = 0.01;
constexpr double MAX_FIELD_WEIGHT = 1000.0;

/* In place of a joined row's number: the value is from the document's own row. */
constexpr int OWN_ROW = -1;

/* A key's text form, in UTF-8. It may be empty, and need not end with a NUL. */
typedef struct Key
{
    const char *bytes;
    uint32 length;
} Key;

typedef void (*KeyVisitor)(Key key, void *context);

/* One value of a field, such as a column or an array's element. No phrase leaves its span. */
typedef struct Span
{
    const char *text; /* in the server's encoding */
    uint32 length;
    uint16 field; /* numbered within the source */
    int32 row;    /* in Document.joined_rows, or OWN_ROW */
    float weight;
} Span;

typedef struct JoinedRow
{
    uint16 join;  /* numbered within the source */
    int32 parent; /* an earlier joined row, or OWN_ROW */
    Key key;
} JoinedRow;

/* One value of an attribute, such as a column or an array's element. NULL is no value. */
typedef struct AttributeValue
{
    uint16 attribute; /* numbered within the source */
    int32 row;        /* in Document.joined_rows, or OWN_ROW */
    Key bytes;        /* from attribute_encode */
} AttributeValue;

typedef struct Document
{
    int32 source;
    Key key;
    uint64 signature; /* of everything that is indexed, and of how it is indexed */
    Span *spans;
    int span_count;
    JoinedRow *joined_rows;
    int joined_row_count;
    AttributeValue *values;
    int value_count;
} Document;

#endif
