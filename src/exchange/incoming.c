#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "attempt.h"
#include "compat.h"
#include "domain/reference.h"
#include "exchange/change.h"
#include "exchange/incoming.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct Incoming
{
    const Exchange *exchange;
    MemoryContext memory;
    Oid line_type;
    FmgrInfo line_output;
    int64 lines;
    int64 count;
    Header *header;
    TupleDesc pile_type;
    int pile_count;
    Tuplestorestate **piles; /* in the order in which they are applied */
};

typedef struct Parse
{
    const char *line;
    Jsonb *json;
} Parse;

static void
parse_json(void *context)
{
    Parse *parse = context;

    parse->json = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(parse->line)));
}

/* Returns NULL for a blank line. */
static Jsonb *
line_as_json(Incoming *incoming, Datum line)
{
    static const Advice advice = {
        .hint = "Nothing was imported. The sync set may be cut short, or was not loaded with the "
                "manual's COPY options.",
        .replaces_hint = true};

    if (incoming->line_type == JSONBOID)
        return DatumGetJsonbP(line);

    Parse parse = {OutputFunctionCall(&incoming->line_output, line)};

    if (strncmp(parse.line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        parse.line += strlen(BYTE_ORDER_MARK);
    if (parse.line[strspn(parse.line, " \t\r\n")] != '\0')
        advise_on_error(parse_json, &parse, &advice);
    return parse.json;
}

static void
pile_up(Incoming *incoming, const Entry *entry)
{
    const Table *table = change_create(incoming->exchange, entry)->table;
    Datum json = JsonbPGetDatum(entry->json);
    int rank = 0;

    while (list_nth(incoming->exchange->tables, rank) != table)
        rank++;
    tuplestore_putvalues(
        incoming->piles[entry->is_deleted ? incoming->pile_count - 1 - rank : rank],
        incoming->pile_type, &json, &(bool){false});
    incoming->count++;
}

static void
take_line(Incoming *incoming, Datum line, bool is_null)
{
    incoming->lines++;

    Jsonb *json = is_null ? nullptr : line_as_json(incoming, line);

    if (json == nullptr)
        return;
    if (!header_is(json))
    {
        pile_up(incoming, entry_parse(json));
        return;
    }
    if (incoming->header)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the sync set has more than one header"),
                errhint("Import one set at a time, and empty the table in between."));

    MemoryContext caller = MemoryContextSwitchTo(incoming->memory);

    incoming->header = header_parse(json);
    MemoryContextSwitchTo(caller);
}

static void
set_line_type(Incoming *incoming, Oid type)
{
    Oid output;
    bool is_varlena;

    incoming->line_type = type;
    getTypeOutputInfo(type, &output, &is_varlena);
    fmgr_info(output, &incoming->line_output);
}

static void
read_array(Incoming *incoming, ArrayType *array)
{
    ArrayIterator lines = array_create_iterator(array, 0, nullptr);
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index line", ALLOCSET_DEFAULT_SIZES);
    Datum line;
    bool is_null;

    set_line_type(incoming, ARR_ELEMTYPE(array));
    MemoryContextSwitchTo(memory);
    for (; array_iterate(lines, &line, &is_null); MemoryContextReset(memory))
    {
        CHECK_FOR_INTERRUPTS();
        take_line(incoming, line, is_null);
    }
    MemoryContextSwitchTo(incoming->memory);
    MemoryContextDelete(memory);
}

static void
take_row(TupleTableSlot *row, void *incoming)
{
    take_line(incoming, row->tts_values[0], row->tts_isnull[0]);
}

static void
read_table(Incoming *incoming, Oid relation)
{
    const char *name = relation_name_of(relation);
    Statement *statement = statement_create(psprintf("SELECT * FROM %s", name));
    const List *columns = statement_parse(statement)->targetList;

    if (list_length(columns) != 1)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s has %d columns, and a sync set is read from one", name,
                       list_length(columns)),
                errhint("CREATE TEMP TABLE incoming (line text);"));
    set_line_type(incoming, exprType((Node *) linitial_node(TargetEntry, columns)->expr));
    statement_perform(statement, take_row, incoming);
}

static void
show_line(void *context)
{
    const Incoming *incoming = context;

    if (incoming->lines > 0)
        errcontext("line %lld of the sync set", (long long) incoming->lines);
}

Incoming *
incoming_read(const Exchange *exchange, Datum entries, Oid type)
{
    Incoming *incoming = palloc0(sizeof(Incoming));
    ErrorContextCallback context = {error_context_stack, show_line, incoming};

    incoming->exchange = exchange;
    incoming->memory = CurrentMemoryContext;
    incoming->pile_type = CreateTemplateTupleDesc(1);
    TupleDescInitEntry(incoming->pile_type, 1, "entry", JSONBOID, -1, 0);
    incoming->pile_count = 2 * list_length(exchange->tables);
    incoming->piles = palloc(incoming->pile_count * sizeof(Tuplestorestate *));
    for (int i = 0; i < incoming->pile_count; i++)
        incoming->piles[i] =
            tuplestore_begin_heap(false, false, Max(work_mem / incoming->pile_count, 64));

    error_context_stack = &context;
    if (type_is_array_domain(type))
        read_array(incoming, DatumGetArrayTypeP(entries));
    else
        read_table(incoming, relation_of_value(entries, type));
    error_context_stack = context.previous;

    if (incoming->header == nullptr)
        refuse_set("the sync set has no header");
    if (incoming->count != incoming->header->count)
        refuse_set("the sync set %s: its header has a count of %lld, and %lld entries follow",
                   incoming->count < incoming->header->count ? "is cut short" : "is too long",
                   (long long) incoming->header->count, (long long) incoming->count);
    return incoming;
}

const Header *
incoming_header(const Incoming *incoming)
{
    return incoming->header;
}

void
incoming_visit(Incoming *incoming, IncomingVisitor visit, void *context)
{
    TupleTableSlot *slot = MakeSingleTupleTableSlot(incoming->pile_type, &TTSOpsMinimalTuple);
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index line", ALLOCSET_DEFAULT_SIZES);
    bool is_null;

    for (int i = 0; i < incoming->pile_count; i++)
    {
        tuplestore_rescan(incoming->piles[i]);
        for (; tuplestore_gettupleslot(incoming->piles[i], true, false, slot);
             MemoryContextReset(memory))
        {
            MemoryContext caller = MemoryContextSwitchTo(memory);

            visit(DatumGetJsonbP(slot_getattr(slot, 1, &is_null)), context);
            MemoryContextSwitchTo(caller);
        }
    }
    ExecDropSingleTupleTableSlot(slot);
    MemoryContextDelete(memory);
}

void
incoming_end(Incoming *incoming)
{
    for (int i = 0; i < incoming->pile_count; i++)
        tuplestore_end(incoming->piles[i]);
}
