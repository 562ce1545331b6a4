#include "postgres.h"

#include "access/sysattr.h"
#include "utils/pg_lsn.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "capture/watch.h"
#include "compat.h"

static Oid *
read_oids(const Row *row, const char *name, int *count)
{
    Datum *elements = row_array(row, name, count);
    Oid *oids = palloc(*count * sizeof(Oid));

    for (int i = 0; i < *count; i++)
        oids[i] = DatumGetObjectId(elements[i]);
    return oids;
}

static void
set_oids(Row *row, const char *name, const Oid *oids, int count)
{
    Datum *elements = palloc(count * sizeof(Datum));

    for (int i = 0; i < count; i++)
        elements[i] = ObjectIdGetDatum(oids[i]);
    row_set_array(row, name, elements, count);
}

List *
watch_read_all(void)
{
    List *watches = NIL;

    foreach_ptr (Row, row, catalog_read_all("capture_watch", LATEST))
    {
        Watch *watch = palloc0(sizeof(Watch));
        int count;
        Datum *columns = row_array(row, "key_columns", &count);

        watch->row = row;
        watch->domain = DatumGetInt32(row_get(row, "domain_id"));
        watch->part = DatumGetInt32(row_get(row, "part_id"));
        watch->id = DatumGetInt64(row_get(row, "id"));
        watch->generation = DatumGetInt64(row_get(row, "generation"));
        watch->decoded_to = DatumGetLSN(row_get(row, "decoded_to"));
        watch->wants_moves = DatumGetBool(row_get(row, "wants_moves"));
        watch->leaves = read_oids(row, "leaves", &watch->leaf_count);
        watch->key_types = read_oids(row, "key_types", &watch->key_count);
        watch->key_columns = palloc(count * sizeof(AttrNumber));
        for (int i = 0; i < count; i++)
            watch->key_columns[i] = DatumGetInt16(columns[i]);
        watches = lappend(watches, watch);
    }
    return watches;
}

void
watch_store(Watch *watch)
{
    Row *row = watch->row ? watch->row : catalog_new_row("capture_watch");
    int count = watch->leaf_count * watch->key_count;
    Datum *columns = palloc(count * sizeof(Datum));

    for (int i = 0; i < count; i++)
        columns[i] = Int16GetDatum(watch->key_columns[i]);
    row_set(row, "domain_id", Int32GetDatum(watch->domain));
    row_set(row, "part_id", Int32GetDatum(watch->part));
    row_set(row, "id", Int64GetDatum(watch->id));
    row_set(row, "generation", Int64GetDatum(watch->generation));
    row_set(row, "decoded_to", LSNGetDatum(watch->decoded_to));
    row_set(row, "wants_moves", BoolGetDatum(watch->wants_moves));
    set_oids(row, "leaves", watch->leaves, watch->leaf_count);
    set_oids(row, "key_types", watch->key_types, watch->key_count);
    row_set_array(row, "key_columns", columns, count);
    catalog_store(row);
    watch->row = row;
}

bool
watch_identity_covers(Relation leaf, const AttrNumber *columns, int count)
{
    if (leaf->rd_rel->relreplident == REPLICA_IDENTITY_FULL)
        return true;

    Bitmapset *identity = HistoricSnapshotActive()
                              ? RelationGetIdentityKeyBitmap(leaf)
                              : RelationGetIndexAttrBitmap(leaf, INDEX_ATTR_BITMAP_IDENTITY_KEY);

    for (int i = 0; i < count; i++)
        if (!bms_is_member(columns[i] - FirstLowInvalidHeapAttributeNumber, identity))
            return false;
    return true;
}
