/* Tells the query parser which fields a domain has. */
#ifndef SYNC_INDEX_SEARCH_QUERY_FIELDS_H
#define SYNC_INDEX_SEARCH_QUERY_FIELDS_H

#include "domain/scope.h"
#include "search/query.h"

/* Sets field_names to those of each source in turn. Several sources may give the same name. */
extern void query_name_fields(QueryOptions *options, const Scope *scope);

#endif
