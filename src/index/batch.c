#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "index/batch.h"
#include "index/dictionary.h"
#include "index/invert.h"
#include "index/keys.h"

constexpr int KEPT_BLOCK_BYTES = 4096;

/* Per document: the sorted key hashes, and its share of the spools. */
constexpr int WRITING_BYTES_PER_DOCUMENT = 32;

typedef struct BatchKey
{
    uint32 document;
    char status;
} BatchKey;

/* Stands for the key being looked up, which is kept just past the batch's last document. */
static inline const BatchDocument *
document_at(void *batch, uint32 document)
{
    return &((Batch *) batch)->documents.items[document];
}

static inline Key
key_of(const BatchDocument *document)
{
    return (Key){document->bytes, document->key_length};
}

static inline bool
have_same_key(const BatchDocument *a, const BatchDocument *b)
{
    return a->hash == b->hash && a->source == b->source && key_equals(key_of(a), key_of(b));
}

#define SH_PREFIX BatchKeys
#define SH_ELEMENT_TYPE BatchKey
#define SH_KEY_TYPE uint32
#define SH_KEY document
#define SH_HASH_KEY(table, key) document_at((table)->private_data, key)->hash
#define SH_EQUAL(table, a, b)                                                                      \
    have_same_key(document_at((table)->private_data, a), document_at((table)->private_data, b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

static inline int
compare_sorted_keys(const SortedKey *a, const SortedKey *b)
{
    int order = compare_sorted_bytes(a, b);

    return order != 0 ? order : COMPARE_NUMBERS(a->number, b->number);
}

#define ST_SORT sort_keys
#define ST_ELEMENT_TYPE SortedKey
#define ST_COMPARE(a, b) compare_sorted_keys(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE
#define ST_DEFINE
#include "lib/sort_template.h"

Batch *
batch_create(Analyzer *analyzer)
{
    MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "sync_index batch", 0,
                                                  ALLOCSET_DEFAULT_INITSIZE, 64 * 1024);
    MemoryContext caller = MemoryContextSwitchTo(context);
    Batch *batch = palloc0(sizeof(Batch));

    batch->context = context;
    batch->analyzer = analyzer;
    initStringInfo(&batch->scratch);
    MemoryContextSwitchTo(caller);
    return batch;
}

void
batch_destroy(Batch *batch)
{
    MemoryContextDelete(batch->context);
}

Key
batch_keep(Batch *batch, Key bytes)
{
    if (!batch->free_bytes || bytes.length > batch->free_byte_count)
    {
        batch->free_byte_count = Max(bytes.length, KEPT_BLOCK_BYTES);
        batch->free_bytes = MemoryContextAlloc(batch->context, batch->free_byte_count);
    }

    Key kept = {memcpy(batch->free_bytes, bytes.bytes, bytes.length), bytes.length};

    batch->free_bytes += bytes.length;
    batch->free_byte_count -= bytes.length;
    return kept;
}

static void
refuse_document(const char *detail)
{
    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("document is too large to index"), errdetail_internal("%s", detail));
}

/* Appends the text's tokens, and returns how many positions they take. */
static uint32
add_tokens(Batch *batch, const Span *span)
{
    const Token *tokens;
    uint32 words = 0;

    analyzer_start(batch->analyzer, span->text, span->length);
    for (int count; (count = analyzer_next(batch->analyzer, &tokens)) > 0;)
    {
        Size most = batch->tokens.count + count + (tokens[count - 1].position + 1 - words);

        if (most > PG_INT32_MAX)
            refuse_document("It has more than a billion words.");
        ARRAY_RESERVE(batch->tokens, most);

        uint32 *to = batch->tokens.items + batch->tokens.count;

        for (int i = 0; i < count; i++)
        {
            for (; unlikely(words < tokens[i].position); words++)
                *to++ = NO_FORM;
            *to++ = (tokens[i].form + 1) | (tokens[i].position < words ? AT_SAME_POSITION : 0);
            words = tokens[i].position + 1;
        }
        batch->tokens.count = to - batch->tokens.items;
    }
    return words;
}

/* Analyzes the document into batch->spans, and returns its length. */
static ShortFloat
add_spans(Batch *batch, const Document *document)
{
    uint64 position = 0;
    uint64 total_weight = 0;

    batch->spans.count = 0;
    for (int i = 0; i < document->span_count; i++)
    {
        const Span *span = &document->spans[i];
        uint32 words = add_tokens(batch, span);
        double weight = Max(MIN_FIELD_WEIGHT, Min(span->weight, MAX_FIELD_WEIGHT));
        StoredSpan stored = {words, (uint32) (weight * UNIT_WEIGHT + 0.5), span->field, span->row};

        if (words == 0)
            continue;
        *ARRAY_PUSH(batch->spans) = stored;
        *ARRAY_PUSH(batch->span_facts) =
            (SpanFacts){batch->documents.count, stored.weight, 0, batch->word_count, position};
        batch->word_count += words;
        batch->has_weights |= stored.weight != UNIT_WEIGHT;
        total_weight += (uint64) words * stored.weight;
        position += words + 1;
        if (position > PG_INT32_MAX)
            refuse_document("It has more than a billion words.");
    }

    ShortFloat length = length_of_weight(total_weight);

    for (Size i = batch->span_facts.count - batch->spans.count; i < batch->span_facts.count; i++)
        batch->span_facts.items[i].length = length;
    return length;
}

static void
check_key(Key key)
{
    if (key.length > MAX_KEY_BYTES)
        refuse_document("A key is longer than " CppAsString2(MAX_KEY_BYTES) " bytes.");
}

static void
add_joined_rows(Batch *batch, const Document *document)
{
    for (int i = 0; i < document->joined_row_count; i++)
    {
        const JoinedRow *row = &document->joined_rows[i];

        check_key(row->key);
        batch->scratch.len = 0;
        append_joined_row_key(&batch->scratch, document->source, row->join, row->key);
        *ARRAY_PUSH(batch->joined_rows) =
            sorted_key(batch_keep(batch, buffer_key(&batch->scratch)), batch->documents.count);
    }
}

void
batch_add(Batch *batch, const Document *document)
{
    MemoryContext caller = MemoryContextSwitchTo(batch->context);
    StringInfo bytes = &batch->scratch;
    BatchDocument added = {.key_length = document->key.length,
                           .source = document->source,
                           .hash = key_hash(document->source, document->key)};

    check_key(document->key);
    added.length = add_spans(batch, document);
    add_joined_rows(batch, document);
    batch_add_values(batch, document);
    bytes->len = 0;
    append_bytes(bytes, document->key.bytes, document->key.length);
    append64(bytes, document->signature);
    layout_append(bytes, batch->spans.items, batch->spans.count, document->joined_rows,
                  document->joined_row_count);
    added.bytes = batch_keep(batch, buffer_key(bytes)).bytes;
    added.details_length = bytes->len - added.key_length;
    *ARRAY_PUSH(batch->documents) = added;
    MemoryContextSwitchTo(caller);
}

bool
batch_contains(Batch *batch, int32 source, Key key)
{
    Size count = batch->documents.count;
    bool found;

    if (count == 0 || key.length > MAX_KEY_BYTES)
        return false;
    if (!batch->keys)
        batch->keys = BatchKeys_create(batch->context, count, batch);
    for (uint32 document = batch->keys->members; document < count; document++)
        BatchKeys_insert(batch->keys, document, &found);
    ARRAY_RESERVE(batch->documents, count + 1);
    batch->documents.items[count] = (BatchDocument){.bytes = key.bytes,
                                                    .key_length = key.length,
                                                    .source = source,
                                                    .hash = key_hash(source, key)};
    return BatchKeys_lookup(batch->keys, count) != nullptr;
}

Size
batch_memory(const Batch *batch)
{
    return MemoryContextMemAllocated(batch->context, false) + analyzer_memory(batch->analyzer) +
           batch->documents.count * WRITING_BYTES_PER_DOCUMENT + invert_memory(batch);
}

static void
write_documents(const Batch *batch, Output *output)
{
    DocumentWriter writer;

    documents_begin(&writer, output);
    for (Size i = 0; i < batch->documents.count; i++)
    {
        const BatchDocument *document = &batch->documents.items[i];
        Key details = {document->bytes + document->key_length, document->details_length};

        documents_add(&writer, document->source, key_of(document), details, document->length);
    }
    documents_finish(&writer);
}

static void
write_key_hashes(const Batch *batch, Output *output)
{
    Size count = batch->documents.count;
    Pair *entries = allocate_array(count, sizeof(Pair));
    uint64 start = output->info.bytes;

    for (Size i = 0; i < count; i++)
        entries[i] = pair_of(batch->documents.items[i].hash, i);
    pairs_sort_by_first(entries, count);
    for (Size i = 0; i < count; i++)
        output_write64(output, entries[i]);
    output_end_section(output, SECTION_NAME(SECTION_KEY_HASHES), start, count);
    pfree(entries);
}

SegmentInfo
batch_write(Batch *batch, Store *store, Size memory)
{
    MemoryContext caller = MemoryContextSwitchTo(batch->context);
    Output *output = output_begin(store, memory);

    output->has_weights = batch->has_weights;
    write_documents(batch, output);
    write_key_hashes(batch, output);
    batch_write_columns(batch, output);
    invert_batch(batch, output);

    SegmentInfo info = output_finish(output);

    MemoryContextSwitchTo(caller);
    return info;
}
