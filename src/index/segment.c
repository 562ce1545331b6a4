#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "index/segment.h"

/* Filling the page cache costs about as much as this, and a short connection never gets it back. */
constexpr int READS_BEFORE_CACHING = 32768;

/* Copying a page costs as much as this many reads. Arrays that outgrow the cache must not churn it.
 */
constexpr int READS_PER_EVICTION = 64;

void
segment_damaged(const Segment *segment, const char *problem)
{
    store_report_damage(segment->store, segment->info.id, problem);
}

static const Pin *
pin_chunk(Segment *segment, uint64 number)
{
    const Pin *pin = store_pin(segment->store, segment->info.id, (int32) number);

    if (!pin)
        segment_damaged(segment, "a chunk is missing");
    if (pin->length != Min(CHUNK_BYTES, segment->info.bytes - number * CHUNK_BYTES))
        segment_damaged(segment, "a chunk has the wrong length");
    return pin;
}

const uint8 *
segment_fetch_bytes(Segment *segment, uint64 offset, uint64 length)
{
    StringInfo scratch = &segment->store->scratch;
    uint64 wanted = length + READ_SLACK;

    if (length >= MaxAllocSize / 2 || offset > segment->info.bytes ||
        wanted > segment->info.bytes - offset)
        segment_damaged(segment, "an offset lies past the end");
    segment_prefetch(segment, offset, Min(length + 2 * PREFETCH_BYTES, 4 * PREFETCH_BYTES));
    resetStringInfo(scratch);
    for (uint64 number = offset / CHUNK_BYTES, within = offset % CHUNK_BYTES; wanted > 0; number++)
    {
        CHECK_FOR_INTERRUPTS();

        const Pin *pin = pin_chunk(segment, number);
        uint64 piece = Min(wanted, pin->length - within);

        if (piece == length + READ_SLACK)
            return pin->data + within;
        append_bytes(scratch, pin->data + within, (int) piece);
        wanted -= piece;
        within = 0;
    }
    return (const uint8 *) scratch->data;
}

Section
segment_section(Segment *segment, uint32 number)
{
    const uint8 *entry =
        segment_bytes(segment, segment->directory + (uint64) number * DIRECTORY_ENTRY_BYTES,
                      DIRECTORY_ENTRY_BYTES);
    Section section = {load64(entry), load64(entry + 8), load64(entry + 16), load64(entry + 24)};

    if (number >= segment->section_count || section.offset > segment->directory ||
        section.length > segment->directory - section.offset || section.count > section.length)
        segment_damaged(segment, "a section is out of bounds");
    return section;
}

uint32
segment_find_section(Segment *segment, uint64 name)
{
    uint32 low = 0;
    uint32 high = segment->section_count;

    while (low < high)
    {
        uint32 middle = low + (high - low) / 2;

        if (segment_section(segment, middle).name < name)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void
read_footer(Segment *segment)
{
    uint64 offset = segment->info.bytes - READ_SLACK - SEGMENT_FOOTER_BYTES;
    const uint8 *footer = segment_bytes(segment, offset, SEGMENT_FOOTER_BYTES);

    if (load32(footer + 16) != SEGMENT_MAGIC || load32(footer + 12) != FORMAT_VERSION)
        segment_damaged(segment, "the format's version is unknown to this release");
    segment->section_count = load32(footer);
    segment->has_weights = (load32(footer + 4) & SEGMENT_HAS_WEIGHTS) != 0;
    segment->has_champions = (load32(footer + 4) & SEGMENT_HAS_CHAMPIONS) != 0;
    segment->reference_length = float_from_bits(load32(footer + 8));
    if (segment->section_count > offset / DIRECTORY_ENTRY_BYTES || !(segment->reference_length > 0))
        segment_damaged(segment, "the footer is invalid");
    segment->directory = offset - (uint64) segment->section_count * DIRECTORY_ENTRY_BYTES;
}

void
segment_open(Segment *segment, Store *store, const SegmentInfo *info)
{
    Section *sections = segment->sections;
    uint64 documents = info->documents;

    segment->store = store;
    segment->info = *info;
    read_footer(segment);
    for (int kind = 0; kind < REQUIRED_SECTIONS; kind++)
    {
        sections[kind] = segment_section(segment, kind);
        if (sections[kind].name != SECTION_NAME(kind))
            segment_damaged(segment, "a section is missing");
    }
    if (sections[SECTION_DOCUMENTS].count != documents ||
        sections[SECTION_LENGTHS].length != documents * sizeof(ShortFloat) ||
        sections[SECTION_KEY_HASHES].length != documents * sizeof(uint64) ||
        sections[SECTION_SOURCES].length != sections[SECTION_SOURCES].count * sizeof(uint64))
        segment_damaged(segment, "a section has the wrong length");
    segment->lengths =
        segment_array(segment, sections[SECTION_LENGTHS].offset, sections[SECTION_LENGTHS].length);
}

const uint8 *
array_fetch(const Array *array, uint64 byte)
{
    static uint64 misses;
    uint64 number = byte / CACHED_PAGE_BYTES;

    if (++misses < READS_BEFORE_CACHING ||
        (misses % READS_PER_EVICTION != 0 && !page_cache_has_room(array->tag + number)))
        return segment_bytes(array->segment, array->offset + byte, sizeof(uint64));

    uint64 start = number * CACHED_PAGE_BYTES;
    uint32 length = Min(CACHED_PAGE_BYTES, array->length - start);
    const uint8 *data = segment_bytes(array->segment, array->offset + start, length);

    return page_cache_store(array->tag + number, data, length)->data + byte % CACHED_PAGE_BYTES;
}
