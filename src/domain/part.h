/* The definition of a source or a join. A source and its joins are the parts of its documents. */
#ifndef SYNC_INDEX_DOMAIN_PART_H
#define SYNC_INDEX_DOMAIN_PART_H

#include "datatype/timestamp.h"

#include "domain/domain.h"

/* The options that list columns or expressions, in the order in which queries select them. */
typedef enum ColumnList
{
    KEY_COLUMNS,
    FIELD_COLUMNS,
    ATTRIBUTE_COLUMNS,
    TIMESTAMP_COLUMN,
    VALID_TIME,
    TRANSACTION_TIME,
    COLUMN_LIST_COUNT
} ColumnList;

/* The options that are SQL. */
typedef enum SqlOption
{
    SOURCE_QUERY,
    JOIN_ON,
    WHERE_CLAUSE,
    DELETED_QUERY,
    PRE_SQL,
    POST_SQL,
    VALID_AT,
    KNOWN_AT,
    SQL_OPTION_COUNT
} SqlOption;

/* Period p has the columns VALID_TIME + p, and is read at VALID_AT + p. */
constexpr int PERIOD_COUNT = 2;

typedef enum Tracking
{
    TRACK_AUTO,
    TRACK_LOGICAL,
    TRACK_TIMESTAMP,
    TRACK_CHECKSUM,
    TRACKING_COUNT
} Tracking;

typedef struct Column
{
    char *name;
    char *sql;
    int number; /* of a field or attribute, within the source */
    float weight;
} Column;

typedef struct Part
{
    Row *row;
    int32 id;
    int32 source;
    int32 parent; /* 0 for a source */
    int number;
    char *name;
    Oid relation; /* InvalidOid for a query */
    List *columns[COLUMN_LIST_COUNT];
    char *sql[SQL_OPTION_COUNT];
    Tracking track;
    Interval *overlap; /* NULL for the default */
    bool detect_deletes;
    List *readers;
} Part;

extern const char *const column_list_names[COLUMN_LIST_COUNT];
extern const char *const sql_option_names[SQL_OPTION_COUNT];
extern const char *const tracking_names[TRACKING_COUNT];

extern Part *part_of_row(Row *row);
extern void part_store(const Domain *domain, Part *part);
extern Tracking tracking_named(const char *name);

extern Part *part_with_id(const Domain *domain, int32 id);

/* A source if `source` is NULL, and otherwise one of its joins. Raises or returns NULL if none. */
extern Part *part_named(const Domain *domain, const Part *source, const char *name,
                        bool missing_ok);

/* The source that a function's argument `source` names. */
extern Part *part_source_argument(const Domain *domain, const Row *arguments);

/* The part and the joins below it, each before its own. */
extern List *part_and_descendants(const Domain *domain, Part *part);

/* For messages: source "tickets", or join "comments". */
extern char *part_label(const Part *part);

/* The SQL for one of the part's own columns. */
extern char *part_column_sql(const Part *part, const char *column);

static inline bool
part_is_change_table(const Part *part)
{
    return part->sql[POST_SQL] != nullptr;
}

#endif
