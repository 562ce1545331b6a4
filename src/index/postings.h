/* Reads a term's documents and frequencies. A cursor only moves forward. */
#ifndef SYNC_INDEX_INDEX_POSTINGS_H
#define SYNC_INDEX_INDEX_POSTINGS_H

#include "index/bounds.h"
#include "index/dictionary.h"
#include "index/runs.h"

constexpr int BLOCK_POSTINGS = RUN_VALUES;
constexpr int SKIP_ENTRY_BYTES = 16;
constexpr int MAX_FREQUENCY = PG_INT32_MAX;

/* In a block's first varint, below the distance back to its positions. */
constexpr int BLOCK_HAS_WEIGHTS = 1;

/* What most blocks' documents and frequencies fit in. */
constexpr int USUAL_BLOCK_BYTES = 160;

typedef struct SkipEntry
{
    uint32 last; /* document */
    BlockBound bound;
    uint64 offset;
} SkipEntry;

/* Past the last one, skip.last is NO_DOCUMENT. */
typedef struct PostingsBlock
{
    uint32 number;
    uint32 first; /* no document of it is lower */
    SkipEntry skip;
} PostingsBlock;

typedef enum BlockState
{
    BLOCK_UNREAD,
    BLOCK_WITH_DOCUMENTS,
    BLOCK_WITH_FREQUENCIES,
    BLOCK_WITH_POSITIONS /* positions.c has worked out where each posting's are */
} BlockState;

typedef struct Postings
{
    Segment *segment;
    TermEntry entry;
    uint32 block_count;

    PostingsBlock block;
    BlockState state;
    int size;
    int at;
    int count_width; /* the most bits that an extra count has */
    uint64 header;
    uint64 offset; /* of what is to be read next */
    struct PositionReader *reader;

    /* A frequency is one unit and some more: the extra counts, unless there are weights. */
    uint32 unit;
    const uint32 *extra_units;

    uint32 documents[RUN_CAPACITY]; /* filled up with NO_DOCUMENT */
    uint32 extra_counts[RUN_CAPACITY];
    uint32 weighted_units[RUN_CAPACITY];
} Postings;

static inline uint32
term_block_count(const TermEntry *entry)
{
    return (entry->documents - 1) / BLOCK_POSTINGS + 1;
}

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

    return (SkipEntry) {load32(entry), block_bound_load(entry + 4), load64(entry + 8) >> 16};
}

/* Changes `block` to the first later one that reaches `target`. */
extern void postings_skip_blocks(const Postings *postings, PostingsBlock *block, uint32 target);

/* Moves to the first block that reaches `target`, without reading it. Returns false at the end. */
static inline bool
postings_find_block(Postings *postings, uint32 target)
{
    if (target > postings->block.skip.last)
    {
        postings_skip_blocks(postings, &postings->block, target);
        postings->state = BLOCK_UNREAD;
    }
    return postings->block.skip.last != NO_DOCUMENT;
}

extern void postings_read_documents(Postings *postings);
extern void postings_read_frequencies(Postings *postings);

/* For a cursor that is likely to want the next block too. */
extern void postings_read_in_order(Postings *postings);

/* The place of the first document from `target` on, which is no earlier than the cursor's. */
static inline int
postings_place(const Postings *postings, uint32 target)
{
    const uint32 *documents = postings->documents + postings->at;
    int lower = 0;

    while (documents[15] < target)
        documents += 16;
    for (int i = 0; i < 16; i++)
        lower += (int32) documents[i] < (int32) target;
    return documents - postings->documents + lower;
}

/* Moves to the first document from `target` on, and returns it, or NO_DOCUMENT. */
static inline uint32
postings_seek(Postings *postings, uint32 target)
{
    if (!postings_find_block(postings, target))
        return NO_DOCUMENT;
    if (postings->state == BLOCK_UNREAD)
        postings_read_in_order(postings);
    postings->at = postings_place(postings, target);
    return postings->documents[postings->at];
}

/* Needs a cursor that is at a document. */
static inline uint32
postings_next(Postings *postings)
{
    if (postings->at + 1 < postings->size)
        return postings->documents[++postings->at];
    return postings_seek(postings, postings->block.skip.last + 1);
}

/* Needs the block's documents to have been read. */
static inline void
postings_need_frequencies(Postings *postings)
{
    if (postings->state < BLOCK_WITH_FREQUENCIES)
        postings_read_frequencies(postings);
}

static inline uint32
frequency_of_units(uint32 extra_units, uint32 unit)
{
    return ((extra_units + 1) * unit) & MAX_FREQUENCY;
}

/* Needs the block's frequencies to have been read. */
static inline uint32
postings_frequency_at(const Postings *postings, int place)
{
    return frequency_of_units(postings->extra_units[place], postings->unit);
}

/* The sum of the weights of the term's occurrences in the current document. */
static inline uint32
postings_frequency(Postings *postings)
{
    postings_need_frequencies(postings);
    return postings_frequency_at(postings, postings->at);
}

#endif
