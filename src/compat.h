/* Every difference between PostgreSQL 15 and 18 that the extension meets. */
#ifndef SYNC_INDEX_COMPAT_H
#define SYNC_INDEX_COMPAT_H

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

/* Needs utils/regproc.h. */
#if PG_VERSION_NUM >= 160000
#define parse_qualified_name(string) stringToQualifiedNameList(string, NULL)
#else
#define parse_qualified_name(string) stringToQualifiedNameList(string)
#endif

/* What the buffer manager knows a relation by. */
#if PG_VERSION_NUM >= 160000
#define RelationFileOf(relation) ((relation)->rd_locator)
#else
#define RelationFileOf(relation) ((relation)->rd_node)
#endif

/* Goes before the declaration of a function that always raises an error. */
#if PG_VERSION_NUM >= 180000
#define NO_RETURN pg_noreturn
#else
#define NO_RETURN pg_attribute_noreturn()
#endif

#endif
