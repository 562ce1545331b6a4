#include "postgres.h"

#include <xxhash.h>

#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "exchange/origin.h"

#define ORIGINS "exchange_origin"

/* Small enough for any reader of JSON to keep exact. */
constexpr int64 TOKEN_MASK = (INT64CONST(1) << 48) - 1;

/* A restore makes the table anew, and a clone is another database. */
static int64
this_home(void)
{
    uint64 facts[] = {GetSystemIdentifier(), MyDatabaseId, catalog_table(ORIGINS)};

    return (int64) XXH3_64bits(facts, sizeof(facts));
}

static History
history_of(const Row *row)
{
    int count;
    const Datum *numbers = row_array(row, "marks", &count);
    History history = {*DatumGetUUIDP(row_get(row, "origin")),
                       DatumGetInt64(row_get(row, "position")), palloc(count / 2 * sizeof(Mark)),
                       count / 2};

    for (int i = 0; i < history.mark_count; i++)
        history.marks[i] = (Mark){DatumGetInt64(numbers[2 * i]), DatumGetInt64(numbers[2 * i + 1])};
    return history;
}

static void
store_history(const Domain *domain, Row *row, const History *history)
{
    Datum *numbers = palloc(2 * history->mark_count * sizeof(Datum));

    for (int i = 0; i < history->mark_count; i++)
    {
        numbers[2 * i] = Int64GetDatum(history->marks[i].position);
        numbers[2 * i + 1] = Int64GetDatum(history->marks[i].token);
    }
    row_set(row, "domain_id", Int32GetDatum(domain->id));
    row_set(row, "origin", PointerGetDatum(&history->origin));
    row_set(row, "position", Int64GetDatum(history->position));
    row_set_array(row, "marks", numbers, 2 * history->mark_count);
    catalog_store(row);
}

/* The added marks take the place of those from their first position on. */
static void
add_marks(History *history, const Mark *added, int count)
{
    int kept = history->mark_count;
    Mark *marks = palloc((kept + count) * sizeof(Mark));

    while (count > 0 && kept > 0 && history->marks[kept - 1].position >= added[0].position)
        kept--;
    for (int i = 0; i < kept + count; i++)
        marks[i] = i < kept ? history->marks[i] : added[i - kept];
    history->mark_count = Min(kept + count, MAX_MARKS);
    history->marks = marks + (kept + count - history->mark_count);
}

static Mark
last_mark(const History *history)
{
    return history->mark_count ? history->marks[history->mark_count - 1] : (Mark){};
}

void
origin_rename(Origin *origin)
{
    origin->history = (History){guid_create(), origin->history.position};
    add_marks(&origin->history, &(Mark){}, 1);
    origin->name = guid_text(&origin->history.origin);
}

static bool
has_moved(const Row *row)
{
    return row_has(row, "home") && DatumGetInt64(row_get(row, "home")) != this_home();
}

bool
origin_is_at_home(const Origin *origin)
{
    return row_has(origin->row, "home") && !has_moved(origin->row);
}

Origin *
origin_read(const Domain *domain)
{
    Origin *origin = palloc0(sizeof(Origin));

    origin->domain = domain;
    foreach_ptr (Row, row, catalog_read(ORIGINS, domain->id, LATEST))
        if (row_has(row, "home"))
            origin->row = row;
    if (origin->row)
        origin->history = history_of(origin->row);
    origin->name = guid_text(&origin->history.origin);
    if (origin->row == nullptr || has_moved(origin->row))
        origin_rename(origin);
    if (origin->row == nullptr)
        origin->row = catalog_new_row(ORIGINS);
    return origin;
}

void
origin_store(Origin *origin)
{
    History original = has_moved(origin->row) ? history_of(origin->row) : (History){};

    row_set(origin->row, "home", Int64GetDatum(this_home()));
    store_history(origin->domain, origin->row, &origin->history);

    /* A clone has all that the original had exported, and can go on from there with its sets. */
    original.position = last_mark(&original).position;
    if (original.position > 0)
        store_history(origin->domain, catalog_new_row(ORIGINS), &original);
}

Header
origin_export(Origin *origin, int64 since)
{
    History *own = &origin->history;

    if (since < 0 || since > own->position)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("since must be from 0 to %lld, which is the journal's position",
                       (long long) own->position),
                errhint("Pass the \"until\" of an earlier set from this database, or 0 for all. If "
                        "it was put back to an earlier state, call sync_index.new_origin first."));
    if (last_mark(own).position < own->position)
        add_marks(own, &(Mark){own->position, catalog_random_id() & TOKEN_MASK}, 1);

    Header header = {*own, since};

    while (header.history.mark_count > 1 && header.history.marks[1].position <= since)
    {
        header.history.marks++;
        header.history.mark_count--;
    }
    return header;
}

/* Whether the longer history is known not to pass through the end of the shorter. */
static bool
has_forked(const History *shorter, const History *longer)
{
    Mark end = last_mark(shorter);

    if (longer->mark_count == 0 || end.position == 0 || end.position < longer->marks[0].position ||
        end.position > last_mark(longer).position)
        return false;
    for (int i = 0; i < longer->mark_count; i++)
        if (longer->marks[i].position == end.position)
            return longer->marks[i].token != end.token;
    return true;
}

static void
refuse_fork(const Origin *origin, const History *set)
{
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("the history of origin %s has forked", guid_text(&set->origin)),
            errdetail("Two copies of a database have exported under this name, or one was put "
                      "back to an earlier state."),
            errhint("Where the set was exported, run SELECT sync_index.new_origin(%s), and export "
                    "again with since => 0.",
                    quote_literal_cstr(origin->domain->name)));
}

bool
origin_import(const Origin *origin, const Header *header)
{
    const History *set = &header->history;
    bool is_own = guid_equals(&set->origin, &origin->history.origin);
    History known = is_own ? origin->history : (History){set->origin};
    Row *stored = catalog_new_row(ORIGINS);

    foreach_ptr (Row, row, is_own ? NIL : catalog_read(ORIGINS, origin->domain->id, LATEST))
        if (guid_equals(DatumGetUUIDP(row_get(row, "origin")), &set->origin))
            known = history_of(stored = row);

    bool is_repeat = set->position <= known.position;

    if ((is_own && set->position > last_mark(&known).position) ||
        (is_repeat ? has_forked(set, &known) : has_forked(&known, set)))
        refuse_fork(origin, set);
    if (header->since > known.position)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the sync set leaves a gap: it begins after position %lld, and origin %s "
                       "is imported up to %lld",
                       (long long) header->since, guid_text(&set->origin),
                       (long long) known.position),
                errhint("Import the sets between first, or export again with since => %lld.",
                        (long long) known.position));
    if (is_repeat)
        return true;
    known.position = set->position;
    add_marks(&known, set->marks, set->mark_count);
    row_set(stored, "imported_at", TimestampTzGetDatum(GetCurrentTimestamp()));
    store_history(origin->domain, stored, &known);
    return false;
}
