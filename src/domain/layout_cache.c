#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/transam.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "domain/layout.h"
#include "domain/layout_cache.h"
#include "domain/reference.h"

/* Of domain_state. Its values are random, so no other domain's row has this one's. */
constexpr int LAYOUT_COLUMN = 2;

static List *layouts;

static int
relation_position(Layout *layout, Oid relation)
{
    layout->relations = list_append_unique_oid(layout->relations, relation);

    int position = 0;

    while (list_nth_oid(layout->relations, position) != relation)
        position++;
    return position;
}

static void
read_needs(Layout *layout, LayoutItem *item, const Row *row)
{
    int counts[2];
    const Datum *references[] = {row_array(row, "reads", &counts[0]),
                                 row_array(row, "side_reads", &counts[1])};

    item->needs = palloc((counts[0] + counts[1]) * sizeof(ColumnNeed));
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < counts[side]; i++)
            item->needs[item->need_count++] =
                (ColumnNeed){relation_position(layout, column_ref_relation(references[side][i])),
                             column_ref_column(references[side][i]), side == 1};
}

static LayoutItem *
read_item(Layout *layout, const Row *row, const Part *source)
{
    LayoutItem *item = palloc0(sizeof(LayoutItem));
    int key_count;
    const Datum *key = row_array(row, "key", &key_count);

    item->kind = DatumGetChar(row_get(row, "kind"));
    item->number = DatumGetInt16(row_get(row, "number"));
    item->is_restricted = DatumGetBool(row_get(row, "is_restricted"));
    item->readers = list_copy(source->readers);
    read_needs(layout, item, row);
    if (row_has(row, "relation"))
        item->relation = column_ref_relation(row_get(row, "relation"));
    for (int i = 0; i < key_count; i++)
        item->key = lappend_int(item->key, column_ref_column(key[i]));
    if (list_member_int(item->key, 0))
        item->key = NIL;
    layout->is_restricted |= item->is_restricted;
    return item;
}

/* Returns the names of the source's items of one kind, by number. */
static const char **
read_names(const List *rows, char kind, int *count, const Oid **types)
{
    *count = 0;
    foreach_ptr (Row, row, rows)
        if (DatumGetChar(row_get(row, "kind")) == kind)
            *count = Max(*count, DatumGetInt16(row_get(row, "number")) + 1);

    const char **names = palloc(*count * sizeof(char *));
    Oid *oids = palloc0(*count * sizeof(Oid));

    for (int i = 0; i < *count; i++)
        names[i] = "";
    foreach_ptr (Row, row, rows)
        if (DatumGetChar(row_get(row, "kind")) == kind)
        {
            int number = DatumGetInt16(row_get(row, "number"));

            names[number] = row_text(row, "name");
            if (row_has(row, "type"))
                oids[number] = stored_type(row_text(row, "type"));
        }
    if (types)
        *types = oids;
    return names;
}

static void
read_source(Layout *layout, const Part *part, const List *all_rows)
{
    ScopeSource source = {.id = part->id, .name = cstring_to_text(part->name)};
    List *rows = NIL;

    foreach_ptr (Row, row, all_rows)
        if (DatumGetInt32(row_get(row, "source_id")) == part->id)
        {
            LayoutItem *item = read_item(layout, row, part);

            if (item->kind == ITEM_PART && item->number == OWN_ROWS)
                source.relation = item->relation;
            source.items = lappend(source.items, item);
            rows = lappend(rows, row);
        }
    source.field_names = read_names(rows, ITEM_FIELD, &source.field_count, nullptr);
    source.attribute_names =
        read_names(rows, ITEM_ATTRIBUTE, &source.attribute_count, &source.attribute_types);
    for (int i = 0; i < source.attribute_count; i++)
        if (source.attribute_types[i] >= FirstNormalObjectId)
            layout->user_types =
                list_append_unique_oid(layout->user_types, source.attribute_types[i]);
    if (rows)
        layout->whole.sources[layout->whole.source_count++] = source;
}

static Layout *
read_layout(const char *name)
{
    Snapshot snapshot = GetActiveSnapshot();
    const Domain *domain = domain_of_row(domain_find(name, snapshot, false), snapshot);
    const List *rows = catalog_read("indexed_item", domain->id, snapshot);
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index layout", ALLOCSET_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    Layout *layout = palloc0(sizeof(Layout));

    layout->memory = memory;
    layout->domain = pstrdup(name);
    layout->id = DatumGetInt64(row_get(domain->state, "layout"));
    layout->owner = domain->owner;
    layout->whole.index = domain->id;
    layout->whole.language = stored_language(row_text(domain->state, "language"));
    layout->whole.sources = palloc(list_length(domain->parts) * sizeof(ScopeSource));
    layout->whole.is_whole = true;
    foreach_ptr (Part, part, domain->parts)
        if (part->parent == 0)
            read_source(layout, part, rows);

    MemoryContextSwitchTo(CacheMemoryContext);
    layouts = lappend(layouts, layout);
    MemoryContextSetParent(memory, CacheMemoryContext);
    MemoryContextSwitchTo(caller);
    return layout;
}

static bool
names_layout(HeapTuple state, Relation table, const Layout *layout)
{
    bool is_null;

    return DatumGetInt64(heap_getattr(state, LAYOUT_COLUMN, RelationGetDescr(table), &is_null)) ==
           layout->id;
}

/* Every search asks this, and a look-up by key would be a tenth of a short one. */
static bool
state_has_id(Layout *layout)
{
    static KnownTable states = {"domain_state"};
    Relation table = catalog_open(&states, AccessShareLock);
    HeapTupleData tuple;
    bool has_id = false;

    if (sighting_pin(&layout->state, table, GetActiveSnapshot(), &tuple))
    {
        has_id = names_layout(&tuple, table, layout);
        ReleaseBuffer(layout->state.buffer);
    }
    if (!has_id)
    {
        const Row *state = catalog_first("domain_state", layout->whole.index, GetActiveSnapshot());

        has_id = state && DatumGetInt64(row_get(state, "layout")) == layout->id;
        if (has_id)
            layout->state = sighting_at(table, state->tid, GetActiveSnapshot());
    }
    table_close(table, NoLock);
    return has_id;
}

/* An attribute's type can be dropped, once its column has another, before any run. */
static bool
has_all_its_types(const Layout *layout)
{
    for (int i = 0; i < list_length(layout->user_types); i++)
        if (!SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(list_nth_oid(layout->user_types, i))))
            return false;
    return true;
}

static bool
is_current(Layout *layout)
{
    return state_has_id(layout) &&
           SearchSysCacheExists1(TSCONFIGOID, ObjectIdGetDatum(layout->whole.language)) &&
           has_all_its_types(layout);
}

const Layout *
layout_of_domain(const text *domain)
{
    const char *name = text_to_cstring(domain);

    foreach_ptr (Layout, layout, layouts)
    {
        if (strcmp(layout->domain, name) != 0)
            continue;
        if (is_current(layout))
            return layout;
        /* A search further up the stack may still be using it. */
        layouts = list_delete_ptr(layouts, layout);
        MemoryContextSetParent(layout->memory, TopTransactionContext);
        break;
    }
    return read_layout(name);
}
