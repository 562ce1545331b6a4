/* A definition as a user would give it; definition() is the SQL that creates a domain again. */
#ifndef SYNC_INDEX_DOMAIN_DEFINITION_H
#define SYNC_INDEX_DOMAIN_DEFINITION_H

#include "domain/part.h"

/* Each is a column's name, or an expression with AS. */
extern List *definition_entries(const Part *part, ColumnList list);

/* JSON, or NULL if every weight is 1. */
extern char *definition_weights(const Part *part);

#endif
