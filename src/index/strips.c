#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "cpu.h"
#include "index/strips.h"

constexpr int STRIPS_AHEAD = 2;

typedef struct Strip
{
    uint32 next;       /* the first token that no pass has taken */
    uint32 first_word; /* in the batch */
} Strip;

/* For 32 of the batch's words. A word's span is then a count of bits, with no search. */
typedef struct SpanStarts
{
    uint32 bits;
    uint32 spans_before;
} SpanStarts;

Size
strips_memory(const Batch *batch)
{
    return batch->word_count / 32 * sizeof(SpanStarts);
}

static SpanStarts *
mark_span_starts(const Batch *batch)
{
    Size count = batch->word_count / 32 + 1;
    SpanStarts *starts = allocate_zeroed_array(count, sizeof(SpanStarts));

    for (Size i = 0; i < batch->span_facts.count; i++)
    {
        uint32 word = batch->span_facts.items[i].first_word;

        starts[word / 32].bits |= 1U << word % 32;
    }
    for (Size i = 1; i < count; i++)
        starts[i].spans_before = starts[i - 1].spans_before + pg_popcount32(starts[i - 1].bits);
    return starts;
}

/* A stable sort by pass. Returns how many words the strip goes past its first. */
static uint32
sort_strip(uint32 *tokens, Size count, int bits, const uint32 *ranks, const uint8 *passes)
{
    uint32 entries[MAX_STRIP_TOKENS];
    uint8 entry_passes[MAX_STRIP_TOKENS];
    uint32 next[NO_PASS + 1] = {};
    uint32 place = tokens[0] & AT_SAME_POSITION ? 0 : -1;

    for (Size i = 0; i < count; i++)
    {
        uint32 token = tokens[i] & ~AT_SAME_POSITION;

        place += tokens[i] == token;
        entries[i] = ranks[token] << bits | place;
        next[entry_passes[i] = passes[token]]++;
    }
    for (uint32 pass = 0, total = 0; pass <= NO_PASS; pass++)
    {
        total += next[pass];
        next[pass] = total - next[pass];
    }
    for (Size i = 0; i < count; i++)
        tokens[next[entry_passes[i]]++] = entries[i];
    return place;
}

Strips
strips_cut(Batch *batch, const uint32 *ranks, const uint8 *passes, uint32 last_rank)
{
    Strips strips = {batch, Min(MAX_STRIP_BITS, 31 - pg_leftmost_one_pos32(last_rank | 1))};
    Size size = (Size) 1 << strips.bits;
    uint32 word = -1;

    strips.count = (batch->tokens.count + size - 1) / size;
    strips.items = allocate_array(strips.count, sizeof(Strip));
    strips.span_starts = mark_span_starts(batch);
    for (Size first = 0; first < batch->tokens.count; first += size)
    {
        uint32 *tokens = batch->tokens.items + first;

        CHECK_FOR_INTERRUPTS();
        word += !(tokens[0] & AT_SAME_POSITION);
        strips.items[first / size] = (Strip){first, word};
        word +=
            sort_strip(tokens, Min(size, batch->tokens.count - first), strips.bits, ranks, passes);
    }
    return strips;
}

int
strips_take(Strips *strips, Size number, uint32 end_rank, Occurrence *found)
{
    const Batch *batch = strips->batch;
    const SpanFacts *spans = batch->span_facts.items;
    const SpanStarts *span_starts = strips->span_starts;
    const uint32 *tokens = batch->tokens.items;
    int bits = strips->bits;
    Strip strip = strips->items[number];
    Size end = Min((number + 1) << bits, batch->tokens.count);
    Size at = strip.next;

    if (number + STRIPS_AHEAD < strips->count)
        for (int line = 0; line < 4; line++)
            PREFETCH((const char *) (tokens + strips->items[number + STRIPS_AHEAD].next) +
                     line * PREFETCH_BYTES);
    for (; at < end && tokens[at] >> bits < end_rank; at++)
    {
        uint32 word = strip.first_word + (tokens[at] & ((1U << bits) - 1));
        SpanStarts starts = span_starts[word / 32];
        SpanFacts span =
            spans[starts.spans_before + pg_popcount32(starts.bits << (31 - word % 32)) - 1];

        *found++ = (Occurrence){span.document, span.first_position + (word - span.first_word),
                                tokens[at] >> bits, span.weight, span.length};
    }
    strips->items[number].next = at;
    return at - strip.next;
}
