#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "index/deletes.h"
#include "index/keys.h"
#include "search/visibility.h"

constexpr int BATCH_KEYS = 65536;
constexpr int BATCH_BYTES = 4 * 1024 * 1024;

typedef struct RowName
{
    int32 source;
    int32 join;
    Key key;
} RowName;

typedef struct ReadableRow
{
    RowName name;
    uint32 hash;
    char status;
} ReadableRow;

#define SH_PREFIX ReadableRows
#define SH_ELEMENT_TYPE ReadableRow
#define SH_KEY_TYPE RowName
#define SH_KEY name
#define SH_HASH_KEY(table, name) key_hash((name).source ^ (name).join << 16, (name).key)
#define SH_EQUAL(table, a, b)                                                                      \
    ((a).source == (b).source && (a).join == (b).join && key_equals((a).key, (b).key))
#define SH_STORE_HASH
#define SH_GET_HASH(table, row) (row)->hash
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* One source's or join's rows, as the caller's policies let them through. */
typedef struct RowCheck
{
    Searcher *searcher;
    int32 source;
    int32 join;

    /* Keys wait here, since many are far cheaper to look up together than one by one. */
    MemoryContext batch_context;
    StringInfoData bytes;
    ARRAY_OF(Key) keys;
} RowCheck;

static void
show_batch(RowCheck *check)
{
    MemoryContext caller = MemoryContextSwitchTo(check->batch_context);
    Pairs hashes = {};
    const char *bytes = check->bytes.data;

    ARRAY_RESERVE(hashes, check->keys.count);
    for (Key *key = check->keys.items; hashes.count < check->keys.count; bytes += key++->length)
    {
        key->bytes = bytes;
        hashes.items[hashes.count] = pair_of(key_hash(check->source, *key), hashes.count);
        hashes.count++;
    }
    pairs_sort_by_first(hashes.items, hashes.count);
    foreach_view (view, check->searcher)
        segment_mark_keys(&view->segment, check->source, check->keys.items, &hashes, view->visible);
    check->keys.count = check->bytes.len = 0;
    MemoryContextSwitchTo(caller);
    MemoryContextReset(check->batch_context);
}

static void
show_document(Key key, void *context)
{
    RowCheck *check = context;

    *ARRAY_PUSH(check->keys) = (Key){nullptr, key.length};
    append_bytes(&check->bytes, key.bytes, key.length);
    if (check->keys.count == BATCH_KEYS || check->bytes.len >= BATCH_BYTES)
        show_batch(check);
}

static void
show_joined_row(Key key, void *context)
{
    const RowCheck *check = context;
    MemoryContext caller = MemoryContextSwitchTo(check->searcher->context);
    bool found;

    ReadableRows_insert(check->searcher->readable_rows,
                        (RowName){check->source, check->join, key_copy(key)}, &found);
    MemoryContextSwitchTo(caller);
}

static void
show_readable_rows(Searcher *searcher)
{
    RowCheck check = {searcher, .batch_context = AllocSetContextCreate(
                                    searcher->context, "sync_index keys", ALLOCSET_DEFAULT_SIZES)};

    searcher->readable_rows = ReadableRows_create(searcher->context, 16, nullptr);
    initStringInfo(&check.bytes);
    ARRAY_RESERVE(check.keys, 1);
    for (int i = 0; i < searcher->scope->source_count; i++)
    {
        const ScopeSource *source = &searcher->scope->sources[i];

        check.source = source->id;
        for (check.join = -1;
             (check.join = bms_next_member(source->checked_parts, check.join)) >= 0;)
            scope_visit_readable(source, check.join, nullptr, 0,
                                 check.join == OWN_ROWS ? show_document : show_joined_row, &check);
        if (check.keys.count > 0)
            show_batch(&check);
    }
}

/* Shows the sources that need no check of their rows. Returns whether those are all there are. */
static bool
show_whole_sources(View *view)
{
    Segment *segment = &view->segment;
    bool shows_all = true;

    for (SourceRun run = {}; run.to < segment->info.documents;)
    {
        CHECK_FOR_INTERRUPTS();
        run = segment_source_run(segment, run.to);

        int source = searcher_find_source(view->searcher, run.source);

        if (source >= 0 &&
            !bms_is_member(OWN_ROWS, view->searcher->scope->sources[source].checked_parts))
            bitmap_set_range(view->visible, run.from, run.to);
        else
            shows_all = false;
    }
    return shows_all;
}

/* Returns how many documents stay visible. */
static uint64
hide_deleted(View *view)
{
    Size words = BITMAP_WORDS(view->segment.info.documents);

    for (uint32 word = 0; word < words && view->segment.info.deleted > 0; word++)
        view->visible[word] &= ~deletes_word(&view->segment, word);
    return pg_popcount((const char *) view->visible, words * sizeof(uint64));
}

void
visibility_restrict(Searcher *searcher)
{
    const Scope *scope = searcher->scope;
    uint64 documents = 0;

    for (int i = 0; i < scope->source_count; i++)
        searcher->hides_spans |= visibility_hides_spans(&scope->sources[i]);
    foreach_view (view, searcher)
    {
        view->visible = bitmap_create(view->segment.info.documents);
        searcher->hides_documents |= !show_whole_sources(view);
    }
    store_expect_one_pass(searcher->store, true);
    show_readable_rows(searcher);
    store_expect_one_pass(searcher->store, false);
    foreach_view (view, searcher)
        documents += hide_deleted(view);

    /* Otherwise only attributes are hidden, and the stored counts will do. */
    if (searcher_hides(searcher))
        searcher->documents = documents;
}

bool
visibility_hides_joined_rows(const ScopeSource *source)
{
    return bms_next_member(source->checked_parts, OWN_ROWS) >= 0;
}

bool
visibility_hides_spans(const ScopeSource *source)
{
    return source->hidden_fields != nullptr || visibility_hides_joined_rows(source);
}

static bool
row_is_readable(const View *view, const ScopeSource *source, const JoinedRow *row)
{
    return layout_shows_row(&view->layout, row->parent) &&
           (!bms_is_member(row->join, source->checked_parts) ||
            ReadableRows_lookup(view->searcher->readable_rows,
                                (RowName){source->id, row->join, row->key}));
}

static bool
field_is_hidden(const ScopeSource *source, int field)
{
    return field >= source->field_count || source->field_names[field][0] == '\0' ||
           bms_is_member(field, source->hidden_fields);
}

void
visibility_read_layout(View *view, int source_number)
{
    const ScopeSource *source = &view->searcher->scope->sources[source_number];
    bool checks_rows = visibility_hides_joined_rows(source);
    Layout *layout = &view->layout;

    layout_read(layout, &view->documents, checks_rows);
    for (Size i = 0; i < layout->rows.count; i++)
        if (!row_is_readable(view, source, &layout->rows.items[i]))
            layout->rows.items[i].key.bytes = nullptr;
    for (Size i = 0; i < layout->spans.count; i++)
    {
        StoredSpan *span = &layout->spans.items[i];

        if (field_is_hidden(source, span->field) ||
            (checks_rows && !layout_shows_row(layout, span->row)))
            span->weight = 0;
    }
}
