#include "postgres.h"

#include <xxhash.h>

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xlog.h"
#include "catalog/pg_class.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "domain/inventory.h"
#include "run/fingerprint.h"

static void
add_bytes(uint64 *hash, const void *bytes, size_t length)
{
    *hash = XXH3_64bits_withSeed(bytes, length, *hash);
}

static void
add_number(uint64 *hash, uint64 number)
{
    add_bytes(hash, &number, sizeof(number));
}

static void
add_string(uint64 *hash, const char *string)
{
    add_bytes(hash, string, string ? strlen(string) : 0);
}

/* A label or an attribute can be renamed or added without a write to any row. */
static void
add_type(uint64 *hash, Oid type)
{
    check_stack_depth();
    type = getBaseType(type);
    if (type < FirstNormalObjectId)
        return;
    if (OidIsValid(get_element_type(type)))
        add_type(hash, get_element_type(type));
    else if (type_is_enum(type))
    {
        CatCList *labels = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type));

        for (int i = 0; i < labels->n_members; i++)
            add_bytes(hash, GETSTRUCT(&labels->members[i]->tuple), sizeof(FormData_pg_enum));
        ReleaseCatCacheList(labels);
    }
    else if (type_is_rowtype(type))
    {
        TupleDesc columns = lookup_rowtype_tupdesc_copy(type, -1);

        for (int i = 0; i < columns->natts; i++)
        {
            add_string(hash, NameStr(TupleDescAttr(columns, i)->attname));
            add_type(hash, TupleDescAttr(columns, i)->atttypid);
        }
    }
}

static void
add_function(uint64 *hash, Oid function)
{
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

    if (!HeapTupleIsValid(tuple))
        return;
    add_number(hash, HeapTupleHeaderGetRawXmin(tuple->t_data));
    ReleaseSysCache(tuple);
}

/* A partition that is detached and attached again has a new row in pg_inherits. */
static void
add_attachment(uint64 *hash, Relation inheritance, Oid relation)
{
    ScanKeyData key;
    HeapTuple tuple;

    ScanKeyInit(&key, Anum_pg_inherits_inhrelid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(relation));

    SysScanDesc scan =
        systable_beginscan(inheritance, InheritsRelidSeqnoIndexId, true, nullptr, 1, &key);

    while ((tuple = systable_getnext(scan)) != nullptr)
        add_number(hash, HeapTupleHeaderGetRawXmin(tuple->t_data));
    systable_endscan(scan);
}

/* A virtual column's expression can be replaced with no rewrite, and is not in the parsed SQL. */
static void
add_virtual_columns(uint64 *hash, Oid oid)
{
    Relation relation = relation_open(oid, AccessShareLock);
    TupleDesc columns = RelationGetDescr(relation);

    for (int i = 0; columns->constr && i < columns->constr->num_defval; i++)
    {
        const AttrDefault *expression = &columns->constr->defval[i];

        if (TupleDescAttr(columns, expression->adnum - 1)->attgenerated == 'v')
            add_string(hash, expression->adbin);
    }
    relation_close(relation, NoLock);
}

static void
add_relations(uint64 *hash, const List *relations)
{
    Relation inheritance = table_open(InheritsRelationId, AccessShareLock);

    for (int i = 0; i < list_length(relations); i++)
    {
        Oid oid = list_nth_oid(relations, i);
        HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(oid));

        if (!HeapTupleIsValid(tuple))
            continue;
        add_number(hash, oid);
        /* A rewrite, a TRUNCATE and a REFRESH all give the relation a new file. */
        add_number(hash, ((Form_pg_class) GETSTRUCT(tuple))->relfilenode);
        ReleaseSysCache(tuple);
        add_attachment(hash, inheritance, oid);
        add_virtual_columns(hash, oid);
    }
    table_close(inheritance, AccessShareLock);
}

static void
add_query(uint64 *hash, Node *query)
{
    Inventory inventory = inventory_of(query);

    add_string(hash, nodeToString(query));
    add_relations(hash, inventory.relations);
    for (int i = 0; i < list_length(inventory.functions); i++)
        add_function(hash, list_nth_oid(inventory.functions, i));
    for (int i = 0; i < list_length(inventory.types); i++)
        add_type(hash, list_nth_oid(inventory.types, i));
}

static void
add_definition(uint64 *hash, const Part *part)
{
    for (ColumnList list = 0; list < COLUMN_LIST_COUNT; list++)
        foreach_ptr (Column, column, part->columns[list])
        {
            add_string(hash, column->name);
            add_number(hash, (uint64) list << 32 | column->number);
            add_bytes(hash, &column->weight, sizeof(column->weight));
        }
    add_string(hash, part->sql[DELETED_QUERY]);
    add_number(hash, part->detect_deletes);
}

uint64
fingerprint_of(const Run *run, const SourceRun *source, const PartPlan *plan)
{
    uint64 hash = run->analysis;
    const Watch *watch = plan->watch;

    /* Another cluster or database has a restored copy, which may be of any age. */
    add_number(&hash, GetSystemIdentifier());
    add_number(&hash, MyDatabaseId);
    add_string(&hash, row_text(run->domain->definition, "time_zone"));
    if (run->parameters.values)
        add_bytes(&hash, run->parameters.values, VARSIZE(run->parameters.values));
    foreach_ptr (PartPlan, member, plan->parent ? NIL : source->plans)
        add_number(&hash, member->part->id);
    add_definition(&hash, plan->part);
    add_number(&hash, plan->tracking);
    add_query(&hash, (Node *) plan->expanded);
    if (plan->link)
        add_query(&hash, plan->link->jointree->quals);
    if (watch)
        add_bytes(&hash, watch->key_columns,
                  sizeof(AttrNumber) * watch->leaf_count * watch->key_count);
    return hash | 1;
}
