/* Reads a term's documents, frequencies and positions. A cursor only moves forward. */
#ifndef SYNC_INDEX_INDEX_POSTINGS_H
#define SYNC_INDEX_INDEX_POSTINGS_H

#include "index/bounds.h"
#include "index/dictionary.h"
#include "index/packing.h"

constexpr int BLOCK_POSTINGS = RUN_VALUES;
constexpr int SKIP_ENTRY_BYTES = 16;
constexpr int MAX_FREQUENCY = PG_INT32_MAX;

/* In a block's first varint, below the distance back to its positions. */
constexpr int BLOCK_HAS_WEIGHTS = 1;

typedef struct SkipEntry
{
    uint32 last; /* document */
    BlockBound bound;
    uint64 offset;
} SkipEntry;

/* What a cursor needs only if positions are read. */
typedef struct PositionReader
{
    uint64 starts[BLOCK_POSTINGS + 1]; /* of each posting, among the block's positions */
    uint64 next_run;                   /* the number of the run at `offset` */
    uint64 offset;
    uint32 gaps[RUN_CAPACITY]; /* of the run before that one */
    uint32 run_variants[RUN_CAPACITY];

    /* Of the current document. */
    ARRAY_OF(uint32) positions;
    ARRAY_OF(uint32) variants;
} PositionReader;

typedef enum BlockState
{
    BLOCK_UNREAD,
    BLOCK_WITH_DOCUMENTS,
    BLOCK_WITH_FREQUENCIES,
    BLOCK_WITH_POSITIONS
} BlockState;

typedef struct Postings
{
    Segment *segment;
    TermEntry entry;
    uint32 block_count;

    /* The current block. At the end, skip.last is NO_DOCUMENT. */
    uint32 block;
    uint32 first; /* no document of it is lower */
    SkipEntry skip;
    BlockState state;
    int size;
    int at;
    uint64 header;
    uint64 offset; /* of what is to be read next */
    PositionReader *reader;

    uint32 documents[RUN_CAPACITY]; /* filled up with NO_DOCUMENT */
    uint32 extra_counts[RUN_CAPACITY];

    /* A frequency is one unit and some more, which are the extra counts unless there are weights.
     */
    uint32 unit;
    const uint32 *extra_units;
    uint32 weighted_units[RUN_CAPACITY];
} Postings;

extern Postings *postings_create(Segment *segment);
extern void postings_destroy(Postings *postings);
extern void postings_start(Postings *postings, const TermEntry *entry);

/* Only a list of several blocks has these. */
static inline SkipEntry
postings_skip_entry(const Postings *postings, uint32 block)
{
    const uint8 *entry = segment_bytes(postings->segment,
                                       postings->entry.postings + (uint64) block * SKIP_ENTRY_BYTES,
                                       SKIP_ENTRY_BYTES);

    return (SkipEntry) {load32(entry),
                        {load16(entry + 4), load16(entry + 6), load16(entry + 8)},
                        load64(entry + 8) >> 16};
}

/* Moves to the first later block that reaches `target`, without reading it. */
extern void postings_leave_block(Postings *postings, uint32 target);

/* Moves to the first block that reaches `target`. Returns false at the end. */
static inline bool
postings_find_block(Postings *postings, uint32 target)
{
    if (target > postings->skip.last)
        postings_leave_block(postings, target);
    return postings->skip.last != NO_DOCUMENT;
}

extern void postings_read_documents(Postings *postings);
extern void postings_read_frequencies(Postings *postings);

/* Moves to the first document from `target` on, and returns it, or NO_DOCUMENT. */
static inline uint32
postings_seek(Postings *postings, uint32 target)
{
    if (!postings_find_block(postings, target))
        return NO_DOCUMENT;
    if (postings->state == BLOCK_UNREAD)
        postings_read_documents(postings);

    const uint32 *documents = postings->documents + postings->at;
    int lower = 0;

    while (documents[15] < target)
        documents += 16;
    for (int i = 0; i < 16; i++)
        lower += (int32) documents[i] < (int32) target;
    postings->at = documents - postings->documents + lower;
    return documents[lower];
}

/* Which of some documents are in a block, and where. */
typedef struct BlockMatches
{
    int count;
    int tried;
    uint8 targets[BLOCK_POSTINGS + 1];
    uint8 places[BLOCK_POSTINGS + 1];
} BlockMatches;

/*
 * Tries 1 to BLOCK_POSTINGS ascending targets, as far as the current block reaches. The block must
 * have been read. Unlike seeking to each, this has no branch that depends on the documents.
 */
extern void postings_match(const Postings *postings, const uint32 *targets, int count,
                           BlockMatches *matches);

/* Needs a cursor that is at a document. */
static inline uint32
postings_next(Postings *postings)
{
    if (postings->at + 1 < postings->size)
        return postings->documents[++postings->at];
    return postings_seek(postings, postings->skip.last + 1);
}

/* Needs the block's frequencies to have been read. */
static inline uint32
postings_frequency_at(const Postings *postings, int place)
{
    return ((postings->extra_units[place] + 1) * postings->unit) & MAX_FREQUENCY;
}

/* The sum of the weights of the term's occurrences in the current document. */
static inline uint32
postings_frequency(Postings *postings)
{
    if (postings->state < BLOCK_WITH_FREQUENCIES)
        postings_read_frequencies(postings);
    return postings_frequency_at(postings, postings->at);
}

/* Needs the block to have been read. */
static inline void
postings_prefetch_positions(const Postings *postings)
{
    uint64 distance = postings->header >> 1;

    if (postings->state < BLOCK_WITH_POSITIONS && distance > 0)
        segment_prefetch(postings->segment, postings->skip.offset - distance,
                         Min(distance, 4 * PREFETCH_BYTES));
}

/* Reads the current document's positions, once. Variants are read only if always asked for. */
extern PositionReader *postings_positions(Postings *postings, bool with_variants);

#endif
