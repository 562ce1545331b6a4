/* Every difference between PostgreSQL 15 and 18 that the extension meets. */
#ifndef SYNC_INDEX_COMPAT_H
#define SYNC_INDEX_COMPAT_H

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

/* Needs utils/regproc.h. */
#if PG_VERSION_NUM >= 160000
#define parse_qualified_name(string) stringToQualifiedNameList(string, nullptr)
#else
#define parse_qualified_name(string) stringToQualifiedNameList(string)
#endif

/* What the buffer manager knows a relation by. */
#if PG_VERSION_NUM >= 160000
#define RelationFileOf(relation) ((relation)->rd_locator)
#else
#define RelationFileOf(relation) ((relation)->rd_node)
#endif

/* 15 declares a walker's parameters as (), which in C23 means that it has none. */
#if PG_VERSION_NUM < 160000
#include "nodes/nodeFuncs.h"

#define AS_CALLBACK(result, function) ((result (*)())(pg_funcptr_t) (function))
#define expression_tree_walker(node, walker, context)                                              \
    expression_tree_walker(node, AS_CALLBACK(bool, walker), context)
#define expression_tree_mutator(node, mutator, context)                                            \
    expression_tree_mutator(node, AS_CALLBACK(Node *, mutator), context)
#define query_tree_walker(query, walker, context, flags)                                           \
    query_tree_walker(query, AS_CALLBACK(bool, walker), context, flags)
#define query_tree_mutator(query, mutator, context, flags)                                         \
    query_tree_mutator(query, AS_CALLBACK(Node *, mutator), context, flags)
#endif

#if PG_VERSION_NUM < 170000
/* Declares `item` as each pointer of the list in turn. The outer loop only gives it a scope. */
#define foreach_ptr(type, item, list)                                                              \
    for (type *item = nullptr, **item##__once = &item; item##__once; item##__once = nullptr)       \
        for (ForEachState item##__state = {(list), 0};                                             \
             item##__state.i < list_length(item##__state.l) &&                                     \
             (item = list_nth(item##__state.l, item##__state.i), true);                            \
             item##__state.i++)
#endif

#if PG_VERSION_NUM >= 160000
#define ALL_SETTINGS(count) get_guc_variables(count)
#define BACKEND_STATUS_AT(position) pgstat_get_local_beentry_by_index(position)
#define MAY_BECOME(role) member_can_set_role(GetUserId(), role)
#define MAY_EXECUTE(function)                                                                      \
    (object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK)
#define MAY_USE_SCHEMA(schema)                                                                     \
    (object_aclcheck(NamespaceRelationId, schema, GetUserId(), ACL_USAGE) == ACLCHECK_OK)
#define NEXT_SORTED_DATUM(sort, value, is_null)                                                    \
    tuplesort_getdatum(sort, true, true, value, is_null, nullptr)
#define SLOT_IS_INVALIDATED(slot) ((slot).invalidated != RS_INVAL_NONE)
#else
#define ALL_SETTINGS(count) (*(count) = GetNumConfigOptions(), get_guc_variables())
#define BACKEND_STATUS_AT(position) pgstat_fetch_stat_local_beentry(position)
#define MAY_BECOME(role) is_member_of_role(GetUserId(), role)
#define MAY_EXECUTE(function) (pg_proc_aclcheck(function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK)
#define MAY_USE_SCHEMA(schema)                                                                     \
    (pg_namespace_aclcheck(schema, GetUserId(), ACL_USAGE) == ACLCHECK_OK)
#define NEXT_SORTED_DATUM(sort, value, is_null)                                                    \
    tuplesort_getdatum(sort, true, value, is_null, nullptr)
#define SLOT_IS_INVALIDATED(slot) XLogRecPtrIsInvalid((slot).restart_lsn)
#endif

#if PG_VERSION_NUM >= 170000
#define CREATE_LOGICAL_SLOT(name, persistence)                                                     \
    ReplicationSlotCreate(name, true, persistence, false, false, false)
#define DECODED_TUPLE(tuple) (tuple)
#define HOLDS_LOCK(tag, mode) LockHeldByMe(tag, mode, false)
#else
#define CREATE_LOGICAL_SLOT(name, persistence) ReplicationSlotCreate(name, true, persistence, false)
#define DECODED_TUPLE(buffer) ((buffer) ? &(buffer)->tuple : nullptr)
#define HOLDS_LOCK(tag, mode) LockHeldByMe(tag, mode)
#endif

#if PG_VERSION_NUM >= 180000
#define ACQUIRE_SLOT(name) ReplicationSlotAcquire(name, true, true)
#define RUN_EXECUTOR(query) ExecutorRun(query, ForwardScanDirection, 0)
#else
#define ACQUIRE_SLOT(name) ReplicationSlotAcquire(name, true)
#define RUN_EXECUTOR(query) ExecutorRun(query, ForwardScanDirection, 0, true)
#endif

#endif
