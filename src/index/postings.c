#include "postgres.h"

#include "index/layout.h"
#include "index/positions.h"

Postings *
postings_create(Segment *segment)
{
    Postings *postings = palloc(sizeof(Postings));

    postings->segment = segment;
    postings->reader = nullptr;
    return postings;
}

void
postings_destroy(Postings *postings)
{
    if (postings->reader)
        position_reader_destroy(postings->reader);
    pfree(postings);
}

static inline PostingsBlock
checked_block(const Postings *postings, uint32 number, uint32 first, SkipEntry skip)
{
    if (unlikely(skip.last < first || skip.last >= postings->segment->info.documents))
        segment_damaged(postings->segment, "a term's blocks are out of order");
    return (PostingsBlock){number, first, skip};
}

void
postings_start(Postings *postings, const TermEntry *entry)
{
    Assert(entry->documents > 0);
    postings->entry = *entry;
    postings->block_count = term_block_count(entry);
    postings->state = BLOCK_UNREAD;
    if (postings->reader)
        position_reader_forget(postings->reader);
    if (postings->block_count > 1)
        postings->block = checked_block(postings, 0, 0, postings_skip_entry(postings, 0));
    else
    {
        postings->block = (PostingsBlock){.skip.offset = entry->postings};
        postings_read_documents(postings);
    }
}

void
postings_skip_blocks(const Postings *postings, PostingsBlock *block, uint32 target)
{
    uint32 before = block->number;
    uint32 before_last = block->skip.last;

    /* Strides double until one overshoots, and then start again from 1. */
    for (uint32 stride = 1; before + 1 < postings->block_count;)
    {
        uint32 number = Min(before + stride, postings->block_count - 1);
        SkipEntry skip = postings_skip_entry(postings, number);

        if (skip.last < target)
        {
            before = number;
            before_last = skip.last;
            stride *= 2;
        }
        else if (number > before + 1)
            stride = 1;
        else
        {
            *block = checked_block(postings, number, before_last + 1, skip);
            return;
        }
    }
    block->number = postings->block_count;
    block->skip.last = NO_DOCUMENT;
}

void
postings_read_documents(Postings *postings)
{
    Segment *segment = postings->segment;
    PostingsBlock *block = &postings->block;
    uint32 *documents = postings->documents;
    int size = Min(BLOCK_POSTINGS, postings->entry.documents - block->number * BLOCK_POSTINGS);

    postings->offset = block->skip.offset;
    postings->header = segment_read_varint(segment, &postings->offset);
    segment_read_document_run(segment, &postings->offset, size, block->first, documents);
    if (postings->block_count == 1)
        block->skip.last = documents[size - 1];
    if (documents[size - 1] != block->skip.last)
        segment_damaged(segment, "a term's documents are invalid");
    for (int i = 0; i < RUN_CAPACITY - BLOCK_POSTINGS; i++)
        documents[BLOCK_POSTINGS + i] = NO_DOCUMENT;
    for (int group = size; group < BLOCK_POSTINGS; group += 8)
        for (int i = 0; i < 8; i++)
            documents[group + i] = NO_DOCUMENT;
    postings->size = size;
    postings->at = 0;
    postings->state = BLOCK_WITH_DOCUMENTS;
}

void
postings_read_in_order(Postings *postings)
{
    uint32 next = postings->block.number + 1;

    if (next < postings->block_count)
        segment_prefetch(postings->segment, postings_skip_entry(postings, next).offset,
                         USUAL_BLOCK_BYTES);
    postings_read_documents(postings);
}

void
postings_read_frequencies(Postings *postings)
{
    Segment *segment = postings->segment;
    int size = postings->size;

    postings->count_width =
        segment_read_run(segment, &postings->offset, size, postings->extra_counts);
    postings->unit = UNIT_WEIGHT;
    postings->extra_units = postings->extra_counts;
    if (postings->header & BLOCK_HAS_WEIGHTS)
    {
        postings->unit = segment_read_varint(segment, &postings->offset);
        postings->extra_units = postings->weighted_units;
        segment_read_run(segment, &postings->offset, size, postings->weighted_units);
    }
    postings->state = BLOCK_WITH_FREQUENCIES;
}
