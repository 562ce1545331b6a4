/* What is done to an index as a whole, with no writer: measuring, checking and dropping it. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/snapmgr.h"

#include "index/deletes.h"
#include "index/writer.h"

void
index_clear(int32 index)
{
    Store *store = store_open_for_writing(index);

    store_remove_all(store);
    store_close(store);
    CommandCounterIncrement();
}

IndexSize
index_size(int32 index)
{
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    Store *store = store_open(index, snapshot);
    Manifest manifest = manifest_read(store);
    IndexSize size = {.segments = manifest.count};

    for (int i = 0; i < manifest.count; i++)
    {
        size.documents += manifest.segments[i].documents - manifest.segments[i].deleted;
        size.deleted += manifest.segments[i].deleted;
        size.bytes += manifest.segments[i].bytes;
    }
    store_close(store);
    UnregisterSnapshot(snapshot);
    return size;
}

static const char *
check_bytes(Store *store, const SegmentInfo *info, StringInfo data)
{
    for (uint64 offset = 0; offset < info->bytes; offset += CHUNK_BYTES)
    {
        CHECK_FOR_INTERRUPTS();

        const char *problem = store_examine(store, info->id, offset / CHUNK_BYTES, data);

        if (problem)
            return problem;
        if (data->len != Min(CHUNK_BYTES, info->bytes - offset))
            return "a chunk has the wrong length";
    }
    return nullptr;
}

static const char *
check_deletes(Store *store, const SegmentInfo *info, StringInfo data)
{
    uint64 deleted = 0;

    for (uint32 page = 0; page < deletes_page_count(info); page++)
    {
        const char *problem = store_examine(store, info->id, deletes_chunk_number(page), data);

        if (problem)
            return problem;
        deleted += pg_popcount(data->data, data->len);
    }
    return deleted == info->deleted ? nullptr : "the count of deleted documents is wrong";
}

/* Visits the manifest if it is damaged, and otherwise each damaged segment. */
static bool
check_store(Store *store, DamageVisitor visit, void *context)
{
    StringInfoData data;
    Manifest manifest;
    bool is_sound = true;

    initStringInfo(&data);

    const char *problem = store_examine(store, MANIFEST_SEGMENT, 0, &data);

    if (!problem)
        problem = manifest_parse((const uint8 *) data.data, data.len, &manifest);
    if (problem)
    {
        visit(MANIFEST_SEGMENT, problem, context);
        return false;
    }
    for (const SegmentInfo *info = manifest.segments; info < manifest.segments + manifest.count;
         info++)
    {
        if ((problem = check_bytes(store, info, &data)) ||
            (problem = check_deletes(store, info, &data)))
        {
            visit(info->id, problem, context);
            is_sound = false;
        }
    }
    return is_sound;
}

bool
index_check(int32 index, DamageVisitor visit, void *context)
{
    Store *store = store_open(index, GetActiveSnapshot());
    bool is_sound = store_is_empty(store) || check_store(store, visit, context);

    store_close(store);
    return is_sound;
}
