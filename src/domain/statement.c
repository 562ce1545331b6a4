#include "postgres.h"

#include "access/xact.h"
#include "commands/async.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "attempt.h"
#include "compat.h"
#include "domain/owner.h"
#include "domain/statement.h"

/* Stands in for the text in pg_stat_activity's and the planner's reports. */
#define STATEMENT_LABEL "sync_index source SQL"

typedef struct Receiver
{
    DestReceiver callbacks;
    RowVisitor visit;
    void *context;
    MemoryContext row_memory;
} Receiver;

typedef struct Rewrite
{
    Query *query;
    List *queries;
} Rewrite;

Statement *
statement_create(const char *sql)
{
    Statement *statement = palloc0(sizeof(Statement));

    initStringInfo(&statement->text);
    appendStringInfoString(&statement->text, sql);
    return statement;
}

char *
statement_value(Statement *statement, Oid type, Datum value)
{
    int16 length;
    bool by_value;

    get_typlenbyval(type, &length, &by_value);
    statement->values = lappend(statement->values, makeConst(type, -1, get_typcollation(type),
                                                             length, value, false, by_value));
    return psprintf("$%d", list_length(statement->values));
}

static Node *
value_of_parameter(ParseState *parser, ParamRef *parameter)
{
    const List *values = parser->p_ref_hook_state;

    if (parameter->number < 1 || parameter->number > list_length(values))
        return nullptr;
    return (Node *) copyObject(list_nth_node(Const, values, parameter->number - 1));
}

static void
set_up_parser(ParseState *parser, void *values)
{
    parser->p_paramref_hook = value_of_parameter;
    parser->p_ref_hook_state = values;
}

Query *
statement_parse(const Statement *statement)
{
    int level = require_qualified_names();
    const char *sql = statement->text.data;
    RawStmt *raw = linitial(raw_parser(sql, RAW_PARSE_DEFAULT));
    Query *query = parse_analyze_withcb(raw, sql, set_up_parser, statement->values, nullptr);

    /* Without an identifier, pg_stat_statements does not look for the text. */
    query->queryId = 0;
    AtEOXact_GUC(false, level);
    return query;
}

static void
rewrite(void *context)
{
    Rewrite *work = context;

    work->queries = QueryRewrite(work->query);
}

List *
statement_rewrite(Query *query)
{
    Rewrite work = {copyObject(query), NIL};
    Advice advice = {.hint = "An index must hold every row. Give the domain an owner that has "
                             "BYPASSRLS, or to which the table's policies do not apply.",
                     .replaces_hint = true};

    /* With row_security off, a policy that applies is an error at this step. */
    if (row_security)
        rewrite(&work);
    else
        advise_on_error(rewrite, &work, &advice);
    return work.queries;
}

static bool
receive_row(TupleTableSlot *row, DestReceiver *self)
{
    Receiver *receiver = (Receiver *) self;

    slot_getallattrs(row);

    MemoryContext executor = MemoryContextSwitchTo(receiver->row_memory);

    receiver->visit(row, receiver->context);
    MemoryContextSwitchTo(executor);
    MemoryContextReset(receiver->row_memory);
    return true;
}

static void
execute(List *queries, Snapshot snapshot, DestReceiver *destination, int flags)
{
    PushActiveSnapshot(snapshot);
    foreach_ptr (Query, query, queries)
    {
        /* A rule can add a NOTIFY, which has no plan. */
        if (query->commandType == CMD_UTILITY)
        {
            const NotifyStmt *notify = castNode(NotifyStmt, query->utilityStmt);

            if (!(flags & EXEC_FLAG_EXPLAIN_ONLY))
                Async_Notify(notify->conditionname, notify->payload);
            continue;
        }

        PlannedStmt *plan = pg_plan_query(query, STATEMENT_LABEL, 0, nullptr);
        QueryDesc *execution = CreateQueryDesc(plan, STATEMENT_LABEL, GetActiveSnapshot(),
                                               InvalidSnapshot, destination, nullptr, nullptr, 0);

        ExecutorStart(execution, flags);
        if (!(flags & EXEC_FLAG_EXPLAIN_ONLY))
        {
            RUN_EXECUTOR(execution);
            ExecutorFinish(execution);
        }
        ExecutorEnd(execution);
        FreeQueryDesc(execution);
    }
    PopActiveSnapshot();
}

void
statement_run(List *queries, Snapshot snapshot, RowVisitor visit, void *context)
{
    Receiver receiver = {
        *None_Receiver, visit, context,
        AllocSetContextCreate(CurrentMemoryContext, "sync_index row", ALLOCSET_DEFAULT_SIZES)};

    if (visit)
        receiver.callbacks.receiveSlot = receive_row;
    execute(queries, snapshot, &receiver.callbacks, 0);
    MemoryContextDelete(receiver.row_memory);
}

Snapshot
statement_snapshot(void)
{
    CommandCounterIncrement();
    return RegisterSnapshot(GetTransactionSnapshot());
}

void
statement_perform(const Statement *statement, RowVisitor visit, void *context)
{
    List *queries = statement_rewrite(statement_parse(statement));
    Snapshot snapshot = statement_snapshot();

    statement_run(queries, snapshot, visit, context);
    UnregisterSnapshot(snapshot);
}

void
statement_check(List *queries)
{
    execute(queries, GetActiveSnapshot(), None_Receiver, EXEC_FLAG_EXPLAIN_ONLY);
}
