#include "postgres.h"

#include "utils/builtins.h"
#include "utils/guc.h"

#include "compat.h"
#include "exchange/exchange.h"
#include "exchange/foreign_keys.h"

Caller
exchange_enter(const Domain *domain)
{
    Caller caller = owner_enter(domain);

    set_config_option("lc_monetary", "C", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                      false);
    return caller;
}

Exchange *
exchange_open(Domain *domain, const List *settings)
{
    Exchange *exchange = palloc0(sizeof(Exchange));

    if (settings == NIL)
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("sync sets are not enabled in domain \"%s\"", domain->name),
            errhint("Call sync_index.enable_sync_sets for each source that they should carry."));
    exchange->domain = domain;
    exchange->parameters = (Parameters){GetCurrentTimestamp(), row_jsonb(domain->state, "params")};
    exchange->origin = origin_read(domain);
    exchange->journal = ledger_open("journal", domain->id);
    exchange->waiting = ledger_open("waiting_entry", domain->id);
    exchange->conflicts = ledger_open("lost_entry", domain->id);
    exchange->may_have_waiting = ledger_first(exchange->waiting, WHOLE_LEDGER) != nullptr;
    return exchange;
}

void
exchange_plan(Exchange *exchange, const List *settings, bool is_enabling)
{
    List *tables = NIL;

    plan_lock_relations(exchange->domain);
    foreach_ptr (Row, row, settings)
        tables = lappend(tables, table_plan(exchange->domain, row, &exchange->parameters));
    exchange->tables = foreign_keys_link(exchange->domain, tables, is_enabling);
}

void
exchange_close(Exchange *exchange)
{
    ledger_close(exchange->conflicts);
    ledger_close(exchange->waiting);
    ledger_close(exchange->journal);
    origin_store(exchange->origin);
    domain_store_state(exchange->domain, false);
}

Table *
exchange_table(const Exchange *exchange, const char *source)
{
    foreach_ptr (Table, table, exchange->tables)
        if (strcmp(table->source->name, source) == 0)
            return table;
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
            errmsg("the sync set has rows of source \"%s\", which domain \"%s\" does not carry",
                   source, exchange->domain->name),
            errhint("Sources pair by name. Add it, and call sync_index.enable_sync_sets for it."));
}
