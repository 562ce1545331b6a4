#include "postgres.h"

#include "access/heapam.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "compat.h"
#include "sighting.h"

constexpr int USES_PER_FULL_READ = 32;

Sighting
sighting_of(HeapTuple tuple, Buffer buffer)
{
    return (Sighting){buffer, ItemPointerGetBlockNumber(&tuple->t_self),
                      HeapTupleHeaderGetRawXmin(tuple->t_data),
                      ItemPointerGetOffsetNumber(&tuple->t_self), 0};
}

Sighting
sighting_at(Relation table, ItemPointerData place, Snapshot snapshot)
{
    HeapTupleData tuple = {.t_self = place};
    Sighting sighting = {};
    Buffer buffer;

    if (heap_fetch(table, snapshot, &tuple, &buffer, false))
    {
        sighting = sighting_of(&tuple, buffer);
        ReleaseBuffer(buffer);
    }
    return sighting;
}

static bool
is_still_there(const Sighting *sighting, Relation table, Snapshot snapshot, HeapTuple tuple)
{
    Page page = BufferGetPage(sighting->buffer);

    if (sighting->offset > PageGetMaxOffsetNumber(page) ||
        !ItemIdIsNormal(PageGetItemId(page, sighting->offset)))
        return false;

    ItemId item = PageGetItemId(page, sighting->offset);

    *tuple = (HeapTupleData){.t_len = ItemIdGetLength(item),
                             .t_tableOid = RelationGetRelid(table),
                             .t_data = (HeapTupleHeader) PageGetItem(page, item)};
    ItemPointerSet(&tuple->t_self, sighting->block, sighting->offset);
    return HeapTupleHeaderGetRawXmin(tuple->t_data) == sighting->xmin &&
           HeapTupleSatisfiesVisibility(tuple, snapshot, sighting->buffer);
}

bool
sighting_pin(Sighting *sighting, Relation table, Snapshot snapshot, HeapTuple tuple)
{
    if (!BufferIsValid(sighting->buffer) ||
        !ReadRecentBuffer(RelationFileOf(table), MAIN_FORKNUM, sighting->block, sighting->buffer))
        return false;

    /* ReadRecentBuffer does not tell the buffer manager that the page is worth keeping. */
    if (++sighting->uses % USES_PER_FULL_READ == 0)
    {
        ReleaseBuffer(sighting->buffer);
        sighting->buffer = ReadBuffer(table, sighting->block);
    }
    LockBuffer(sighting->buffer, BUFFER_LOCK_SHARE);

    bool is_there = is_still_there(sighting, table, snapshot, tuple);

    LockBuffer(sighting->buffer, BUFFER_LOCK_UNLOCK);
    if (!is_there)
        ReleaseBuffer(sighting->buffer);
    return is_there;
}
