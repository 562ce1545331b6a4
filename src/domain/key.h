/* A row's key as the index stores it: its text form, the same under every setting. */
#ifndef SYNC_INDEX_DOMAIN_KEY_H
#define SYNC_INDEX_DOMAIN_KEY_H

#include "domain/statement.h"
#include "index/document.h"

constexpr int MAX_KEY_COLUMNS = INDEX_MAX_KEYS;

typedef struct KeyFormat KeyFormat;

extern KeyFormat *key_format_create(int count, const Oid *types, const int32 *typmods);
extern int key_column_count(const KeyFormat *format);

/* None of the values is NULL. The result may point into them. */
extern Key key_of_values(KeyFormat *format, const Datum *values);

/* Returns false if a value is NULL. */
extern bool key_of_row(KeyFormat *format, const TupleTableSlot *row, int first_column, Key *key);

/* The values have their columns' base types. */
extern void key_to_values(KeyFormat *format, Key key, Datum *values);

/* The strings are in the server's encoding. */
extern char *key_to_cstring(Key key);
extern Key key_of_cstring(const char *string);

/* key_compare, for qsort and bsearch. It is also the order of bytea. */
extern int key_order(const void *left, const void *right);

/* SQL that gives a value the type of one of the key's columns. */
extern char *key_cast_sql(const KeyFormat *format, int column, const char *sql);

/* Adds a condition that the columns, a list of SQL texts, are one of the keys. */
extern void key_add_condition(Statement *statement, KeyFormat *format, const List *columns,
                              const Key *keys, int key_count);

#endif
