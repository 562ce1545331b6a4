#include "postgres.h"

#include "index/champions.h"

/* Enough for a page of hits. A longer list costs more to scan, and can afford more. */
constexpr int FEWEST_CHAMPIONS = 24;
constexpr int DOCUMENTS_PER_FURTHER_CHAMPION = 256;

constexpr int HEADER_BYTES = 7;

void
champions_start(Champions *champions)
{
    champions->count = 0;
    champions->others = (BlockBound){PG_UINT16_MAX, PG_UINT16_MAX, PG_UINT16_MAX};
}

static int
count_below(const Champions *champions, ShortFloat damping)
{
    uint16 count = 0;

    for (int i = 0; i < champions->count; i++)
        count += champions->dampings[i] < damping;
    return count;
}

/* Appends those that beat the bound on the others. They may be the champions' own arrays. */
static void
add_better(Champions *champions, const uint32 *documents, const uint32 *frequencies,
           const ShortFloat *dampings, int count)
{
    ShortFloat limit = champions->others.damping;
    int kept = champions->count;

    for (int i = 0; i < count; i++)
    {
        ShortFloat damping = dampings[i];

        champions->documents[kept] = documents[i];
        champions->frequencies[kept] = frequencies[i];
        champions->dampings[kept] = damping;
        kept += damping < limit;
    }
    champions->count = kept;
}

/* Postings that tie stay or go together. */
static void
keep_at_most(Champions *champions, int most)
{
    int count = champions->count;
    ShortFloat limit = 0;

    if (count <= most)
        return;
    for (int bit = 1 << 15; bit > 0; bit >>= 1)
        limit |= count_below(champions, limit | bit) <= most ? bit : 0;
    champions->others.damping = limit;
    champions->count = 0;
    add_better(champions, champions->documents, champions->frequencies, champions->dampings, count);
}

void
champions_offer(Champions *champions, const uint32 *documents, const uint32 *frequencies,
                const ShortFloat *dampings, int count, BlockBound bound)
{
    BlockBound *others = &champions->others;

    others->inverse_frequency = Min(others->inverse_frequency, bound.inverse_frequency);
    others->length_per_frequency = Min(others->length_per_frequency, bound.length_per_frequency);
    if (bound.damping >= others->damping)
        return;
    keep_at_most(champions, RUN_VALUES);
    add_better(champions, documents, frequencies, dampings, count);
}

void
champions_append(Champions *champions, uint32 documents, StringInfo buffer)
{
    uint8 header[HEADER_BYTES];

    keep_at_most(champions,
                 Min(RUN_VALUES, FEWEST_CHAMPIONS + documents / DOCUMENTS_PER_FURTHER_CHAMPION));
    block_bound_store(header, champions->others);
    header[HEADER_BYTES - 1] = champions->count;
    append_bytes(buffer, header, sizeof(header));
    if (champions->count == 0)
        return;
    append_document_run(buffer, champions->documents, champions->count, 0);
    run_append(buffer, champions->frequencies, champions->count);
}

void
champions_read(Champions *champions, Segment *segment, const TermEntry *entry)
{
    uint64 offset = champions_offset(entry);
    const uint8 *header = segment_bytes(segment, offset, HEADER_BYTES);

    champions->others = block_bound_load(header);
    champions->count = header[HEADER_BYTES - 1];
    if (champions->count > RUN_VALUES)
        segment_damaged(segment, "a term's champions are invalid");
    if (champions->count == 0)
        return;
    offset += HEADER_BYTES;
    segment_read_document_run(segment, &offset, champions->count, 0, champions->documents);
    segment_read_run(segment, &offset, champions->count, champions->frequencies);
    for (int i = 0; i < champions->count; i++)
        champions->frequencies[i] &= MAX_FREQUENCY;
}
