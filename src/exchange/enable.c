#include "postgres.h"

#include "utils/lsyscache.h"

#include "capture/capture.h"
#include "compat.h"
#include "domain/reference.h"
#include "exchange/catch_up.h"
#include "exchange/enable.h"
#include "exchange/settings.h"

typedef struct Enabling
{
    Domain *domain;
    List *settings; /* of every enabled source */
} Enabling;

typedef struct Sweep
{
    Ledger *ledger;
    const Part *source;
} Sweep;

PG_FUNCTION_INFO_V1(sync_index_enable_sync_sets);
PG_FUNCTION_INFO_V1(sync_index_disable_sync_sets);

static void
set_ignored(Row *settings, const Part *source, const List *names)
{
    Datum *columns = palloc(list_length(names) * sizeof(Datum));

    foreach_ptr (char, name, names)
    {
        AttrNumber column = get_attnum(source->relation, name);

        if (column <= 0)
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                    errmsg("\"%s\" in ignore is not a column of %s", name, part_label(source)),
                    errhint("Give each column's exact name, without SQL's quotes."));
        columns[foreach_current_index(name)] = column_ref(source->relation, column);
    }
    row_set_array(settings, "ignored", columns, list_length(names));
    row_set_texts(settings, "ignored_names", names);
}

static void
set_shared(Row *settings, const List *names)
{
    Datum *tables = palloc(list_length(names) * sizeof(Datum));

    foreach_ptr (char, name, names)
        tables[foreach_current_index(name)] = column_ref(relation_named(name), 0);
    row_set_array(settings, "shared", tables, list_length(names));
}

/* An option that is not given stays as it was, so that a second call lets no ignored column out. */
static Row *
settings_of_arguments(const Domain *domain, const Part *source, const Row *arguments)
{
    Row *earlier = settings_find(domain, source);
    Row *settings = earlier ? earlier : catalog_new_row("exchange_source");

    row_set(settings, "domain_id", Int32GetDatum(domain->id));
    row_set(settings, "source_id", Int32GetDatum(source->id));
    row_set(settings, "fingerprint", Int64GetDatum(0));
    if (earlier == nullptr || row_has(arguments, "ignore"))
        set_ignored(settings, source, row_texts(arguments, "ignore"));
    if (earlier == nullptr || row_has(arguments, "shared"))
        set_shared(settings, row_texts(arguments, "shared"));
    if (earlier == nullptr || row_has(arguments, "include_bytea"))
        row_set(settings, "include_bytea",
                row_has(arguments, "include_bytea") ? row_get(arguments, "include_bytea")
                                                    : BoolGetDatum(true));
    return settings;
}

static void
enable(void *context)
{
    const Enabling *work = context;
    Exchange *exchange = exchange_open(work->domain, work->settings);
    Caller caller = exchange_enter(work->domain);

    /* Nothing is written before the catch-up, which may have to make the slot. */
    exchange_plan(exchange, work->settings, true);
    if (exchange->tables)
        catch_up(exchange);
    else
        catalog_store(llast(work->settings));
    owner_leave(caller);
    exchange_close(exchange);
}

Datum
sync_index_enable_sync_sets(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);
    Enabling work = {domain_lock(row_text(arguments, "domain"), false)};
    const Part *source = part_source_argument(work.domain, arguments);

    foreach_ptr (Row, settings, settings_read(work.domain))
    {
        const Part *other = settings_source(work.domain, settings);

        if (other == source)
            continue;
        if (other->relation == source->relation)
            ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
                    errmsg("sync sets already carry the table of %s, as %s", part_label(source),
                           part_label(other)),
                    errhint("A row can have only one GUID in a domain."));
        work.settings = lappend(work.settings, settings);
    }
    work.settings = lappend(work.settings, settings_of_arguments(work.domain, source, arguments));
    domain_run(work.domain, enable, &work);
    PG_RETURN_VOID();
}

static void
sweep_row(Row *row, void *context)
{
    const Sweep *sweep = context;

    if (sweep->source == nullptr || sweep->source->id == DatumGetInt32(row_get(row, "source_id")))
        ledger_delete(sweep->ledger, row);
}

void
disable_sync_sets(const Domain *domain, const Part *source)
{
    static const char *const tables[] = {"journal", "waiting_entry", "lost_entry",
                                         "exchange_source"};

    if (source ? settings_find(domain, source) == nullptr : settings_read(domain) == NIL)
        return;
    for (size_t i = 0; i < lengthof(tables); i++)
    {
        Sweep sweep = {ledger_open(tables[i], domain->id), source};

        ledger_visit(sweep.ledger, WHOLE_LEDGER, sweep_row, &sweep);
        ledger_close(sweep.ledger);
    }

    /* Should the source be enabled again, the references to it have other GUIDs. */
    foreach_ptr (Row, settings, settings_read(domain))
    {
        row_set(settings, "fingerprint", Int64GetDatum(0));
        catalog_store(settings);
    }
    if (source && settings_read(domain))
        capture_forget_part(exchange_queue(domain), source->id);
    else
    {
        capture_forget_domain(exchange_queue(domain));
        catalog_delete_all("exchange_origin", domain->id);
    }
}

Datum
sync_index_disable_sync_sets(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);
    Domain *domain = domain_lock(row_text(arguments, "domain"), false);

    disable_sync_sets(domain, row_has(arguments, "source") ? part_source_argument(domain, arguments)
                                                           : nullptr);
    domain_store_state(domain, false);
    PG_RETURN_VOID();
}
