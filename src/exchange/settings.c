#include "postgres.h"

#include "catalog/partition.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "domain/reference.h"
#include "exchange/settings.h"

List *
settings_read(const Domain *domain)
{
    return catalog_read("exchange_source", domain->id, domain->snapshot);
}

Row *
settings_find(const Domain *domain, const Part *source)
{
    return catalog_find("exchange_source", domain->id, source->id, domain->snapshot);
}

Part *
settings_source(const Domain *domain, const Row *settings)
{
    return part_with_id(domain, DatumGetInt32(row_get(settings, "source_id")));
}

List *
settings_ignored(const Row *settings, Oid relation)
{
    int count;
    const Datum *columns = row_array(settings, "ignored", &count);
    List *numbers = NIL;
    List *names = NIL;

    for (int i = 0; i < count; i++)
        numbers = lappend_int(numbers, column_ref_column(columns[i]));
    foreach_ptr (char, name, row_texts(settings, "ignored_names"))
        numbers = list_append_unique_int(numbers, get_attnum(relation, name));
    for (int i = 0; i < list_length(numbers); i++)
    {
        char *name = column_name_of(relation, (AttrNumber) list_nth_int(numbers, i));

        if (name)
            names = lappend(names, name);
    }
    return names;
}

List *
settings_shared(const Row *settings)
{
    int count;
    const Datum *tables = row_array(settings, "shared", &count);
    List *names = NIL;

    for (int i = 0; i < count; i++)
    {
        char *name = relation_name_of(column_ref_relation(tables[i]));

        if (name)
            names = lappend(names, name);
    }
    return names;
}

bool
settings_carry(Oid relation)
{
    List *relations = get_rel_relispartition(relation) ? get_partition_ancestors(relation) : NIL;

    relations = lappend_oid(relations, relation);
    foreach_ptr (Row, settings, catalog_read_all("exchange_source", GetActiveSnapshot()))
    {
        const Row *source =
            catalog_find("source_definition", DatumGetInt32(row_get(settings, "domain_id")),
                         DatumGetInt32(row_get(settings, "source_id")), GetActiveSnapshot());

        if (source && list_member_oid(relations, column_ref_relation(row_get(source, "relation"))))
            return true;
    }
    return false;
}
