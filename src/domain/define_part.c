/* add_source, add_query_source, add_join, drop_source and drop_join. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/snapmgr.h"

#include "capture/capture.h"
#include "compat.h"
#include "domain/check.h"
#include "domain/constraints.h"
#include "domain/layout.h"
#include "domain/owner.h"
#include "domain/progress.h"
#include "domain/reference.h"
#include "domain/resolve.h"
#include "domain/tracking.h"
#include "exchange/enable.h"
#include "exchange/settings.h"
#include "index/writer.h"

PG_FUNCTION_INFO_V1(sync_index_add_source);
PG_FUNCTION_INFO_V1(sync_index_add_query_source);
PG_FUNCTION_INFO_V1(sync_index_add_join);
PG_FUNCTION_INFO_V1(sync_index_drop_source);
PG_FUNCTION_INFO_V1(sync_index_drop_join);

static List *
unnamed_columns(const List *entries)
{
    List *columns = NIL;

    foreach_ptr (char, entry, entries)
    {
        Column *column = palloc(sizeof(Column));

        *column = (Column){.sql = entry, .weight = 1};
        columns = lappend(columns, column);
    }
    return columns;
}

static List *
entries_of(const Row *arguments, ColumnList list)
{
    const char *option = column_list_names[list];

    if (list == TIMESTAMP_COLUMN)
        return row_has(arguments, option) ? list_make1(row_text(arguments, option)) : NIL;
    return row_texts(arguments, option);
}

static Oid
relation_argument(FunctionCallInfo call, const Row *arguments, int position)
{
    row_require(arguments, (const char *[]){"relation", nullptr});

    Oid relation = relation_of_value(row_get(arguments, "relation"),
                                     get_fn_expr_argtype(call->flinfo, position));

    check_relation(relation);
    return relation;
}

static Part *
part_of_arguments(const Row *arguments, Oid relation)
{
    Part *part = palloc0(sizeof(Part));

    row_require(arguments, (const char *[]){"fields", nullptr});
    part->relation = relation;
    part->name = row_has(arguments, "name") ? row_text(arguments, "name") : get_rel_name(relation);
    for (ColumnList list = 0; list < COLUMN_LIST_COUNT; list++)
        part->columns[list] = unnamed_columns(entries_of(arguments, list));
    for (SqlOption option = 0; option < SQL_OPTION_COUNT; option++)
        part->sql[option] = row_text(arguments, sql_option_names[option]);
    part->track =
        row_has(arguments, "track") ? tracking_named(row_text(arguments, "track")) : TRACK_AUTO;
    part->overlap = DatumGetIntervalP(row_get(arguments, "overlap"));
    part->detect_deletes =
        !row_has(arguments, "detect_deletes") || DatumGetBool(row_get(arguments, "detect_deletes"));
    foreach_ptr (char, reader, row_texts(arguments, "readers"))
        part->readers = list_append_unique_oid(part->readers, role_named(reader));
    return part;
}

static void
set_weight(const Part *part, const char *name, const JsonbValue *value)
{
    double weight = value->type == jbvNumeric
                        ? DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow,
                                                             NumericGetDatum(value->val.numeric)))
                        : 0;

    if (weight < MIN_FIELD_WEIGHT || weight > MAX_FIELD_WEIGHT)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the weight of \"%s\" must be a number from %g to %g", name,
                       MIN_FIELD_WEIGHT, MAX_FIELD_WEIGHT),
                errhint("A field with no weight has 1."));
    foreach_ptr (Column, field, part->columns[FIELD_COLUMNS])
        if (strcmp(name, field->name) == 0 ||
            (part->parent && strcmp(name, psprintf("%s.%s", part->name, field->name)) == 0))
        {
            field->weight = (float) weight;
            return;
        }
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
            errmsg("\"%s\" in weights is not a field of %s", name, part_label(part)),
            errhint("A field is named by its column, or by what follows AS."));
}

static void
set_weights(const Part *part, Jsonb *weights)
{
    JsonbIterator *members = JsonbIteratorInit(&weights->root);
    JsonbValue name;
    JsonbValue value;

    if (JsonbIteratorNext(&members, &name, false) != WJB_BEGIN_OBJECT)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("weights must be a JSON object"), errhint("Write it as '{\"title\": 2}'."));
    while (JsonbIteratorNext(&members, &name, true) == WJB_KEY)
    {
        JsonbIteratorNext(&members, &value, true);
        set_weight(part, pnstrdup(name.val.string.val, name.val.string.len), &value);
    }
}

static int
take_free_number(Bitmapset **taken)
{
    int number = 0;

    while (bms_is_member(number, *taken))
        number++;
    if (number >= MAX_FIELDS_PER_SOURCE)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a source can have at most %d fields and as many attributes",
                       MAX_FIELDS_PER_SOURCE),
                errhint("Those that are still in the index count. A build frees their numbers."));
    *taken = bms_add_member(*taken, number);
    return number;
}

static bool
may_keep_old_documents(const Domain *domain, const Part *source)
{
    return part_is_change_table(source) || !source->detect_deletes ||
           !DatumGetBool(row_get(domain->definition, "drop_before_build"));
}

/* A number stays with one expression for as long as the index may hold its values. */
static void
number_columns(const Domain *domain, const Part *part, const Part *old, ColumnList list)
{
    Bitmapset *taken =
        layout_numbers(domain, part->source, list == FIELD_COLUMNS ? ITEM_FIELD : ITEM_ATTRIBUTE);
    List *new_columns = list_copy(part->columns[list]);

    /* An old expression stays in the layout, and a search takes a name for its highest number. */
    if (may_keep_old_documents(domain, part_with_id(domain, part->source)))
        taken = bms_add_range(taken, 0, bms_prev_member(taken, -1));
    foreach_ptr (Part, other, domain->parts)
        foreach_ptr (Column, column,
                     other != part && other->source == part->source ? other->columns[list] : NIL)
            taken = bms_add_member(taken, column->number);
    foreach_ptr (Column, column, part->columns[list])
        foreach_ptr (Column, before,
                     old && old->relation == part->relation ? old->columns[list] : NIL)
            if (strcmp(column->name, before->name) == 0 && strcmp(column->sql, before->sql) == 0)
            {
                column->number = before->number;
                taken = bms_add_member(taken, column->number);
                new_columns = list_delete_ptr(new_columns, column);
            }
    foreach_ptr (Column, column, new_columns)
        column->number = take_free_number(&taken);
}

static int
number_join(const Domain *domain, const Part *join)
{
    Bitmapset *taken = bms_add_member(layout_numbers(domain, join->source, ITEM_PART), 0);

    foreach_ptr (Part, other, domain->parts)
        if (other->source == join->source)
            taken = bms_add_member(taken, other->number);
    return take_free_number(&taken);
}

/* Whether the two have their rows from different relations, or know them by different keys. */
static bool
rows_differ(const Part *part, const Part *old)
{
    bool differ = part->relation != old->relation ||
                  list_length(part->columns[KEY_COLUMNS]) != list_length(old->columns[KEY_COLUMNS]);

    foreach_ptr (Column, column, differ ? NIL : part->columns[KEY_COLUMNS])
        differ |= 0 != strcmp(column->sql, ((Column *) list_nth(old->columns[KEY_COLUMNS],
                                                                foreach_current_index(column)))
                                               ->sql);
    return differ;
}

static int32
unused_id(const Domain *domain)
{
    return domain->parts ? ((Part *) llast(domain->parts))->id + 1 : 1;
}

/* Puts the part among the domain's, and returns the one that it replaces. */
static Part *
take_place(Domain *domain, Part *part, const Part *source, bool may_replace)
{
    Part *old = part_named(domain, source, part->name, true);

    if ((old && !may_replace) || (source && strcmp(source->name, part->name) == 0))
        ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
                errmsg("%s already exists", part_label(old ? old : source)),
                old ? errhint("Pass replace => true to define it again, or another name.")
                    : errhint("Pass another name for the join."));
    part->id = old ? old->id : unused_id(domain);
    part->row = old ? old->row : nullptr;
    part->source = source ? source->id : part->id;
    if (source)
        part->number =
            old && old->relation == part->relation ? old->number : number_join(domain, part);
    domain->parts = lappend(list_delete_ptr(domain->parts, old), part);
    return old;
}

static void
resolve_and_check(const Domain *domain, Part *part)
{
    Parameters parameters = {.build_time = GetCurrentTimestamp(), .is_dry_run = true};
    Caller caller = owner_enter_to_define(domain);
    Resolution *resolution = resolve_part(part, part_with_id(domain, part->parent));

    owner_leave(caller);
    caller = owner_enter(domain);
    resolve_render(resolution);

    PartPlan *plan = plan_with_ancestors(domain, part, &parameters);

    check_plan(plan, &parameters);
    tracking_advise(plan);
    if (part->parent)
        constraints_advise_indexes(plan);
    owner_leave(caller);
}

static void
define_part(Domain *domain, Part *part, const Part *source, const Row *arguments)
{
    const Part *old = take_place(domain, part, source, DatumGetBool(row_get(arguments, "replace")));

    if (!row_has(arguments, "key"))
        part->columns[KEY_COLUMNS] = unnamed_columns(constraints_default_key(part));
    check_options(domain, part);
    if (part->parent && part->sql[JOIN_ON] == nullptr)
        part->sql[JOIN_ON] = constraints_join_condition(part, part_with_id(domain, part->parent));
    resolve_and_check(domain, part);
    if (old && settings_find(domain, old) && rows_differ(part, old))
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_IN_USE),
            errmsg("%s cannot get another relation or key while sync sets carry it",
                   part_label(part)),
            errhint(
                "Its rows would lose their GUIDs. To accept that, call sync_index.disable_sync_sets first."));
    if (row_has(arguments, "weights"))
        set_weights(part, row_jsonb(arguments, "weights"));
    number_columns(domain, part, old, FIELD_COLUMNS);
    number_columns(domain, part, old, ATTRIBUTE_COLUMNS);

    Progress *progress = progress_read(domain, part);

    /* A change table's documents exist nowhere else, so only its owner's word removes them. */
    if (progress->row && source == nullptr && rows_differ(part, old) && !part_is_change_table(part))
    {
        progress->must_empty = true;
        progress_store(domain, part, progress);
    }
    part_store(domain, part);
    domain_store_state(domain, true);
}

Datum
sync_index_add_source(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);
    Domain *domain = domain_lock(row_text(arguments, "domain"), false);

    define_part(domain, part_of_arguments(arguments, relation_argument(fcinfo, arguments, 1)),
                nullptr, arguments);
    PG_RETURN_VOID();
}

Datum
sync_index_add_query_source(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);
    Domain *domain = domain_lock(row_text(arguments, "domain"), false);

    row_require(arguments, (const char *[]){"name", "query", "key", nullptr});
    define_part(domain, part_of_arguments(arguments, InvalidOid), nullptr, arguments);
    PG_RETURN_VOID();
}

Datum
sync_index_add_join(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);
    Domain *domain = domain_lock(row_text(arguments, "domain"), false);
    const Part *source = part_source_argument(domain, arguments);
    const char *parent = row_text(arguments, "parent");
    Part *join = part_of_arguments(arguments, relation_argument(fcinfo, arguments, 2));

    join->parent = parent && strcmp(parent, source->name) != 0
                       ? part_named(domain, source, parent, false)->id
                       : source->id;
    define_part(domain, join, source, arguments);
    PG_RETURN_VOID();
}

static void
drop_parts(Domain *domain, Part *top)
{
    foreach_ptr (Part, part, part_and_descendants(domain, top))
    {
        const Row *state = progress_read(domain, part)->row;

        if (state)
            catalog_delete(state);
        catalog_delete(part->row);
        capture_forget_part(domain->id, part->id);
        domain->parts = list_delete_ptr(domain->parts, part);
    }
    domain_store_state(domain, true);
}

Datum
sync_index_drop_source(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);
    Domain *domain = domain_lock(row_text(arguments, "domain"), false);
    Part *source = part_source_argument(domain, arguments);

    disable_sync_sets(domain, source);
    drop_parts(domain, source);
    layout_forget_source(domain, source->id);
    foreach_ptr (Row, error, catalog_read_within("row_error", domain->id, source->id, LATEST))
        catalog_delete(error);
    PushCopiedSnapshot(GetTransactionSnapshot());
    if (domain->parts == NIL)
    {
        index_clear(domain->id);
        capture_forget_domain(domain->id);
    }
    else
    {
        IndexWriter *writer =
            index_writer_begin(domain->id, nullptr, (Size) maintenance_work_mem * 1024);

        index_writer_sweep(writer, source->id, nullptr, nullptr);
        index_writer_finish(writer, false);
    }
    PopActiveSnapshot();
    PG_RETURN_VOID();
}

Datum
sync_index_drop_join(PG_FUNCTION_ARGS)
{
    const Row *arguments = row_of_arguments(fcinfo);
    Domain *domain = domain_lock(row_text(arguments, "domain"), false);
    const Part *source = part_source_argument(domain, arguments);

    row_require(arguments, (const char *[]){"name", nullptr});

    Part *join = part_named(domain, source, row_text(arguments, "name"), false);
    const List *below = part_and_descendants(domain, join);

    if (list_length(below) > 1)
        ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                errmsg("%s is the parent of %s", part_label(join), part_label(lsecond(below))),
                errhint("Drop that join first."));
    drop_parts(domain, join);
    PG_RETURN_VOID();
}
