#include "postgres.h"

#include "lib/binaryheap.h"
#include "miscadmin.h"

#include "index/deletes.h"
#include "index/keys.h"
#include "index/merge.h"

static void
load_deletes(MergeInput *input)
{
    Segment *segment = &input->segment;
    Size words = BITMAP_WORDS(segment->info.documents);
    uint32 deleted = 0;

    input->deleted = allocate_array(words, sizeof(uint64));
    input->live_before = allocate_array(words, sizeof(uint32));
    for (uint32 word = 0; word < words; word++)
    {
        input->deleted[word] = deletes_word(segment, word);
        input->live_before[word] = word * 64 - deleted;
        deleted += pg_popcount64(input->deleted[word]);
    }
    if (deleted != segment->info.deleted)
        segment_damaged(segment, "the count of deleted documents is wrong");
}

/* Also gives each input its first new number. */
static void
merge_documents(MergeInput *inputs, int count, Output *output)
{
    DocumentWriter writer;

    documents_begin(&writer, output);
    for (MergeInput *input = inputs; input < inputs + count; input++)
    {
        Segment *segment = &input->segment;
        SourceRun run = {};
        RecordCursor cursor;

        input->first = writer.records.count;
        for (documents_open(&cursor, segment); records_next(&cursor);)
        {
            CHECK_FOR_INTERRUPTS();
            if (merge_renumber(input, cursor.number) == NO_DOCUMENT)
                continue;

            int32 source = segment_source(segment, &run, cursor.number);
            ShortFloat length = segment_document_length(segment, cursor.number);

            documents_add(&writer, source, records_key(&cursor), records_payload(&cursor), length);
        }
    }
    documents_finish(&writer);
}

typedef struct HashCursor
{
    MergeInput *input;
    uint32 next;
    Pair entry; /* renumbered */
} HashCursor;

static bool
next_live_hash(HashCursor *cursor)
{
    Segment *segment = &cursor->input->segment;

    while (cursor->next < segment->info.documents)
    {
        Pair entry = segment_key_hash_entry(segment, cursor->next++);
        uint32 document = merge_renumber(cursor->input, pair_second(entry));

        cursor->entry = pair_of(pair_first(entry), document);
        if (document != NO_DOCUMENT)
            return true;
    }
    return false;
}

static int
compare_hash_cursors(Datum a, Datum b, void *unused)
{
    return COMPARE_NUMBERS(((HashCursor *) DatumGetPointer(b))->entry,
                           ((HashCursor *) DatumGetPointer(a))->entry);
}

static void
merge_key_hashes(MergeInput *inputs, int count, Output *output)
{
    HashCursor *cursors = palloc0(count * sizeof(HashCursor));
    binaryheap *heap = binaryheap_allocate(count, compare_hash_cursors, nullptr);
    uint64 start = output->info.bytes;

    for (int i = 0; i < count; i++)
    {
        cursors[i].input = &inputs[i];
        if (next_live_hash(&cursors[i]))
            binaryheap_add(heap, PointerGetDatum(&cursors[i]));
    }
    while (!binaryheap_empty(heap))
    {
        HashCursor *least = (HashCursor *) DatumGetPointer(binaryheap_first(heap));

        output_write64(output, least->entry);
        if (next_live_hash(least))
            binaryheap_replace_first(heap, PointerGetDatum(least));
        else
            binaryheap_remove_first(heap);
    }
    if (output->info.bytes - start != output->info.documents * sizeof(uint64))
        segment_damaged(&inputs[0].segment, "or in one merged with it, a key is missing");
    output_end_section(output, SECTION_NAME(SECTION_KEY_HASHES), start, output->info.documents);
}

SegmentInfo
merge_segments(Store *store, const SegmentInfo *segments, int count, Size memory)
{
    MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "sync_index merge", 0,
                                                  ALLOCSET_DEFAULT_INITSIZE, 64 * 1024);
    MemoryContext caller = MemoryContextSwitchTo(context);
    MergeInput *inputs = palloc0(count * sizeof(MergeInput));
    Output *output = output_begin(store, memory);

    for (int i = 0; i < count; i++)
    {
        segment_open(&inputs[i].segment, store, &segments[i]);
        if (segments[i].deleted > 0)
            load_deletes(&inputs[i]);
        output->has_weights |= inputs[i].segment.has_weights;
    }
    merge_documents(inputs, count, output);
    merge_key_hashes(inputs, count, output);
    merge_columns(inputs, count, output);
    merge_terms(inputs, count, output);

    SegmentInfo merged = output_finish(output);

    for (int i = 0; i < count; i++)
        store_remove_segment(store, segments[i].id);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(context);
    return merged;
}
