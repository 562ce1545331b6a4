/* The part of a merge that joins dictionaries and postings. */
#include "postgres.h"

#include "index/merge.h"
#include "index/positions.h"
#include "index/term_writer.h"

constexpr uint32 NO_VARIANT = PG_UINT32_MAX;

/* How many occurrences are worth gathering for one call of the writer. */
constexpr int OCCURRENCE_BATCH = 256;

typedef struct TermInput
{
    MergeInput *input;
    TermEntry entry;
    Postings *postings;
    WordCursor words;
    RecordCursor finder;
    ARRAY_OF(uint32) new_variants; /* by old variant */
} TermInput;

/* One input's word of the current term. */
typedef struct InputWord
{
    Key word;
    uint64 documents; /* in all inputs, once they are added up */
    TermInput *input;
    uint32 variant;
} InputWord;

typedef struct TermMerge
{
    TermInput *inputs;
    RecordUnion walk;
    TermWriter *writer;
    MemoryContext word_context;
    ARRAY_OF(InputWord) input_words;
    ARRAY_OF(Key) words;
    int pending;
    Occurrence occurrences[OCCURRENCE_BATCH];
} TermMerge;

/* Common words come first, since small variant numbers pack best. */
static int
compare_input_words(const void *left, const void *right)
{
    const InputWord *a = left;
    const InputWord *b = right;

    return a->documents != b->documents ? COMPARE_NUMBERS(b->documents, a->documents)
                                        : key_compare(a->word, b->word);
}

static int
compare_input_word_texts(const void *a, const void *b)
{
    return key_compare(((const InputWord *) a)->word, ((const InputWord *) b)->word);
}

static void
gather_words(TermMerge *merge, TermInput *input, Key term)
{
    WordCursor *words = &input->words;

    input->new_variants.count = 0;
    for (words_start(words, term, &input->entry); words_next(words);)
    {
        MemoryContext caller = MemoryContextSwitchTo(merge->word_context);
        Key word = key_copy(buffer_key(&words->word));

        MemoryContextSwitchTo(caller);
        *ARRAY_PUSH(merge->input_words) =
            (InputWord){word, words->documents, input, words->variant};
        while (input->new_variants.count <= (Size) words->variant)
            *ARRAY_PUSH(input->new_variants) = NO_VARIANT;
    }
}

static void
number_words(TermMerge *merge)
{
    InputWord *words = merge->input_words.items;
    Size count = merge->input_words.count;

    ARRAY_SORT(merge->input_words, compare_input_word_texts);
    for (Size first = 0, end; first < count; first = end)
    {
        uint64 documents = 0;

        for (end = first; end < count && key_equals(words[end].word, words[first].word); end++)
            documents += words[end].documents;
        for (Size i = first; i < end; i++)
            words[i].documents = documents;
    }
    ARRAY_SORT(merge->input_words, compare_input_words);
    merge->words.count = 0;
    for (Size i = 0; i < count; i++)
    {
        if (i == 0 || !key_equals(words[i].word, words[i - 1].word))
            *ARRAY_PUSH(merge->words) = words[i].word;
        words[i].input->new_variants.items[words[i].variant] = merge->words.count - 1;
    }
}

static void
write_pending(TermMerge *merge)
{
    term_writer_add(merge->writer, merge->occurrences, merge->pending);
    merge->pending = 0;
}

static void
copy_posting(TermMerge *merge, TermInput *input, uint32 document, uint32 new_document)
{
    Segment *segment = &input->input->segment;
    ShortFloat length = segment_document_length(segment, document);
    uint32 frequency = postings_frequency(input->postings);
    const PositionReader *reader = postings_positions(input->postings, true);

    for (Size i = 0; i < reader->positions.count; i++)
    {
        uint32 variant = reader->variants.items[i];

        if (variant >= input->new_variants.count ||
            input->new_variants.items[variant] == NO_VARIANT)
            segment_damaged(segment, "a position's word is missing");

        /* Only the sum of the weights is known, so the first occurrence carries it all. */
        merge->occurrences[merge->pending++] =
            (Occurrence){new_document, reader->positions.items[i],
                         input->new_variants.items[variant], i == 0 ? frequency : 0, length};
        if (merge->pending == OCCURRENCE_BATCH)
            write_pending(merge);
    }
}

static void
copy_postings(TermMerge *merge, TermInput *input)
{
    Postings *postings = input->postings;

    postings_start(postings, &input->entry);
    for (uint32 document = postings_seek(postings, 0); document != NO_DOCUMENT;
         document = postings_next(postings))
    {
        uint32 new_document = merge_renumber(input->input, document);

        /* Waiting for each length in turn would be a quarter of a merge. */
        for (int i = 0; postings->at == 0 && i < postings->size; i++)
            segment_prefetch_length(postings->segment, postings->documents[i]);
        if (new_document != NO_DOCUMENT)
            copy_posting(merge, input, document, new_document);
    }
}

static void
merge_term(TermMerge *merge, Key term)
{
    const RecordUnion *walk = &merge->walk;

    MemoryContextReset(merge->word_context);
    merge->input_words.count = 0;
    for (int i = 0; i < walk->holder_count; i++)
    {
        TermInput *input = &merge->inputs[walk->holders[i]];

        input->entry = dictionary_entry(&walk->cursors[walk->holders[i]]);
        gather_words(merge, input, term);
    }
    number_words(merge);
    term_writer_start(merge->writer, term, merge->words.items, merge->words.count);
    for (int i = 0; i < walk->holder_count; i++)
        copy_postings(merge, &merge->inputs[walk->holders[i]]);
    write_pending(merge);
    term_writer_end(merge->writer);
}

/* A word that the last merge dropped loses its pointer in this one. */
static void
merge_irregular_word(TermMerge *merge, Key key)
{
    for (int i = 0; i < merge->walk.holder_count; i++)
    {
        TermInput *input = &merge->inputs[merge->walk.holders[i]];
        Key word;
        Key term;

        split_irregular_word_key(&input->input->segment, key, &word, &term);
        input->entry = dictionary_find(&input->finder, term);
        words_start(&input->words, term, &input->entry);
        if (words_find(&input->words, word))
        {
            term_writer_add_irregular_word(merge->writer, key);
            return;
        }
    }
}

void
merge_terms(MergeInput *inputs, int count, Output *output)
{
    TermMerge *merge = palloc0(sizeof(TermMerge));
    RecordCursor *cursors = palloc(count * sizeof(RecordCursor));

    merge->inputs = palloc0(count * sizeof(TermInput));
    merge->writer = term_writer_begin(output);
    merge->word_context =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index words", ALLOCSET_DEFAULT_SIZES);
    for (int i = 0; i < count; i++)
    {
        Segment *segment = &inputs[i].segment;

        merge->inputs[i].input = &inputs[i];
        merge->inputs[i].postings = postings_create(segment);
        words_init(&merge->inputs[i].words, segment);
        dictionary_open(&merge->inputs[i].finder, segment);
        dictionary_open(&cursors[i], segment);
    }
    for (record_union_begin(&merge->walk, cursors, count); record_union_next(&merge->walk);)
    {
        Key key = record_union_key(&merge->walk);

        if (key.length > 0 && key.bytes[0] == IRREGULAR_WORD_MARK)
            merge_irregular_word(merge, key);
        else
            merge_term(merge, key);
    }
    term_writer_finish(merge->writer);
}
