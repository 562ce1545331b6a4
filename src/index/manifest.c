#include "postgres.h"

#include <math.h>

#include "index/manifest.h"

constexpr int HEADER_BYTES = 8;
constexpr int ENTRY_BYTES = 40;

static_assert(HEADER_BYTES + MAX_SEGMENTS * ENTRY_BYTES <= CHUNK_BYTES,
              "the manifest must fit in a chunk");

static SegmentInfo
parse_entry(const uint8 *entry)
{
    SegmentInfo info = {load64(entry),      load64(entry + 8),  load32(entry + 16),
                        load32(entry + 20), load64(entry + 24), 0};
    uint64 length_bits = load64(entry + 32);

    memcpy(&info.total_length, &length_bits, sizeof(double));
    return info;
}

/* A document takes more than a byte, which bounds what a damaged count can make us allocate. */
static bool
entry_is_valid(const SegmentInfo *info)
{
    return info->id != MANIFEST_SEGMENT && info->deleted < info->documents &&
           info->documents < info->bytes && info->bytes / CHUNK_BYTES < PG_INT32_MAX &&
           isfinite(info->total_length) && info->total_length >= 0;
}

const char *
manifest_parse(const uint8 *data, uint32 length, Manifest *manifest)
{
    uint64 documents = 0;

    if (length >= HEADER_BYTES && load32(data) != FORMAT_VERSION)
        return "the format's version is unknown to this release";
    if (length < HEADER_BYTES || load32(data + 4) > MAX_SEGMENTS ||
        length != HEADER_BYTES + load32(data + 4) * ENTRY_BYTES)
        return "the list of segments has the wrong length";
    manifest->count = load32(data + 4);
    manifest->segments = palloc(manifest->count * sizeof(SegmentInfo));
    for (int i = 0; i < manifest->count; i++)
    {
        manifest->segments[i] = parse_entry(data + HEADER_BYTES + i * ENTRY_BYTES);
        documents += manifest->segments[i].documents;
        if (!entry_is_valid(&manifest->segments[i]) || documents > MAX_DOCUMENTS)
            return "the list of segments has an invalid entry";
    }
    return nullptr;
}

Manifest
manifest_read(Store *store)
{
    const Pin *pin = store_pin(store, MANIFEST_SEGMENT, 0);
    Manifest manifest = {nullptr, 0};
    const char *problem = nullptr;

    if (pin)
        problem = manifest_parse(pin->data, pin->length, &manifest);
    else if (!store_is_empty(store))
        problem = "the list of segments is missing";
    if (problem)
        store_report_damage(store, MANIFEST_SEGMENT, problem);
    return manifest;
}

void
manifest_write(Store *store, const Manifest *manifest)
{
    StringInfoData data;

    Assert(manifest->count <= MAX_SEGMENTS);
    initStringInfo(&data);
    append64(&data, FORMAT_VERSION | (uint64) manifest->count << 32);
    for (int i = 0; i < manifest->count; i++)
    {
        const SegmentInfo *info = &manifest->segments[i];
        uint64 length_bits;

        memcpy(&length_bits, &info->total_length, sizeof(double));
        append64(&data, info->id);
        append64(&data, info->bytes);
        append64(&data, info->documents | (uint64) info->deleted << 32);
        append64(&data, info->deletes_version);
        append64(&data, length_bits);
    }
    store_replace(store, MANIFEST_SEGMENT, 0, data.data, data.len);
}
