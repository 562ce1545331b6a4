#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "index/deletes.h"
#include "index/postings.h"
#include "index/tiers.h"
#include "index/writer_state.h"

/* Keeps a batch's tokens and documents countable in 31 bits. */
constexpr Size MAX_BATCH_MEMORY = (Size) 2047 * 1024 * 1024;

typedef struct StoredDocument
{
    int segment; /* -1 if there is none */
    uint32 number;
} StoredDocument;

static SegmentSet
open_segments(Store *store, const Manifest *manifest)
{
    SegmentSet set = {manifest->count, palloc(manifest->count * sizeof(Segment)),
                      palloc(manifest->count * sizeof(KeyFinder))};

    for (int i = 0; i < set.count; i++)
    {
        segment_open(&set.segments[i], store, &manifest->segments[i]);
        key_finder_open(&set.finders[i], &set.segments[i]);
    }
    return set;
}

static Marks *
create_marks(const SegmentSet *set)
{
    Marks *marks = palloc(set->count * sizeof(Marks));

    for (int i = 0; i < set->count; i++)
        marks[i] = palloc0(deletes_page_count(&set->segments[i].info) * sizeof(uint64 *));
    return marks;
}

static inline bool
is_marked(const Marks *marks, StoredDocument document)
{
    const uint64 *page = marks[document.segment][document.number / DOCUMENTS_PER_DELETES_PAGE];

    return page && bitmap_test(page, document.number % DOCUMENTS_PER_DELETES_PAGE);
}

static inline void
mark(IndexWriter *writer, Marks *marks, StoredDocument document)
{
    uint64 **page = &marks[document.segment][document.number / DOCUMENTS_PER_DELETES_PAGE];

    if (!*page)
        *page = MemoryContextAllocZero(writer->context, DOCUMENTS_PER_DELETES_PAGE / 8);
    bitmap_set(*page, document.number % DOCUMENTS_PER_DELETES_PAGE);
}

static void
delete_stored(IndexWriter *writer, StoredDocument document)
{
    mark(writer, writer->deleted, document);
    writer->has_deleted = true;
}

IndexWriter *
writer_begin(int32 index, Analyzer *analyzer, Size memory, const Manifest *stored)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index writer", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    IndexWriter *writer = palloc0(sizeof(IndexWriter));

    writer->context = context;
    writer->store = store_open_for_writing(index);
    writer->analyzer = analyzer;
    writer->memory = Min(memory, MAX_BATCH_MEMORY);

    Manifest manifest = stored ? *stored : manifest_read(writer->store);

    writer->stored = open_segments(writer->store, &manifest);
    writer->seen = create_marks(&writer->stored);
    writer->deleted = create_marks(&writer->stored);
    writer->batch = batch_create(analyzer);
    writer->written.segments = palloc(MAX_SEGMENTS * sizeof(SegmentInfo));
    writer->written_context =
        AllocSetContextCreate(context, "sync_index written", ALLOCSET_DEFAULT_SIZES);
    MemoryContextSwitchTo(caller);
    return writer;
}

IndexWriter *
index_writer_begin(int32 index, Analyzer *analyzer, Size memory)
{
    return writer_begin(index, analyzer, memory, nullptr);
}

static StoredDocument
find_stored(IndexWriter *writer, int32 source, Key key)
{
    StoredDocument found = {
        key_finders_find(writer->stored.finders, writer->stored.count, source, key), 0};

    if (found.segment >= 0)
    {
        found.number = writer->stored.finders[found.segment].documents.number;
        if (is_marked(writer->deleted, found))
            found.segment = -1;
    }
    return found;
}

static bool
has_added(IndexWriter *writer, int32 source, Key key)
{
    SegmentSet *set = &writer->written_set;

    if (set->count != writer->written.count)
    {
        MemoryContext caller = MemoryContextSwitchTo(writer->written_context);

        *set = open_segments(writer->store, &writer->written);
        MemoryContextSwitchTo(caller);
    }
    return batch_contains(writer->batch, source, key) ||
           key_finders_find(set->finders, set->count, source, key) >= 0;
}

static Verdict
judge(IndexWriter *writer, const Document *document, bool key_is_fresh, StoredDocument *stored)
{
    *stored = find_stored(writer, document->source, document->key);
    if (stored->segment < 0)
        return !key_is_fresh && has_added(writer, document->source, document->key) ? VERDICT_SEEN
                                                                                   : VERDICT_NEW;
    if (is_marked(writer->seen, *stored))
        return VERDICT_SEEN;
    mark(writer, writer->seen, *stored);
    return documents_signature(&writer->stored.finders[stored->segment].documents) ==
                   document->signature
               ? VERDICT_UNCHANGED
               : VERDICT_CHANGED;
}

static void
check_document_count(const IndexWriter *writer)
{
    uint64 documents = 0;

    for (int i = 0; i < writer->stored.count; i++)
        documents += writer->stored.segments[i].info.documents;
    for (int i = 0; i < writer->written.count; i++)
        documents += writer->written.segments[i].documents;
    if (documents > MAX_DOCUMENTS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a domain cannot hold more than %d documents", MAX_DOCUMENTS),
                errhint("Spread the sources over several domains."));
}

void
writer_add_segment(IndexWriter *writer, SegmentInfo info)
{
    writer->written.segments[writer->written.count++] = info;
    writer->written_set.count = 0;
    MemoryContextReset(writer->written_context);
    check_document_count(writer);
}

void
writer_write_batch(IndexWriter *writer)
{
    SegmentInfo info = batch_write(writer->batch, writer->store, writer->memory);

    batch_destroy(writer->batch);
    writer->batch = nullptr;
    writer->written_bytes += info.bytes;
    if (writer->store->send)
        writer->store->send(info.id, SEGMENT_IS_COMPLETE, &info, sizeof(info));
    else
        writer_add_segment(writer, info);
}

void
writer_make_room(IndexWriter *writer)
{
    MemoryContext caller = MemoryContextSwitchTo(writer->context);

    writer_write_batch(writer);
    writer->batch = batch_create(writer->analyzer);

    /* The analyzer's cache saves stemming common words again, while it leaves room for more. */
    if (batch_memory(writer->batch) > writer->memory / 2)
        analyzer_forget(writer->analyzer);
    tiers_merge_during_run(writer->store, &writer->written, writer->memory);
    MemoryContextSwitchTo(caller);
}

Verdict
index_writer_put(IndexWriter *writer, const Document *document, bool key_is_fresh)
{
    StoredDocument stored;
    Verdict verdict = judge(writer, document, key_is_fresh, &stored);

    if (verdict == VERDICT_CHANGED)
        delete_stored(writer, stored);
    if (verdict == VERDICT_CHANGED || verdict == VERDICT_NEW)
    {
        batch_add(writer->batch, document);
        if (batch_memory(writer->batch) >= writer->memory)
            writer_make_room(writer);
    }
    return verdict;
}

Verdict
index_writer_compare(IndexWriter *writer, const Document *document)
{
    StoredDocument stored;

    return judge(writer, document, false, &stored);
}

bool
index_writer_keep(IndexWriter *writer, int32 source, Key key)
{
    StoredDocument stored = find_stored(writer, source, key);

    if (stored.segment < 0)
        return has_added(writer, source, key);
    mark(writer, writer->seen, stored);
    return true;
}

bool
index_writer_delete_unseen(IndexWriter *writer, int32 source, Key key)
{
    StoredDocument stored = find_stored(writer, source, key);

    if (stored.segment < 0 || is_marked(writer->seen, stored))
        return false;
    delete_stored(writer, stored);
    return true;
}

static bool
is_live(IndexWriter *writer, StoredDocument document)
{
    return !is_marked(writer->deleted, document) &&
           !segment_is_deleted(&writer->stored.segments[document.segment], document.number);
}

/* What a visitor is called for. It has cursors of its own, as the visitor may call the writer. */
typedef struct Visit
{
    IndexWriter *writer;
    int32 source;
    Key dictionary_key;
    KeyVisitor visit;
    void *context;
    MemoryContext caller;
    int64 count;
} Visit;

static void
call_visitor(Visit *visit, Key key)
{
    MemoryContext own = MemoryContextSwitchTo(visit->caller);

    CHECK_FOR_INTERRUPTS();
    visit->visit(key, visit->context);
    MemoryContextSwitchTo(own);
}

static void
visit_document(Visit *visit, RecordCursor *documents, uint32 document)
{
    records_move_to(documents, document);
    call_visitor(visit, records_key(documents));
}

/* With a joined key, visit->dictionary_key is that row's. */
static void
visit_segments(Visit *visit, uint16 join, const Key *joined_key, void (*in_segment)(Visit *, int))
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index visit", ALLOCSET_DEFAULT_SIZES);
    StringInfoData key;

    visit->caller = MemoryContextSwitchTo(context);
    if (joined_key)
    {
        initStringInfo(&key);
        append_joined_row_key(&key, visit->source, join, *joined_key);
        visit->dictionary_key = buffer_key(&key);
    }
    for (int i = 0; i < visit->writer->stored.count; i++)
        in_segment(visit, i);
    MemoryContextSwitchTo(visit->caller);
    MemoryContextDelete(context);
}

static void
sweep_segment(Visit *visit, int number)
{
    IndexWriter *writer = visit->writer;
    Segment *segment = &writer->stored.segments[number];
    RecordCursor documents;

    documents_open(&documents, segment);
    for (SourceRun run = {}; run.to < segment->info.documents;)
    {
        CHECK_FOR_INTERRUPTS();
        run = segment_source_run(segment, run.to);
        for (StoredDocument document = {number, run.from};
             run.source == visit->source && document.number < run.to; document.number++)
        {
            if (is_marked(writer->seen, document) || !is_live(writer, document))
                continue;
            delete_stored(writer, document);
            visit->count++;
            if (visit->visit)
                visit_document(visit, &documents, document.number);
        }
    }
}

int64
index_writer_sweep(IndexWriter *writer, int32 source, KeyVisitor visit, void *context)
{
    Visit sweep = {.writer = writer, .source = source, .visit = visit, .context = context};

    visit_segments(&sweep, 0, nullptr, sweep_segment);
    return sweep.count;
}

static void
visit_owners(Visit *visit, int number)
{
    Segment *segment = &visit->writer->stored.segments[number];
    RecordCursor cursor;

    dictionary_open(&cursor, segment);

    TermEntry entry = dictionary_find(&cursor, visit->dictionary_key);

    if (entry.documents == 0)
        return;

    Postings *postings = postings_create(segment);

    documents_open(&cursor, segment);
    postings_start(postings, &entry);
    for (uint32 owner = postings_seek(postings, 0); owner != NO_DOCUMENT;
         owner = postings_next(postings))
        if (is_live(visit->writer, (StoredDocument){number, owner}))
            visit_document(visit, &cursor, owner);
}

void
index_writer_owners(IndexWriter *writer, int32 source, uint16 join, Key joined_key,
                    KeyVisitor visit, void *context)
{
    Visit owners = {.writer = writer, .source = source, .visit = visit, .context = context};

    visit_segments(&owners, join, &joined_key, visit_owners);
}

static void
visit_joined_keys(Visit *visit, int number)
{
    Key prefix = visit->dictionary_key;
    RecordCursor cursor;

    dictionary_open(&cursor, &visit->writer->stored.segments[number]);
    for (bool more = records_seek(&cursor, prefix);
         more && key_starts_with(records_key(&cursor), prefix); more = records_next(&cursor))
        call_visitor(visit, (Key){cursor.key.data + prefix.length, cursor.key.len - prefix.length});
}

void
index_writer_joined_keys(IndexWriter *writer, int32 source, uint16 join, KeyVisitor visit,
                         void *context)
{
    Visit keys = {.writer = writer, .source = source, .visit = visit, .context = context};

    visit_segments(&keys, join, &(Key){"", 0}, visit_joined_keys);
}

static bool
has_marks(const Segment *segment, Marks marks)
{
    for (uint32 page = 0; page < deletes_page_count(&segment->info); page++)
        if (marks[page])
            return true;
    return false;
}

/* Stores the deletes, and adds the stored segments that still have documents to the written. */
static void
keep_stored_segments(IndexWriter *writer)
{
    for (int i = 0; i < writer->stored.count; i++)
    {
        Segment *segment = &writer->stored.segments[i];

        if (has_marks(segment, writer->deleted[i]))
            deletes_add(segment, writer->deleted[i]);
        if (segment->info.deleted < segment->info.documents)
            writer->written.segments[writer->written.count++] = segment->info;
        else
            store_remove_segment(writer->store, segment->info.id);
    }
}

void
index_writer_finish(IndexWriter *writer, bool merge_all)
{
    MemoryContext caller = MemoryContextSwitchTo(writer->context);
    Manifest *manifest = &writer->written;

    if (writer->batch->documents.count > 0)
        writer_write_batch(writer);
    if (manifest->count > 0 || writer->has_deleted || merge_all)
    {
        manifest->segments = repalloc(manifest->segments, 2 * MAX_SEGMENTS * sizeof(SegmentInfo));
        keep_stored_segments(writer);
        if (merge_all)
            tiers_merge_all(writer->store, manifest, writer->memory);
        else
            tiers_merge_after_run(writer->store, manifest, writer->written_bytes, writer->memory);
        manifest_write(writer->store, manifest);
        CommandCounterIncrement();
    }
    MemoryContextSwitchTo(caller);
    index_writer_discard(writer);
}

void
index_writer_discard(IndexWriter *writer)
{
    store_close(writer->store);
    MemoryContextDelete(writer->context);
}
