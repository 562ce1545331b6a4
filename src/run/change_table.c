#include "postgres.h"

#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_func.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "run/change_table.h"

PG_FUNCTION_INFO_V1(sync_index_was_read);

static List *
prepare(const SourceRun *source, SqlOption option)
{
    const Part *part = source_definition(source);

    return plan_prepare(part, statement_create(part->sql[option]), &source->run->parameters,
                        source->starts_empty
                            ? OPEN_WINDOW
                            : progress_last_build_time(source_root(source)->progress, part));
}

/* Each statement sees what this transaction has done before it. */
static void
run_statements(const List *queries, Snapshot snapshot)
{
    foreach_ptr (Query, query, queries)
    {
        CommandCounterIncrement();
        PushCopiedSnapshot(snapshot);
        UpdateActiveSnapshotCommandId();
        statement_run(list_make1(query), GetActiveSnapshot(), nullptr, nullptr);
        PopActiveSnapshot();
    }
    CommandCounterIncrement();
}

void
change_table_prepare(const Run *run, const List *sources)
{
    foreach_ptr (SourceRun, source, sources)
        if (source_definition(source)->sql[PRE_SQL])
        {
            const List *queries = prepare(source, PRE_SQL);
            Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());

            run_statements(queries, snapshot);
            UnregisterSnapshot(snapshot);
        }
}

void
change_table_hold_snapshot(const List *sources)
{
    foreach_ptr (SourceRun, source, sources)
        if (part_is_change_table(source_definition(source)) && !IsolationUsesXactSnapshot())
            XactIsoLevel = XACT_REPEATABLE_READ;
}

Datum
sync_index_was_read(PG_FUNCTION_ARGS)
{
    TransactionId version = DatumGetTransactionId(PG_GETARG_DATUM(0));

    /* A version from the future is one so old that its number has wrapped around. */
    PG_RETURN_BOOL(TransactionIdIsCurrentTransactionId(version) ||
                   TransactionIdFollowsOrEquals(version, ReadNextTransactionId()) ||
                   !XidInMVCCSnapshot(version, GetActiveSnapshot()));
}

/*
 * Under READ COMMITTED an UPDATE or DELETE follows a row to a version that has committed since its
 * snapshot, and tests its conditions again. This condition makes it leave that version alone.
 * Returns false if the statement is not of a form that it can protect.
 */
static bool
spare_unread_versions(Query *query)
{
    bool is_protected = query->commandType == CMD_SELECT || query->commandType == CMD_INSERT ||
                        query->commandType == CMD_UTILITY;

    if (query->commandType == CMD_DELETE || query->commandType == CMD_UPDATE)
    {
        char kind = rt_fetch(query->resultRelation, query->rtable)->relkind;
        List *name = list_make2(makeString(EXTENSION_NAME), makeString("was_read"));
        Var *version = makeVar(query->resultRelation, MinTransactionIdAttributeNumber, XIDOID, -1,
                               InvalidOid, 0);

        is_protected = kind == RELKIND_RELATION;
        if (is_protected)
            AddQual(query, (Node *) makeFuncExpr(LookupFuncName(name, 1, (Oid[]){XIDOID}, false),
                                                 BOOLOID, list_make1(version), InvalidOid,
                                                 InvalidOid, COERCE_EXPLICIT_CALL));
    }
    foreach_ptr (CommonTableExpr, with, query->cteList)
        is_protected &= spare_unread_versions((Query *) with->ctequery);
    return is_protected && !query->onConflict && !contain_volatile_functions((Node *) query);
}

void
change_table_clean_up(const Run *run, const List *sources, int isolation)
{
    List *queries = NIL;
    bool all_are_protected = true;

    foreach_ptr (SourceRun, source, sources)
        if (part_is_change_table(source_definition(source)))
            queries = list_concat(queries, prepare(source, POST_SQL));
    foreach_ptr (Query, query, queries)
        all_are_protected &= spare_unread_versions(query);

    /* Where a row cannot be spared, a conflict with its writer fails the run instead. */
    if (all_are_protected)
        XactIsoLevel = isolation;
    run_statements(queries, run->snapshot);
}
