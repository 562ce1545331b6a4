/* A source as sync sets see it: which of its table's columns travel, and how. */
#ifndef SYNC_INDEX_EXCHANGE_TABLE_H
#define SYNC_INDEX_EXCHANGE_TABLE_H

#include "domain/plan.h"
#include "run/key_set.h"

typedef enum Carriage
{
    STAYS,     /* dropped, ignored, or computed from the others */
    LOCAL_KEY, /* each database generates its own */
    AS_VALUE,
    BY_REFERENCE
} Carriage;

typedef struct TableColumn
{
    const char *name; /* NULL if it is dropped */
    Carriage carriage;
    bool is_required;
    KeyFormat *format; /* gives its text form */
    FmgrInfo input;
    Oid input_parameter;
} TableColumn;

typedef struct Table
{
    const Part *source;
    Row *settings; /* in exchange_source */
    TupleDesc type;
    TableColumn *columns; /* here and below, columns are numbered from 0 */
    int key_count;
    int key[MAX_KEY_COLUMNS];

    /* Reads the key and the columns that travel, with the source's where_clause. */
    PartPlan *plan;

    List *references;
    List *referrers;          /* the references to it */
    List *ignored_references; /* names */

    /* Rows that got a GUID because another refers to them, and are yet to be read. */
    KeySet *wanted;
} Table;

/* A foreign key between two enabled tables. */
typedef struct Reference
{
    const char *name;
    Table *table;
    Table *target;
    int count;
    int columns[INDEX_MAX_KEYS];
    int target_columns[INDEX_MAX_KEYS];
    Oid operators[INDEX_MAX_KEYS];
    bool supplies[INDEX_MAX_KEYS]; /* the column's value comes from the target */
    bool cascades_deletes;
    bool cascades_updates;
} Reference;

/* Within owner_enter. Raises if sync sets cannot carry the source. It has no references yet. */
extern Table *table_plan(const Domain *domain, Row *settings, const Parameters *parameters);

/* Returns -1 if there is none. */
extern int table_column_named(const Table *table, const char *name);

/* The value's text form, the same under every setting. */
extern char *table_text(const Table *table, int column, Datum value);

/* SQL: "table AS alias", "alias.column", and the list of the key's columns. */
extern char *table_sql(const Table *table, const char *alias);
extern char *table_column_sql(const Table *table, const char *alias, int column);
extern char *table_key_sql(const Table *table, const char *alias);

/* Adds " WHERE" and that the row has one of the keys. */
extern void table_add_keys(Statement *statement, const Table *table, const char *alias,
                           const Key *keys, int count);

#endif
