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

#endif
