#include "postgres.h"

#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "text/cache.h"
#include "text/forms.h"
#include "text/splitter.h"

constexpr int MAX_BATCH_TOKENS = 1024;

/* Past this, the analyzers for queries start again. */
constexpr int QUERY_CACHE_BYTES = 8 * 1024 * 1024;

struct Analyzer
{
    Oid language;
    Dictionaries dictionaries;
    FormCache cache;
    MemoryContext word_context; /* for the analysis of one new word */
    MemoryContext text_context; /* for the current text, where it had to be converted */

    uint32 positions; /* taken so far in the text */
    int next_word;    /* in the splitter's batch */
    Splitter splitter;
    SpellingKey keys[MAX_BATCH_WORDS];
    Token tokens[MAX_BATCH_TOKENS];
};

/* The analyzers for queries, one a language, and whether a catalog has changed under them. */
static MemoryContext query_context;
static List *query_analyzers;
static bool query_analyzers_are_stale;

Analyzer *
analyzer_create(Oid language)
{
    Dictionaries dictionaries = dictionaries_of(language);
    Analyzer *analyzer = palloc(sizeof(Analyzer));

    analyzer->language = language;
    analyzer->dictionaries = dictionaries;
    analyzer->word_context =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index word", ALLOCSET_DEFAULT_SIZES);
    analyzer->text_context =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index text", ALLOCSET_SMALL_SIZES);
    cache_reset(&analyzer->cache, AllocSetContextCreate(CurrentMemoryContext, "sync_index forms", 0,
                                                        ALLOCSET_DEFAULT_INITSIZE, 256 * 1024));
    analyzer_start(analyzer, "", 0);
    return analyzer;
}

void
analyzer_start(Analyzer *analyzer, const char *text, size_t length)
{
    MemoryContextReset(analyzer->text_context);

    MemoryContext caller = MemoryContextSwitchTo(analyzer->text_context);

    splitter_start(&analyzer->splitter, server_to_utf8((Slice){text, length}));
    MemoryContextSwitchTo(caller);
    analyzer->positions = 0;
    analyzer->next_word = analyzer->splitter.count = 0;
}

static pg_noinline FormRange
learn(Analyzer *analyzer, SpellingKey key, Slice spelling)
{
    WordForms found;

    MemoryContextReset(analyzer->word_context);

    MemoryContext caller = MemoryContextSwitchTo(analyzer->word_context);

    find_forms(&analyzer->dictionaries, spelling, &found);
    MemoryContextSwitchTo(caller);
    return cache_add(&analyzer->cache, key, spelling, found.forms, found.count);
}

static inline FormRange
find_or_learn(Analyzer *analyzer, SpellingKey key, Slice spelling)
{
    FormRange forms;

    if (likely(cache_find(&analyzer->cache, key, spelling, &forms)))
        return forms;
    return learn(analyzer, key, spelling);
}

FormRange
analyzer_look_up(Analyzer *analyzer, Slice spelling)
{
    return find_or_learn(analyzer, cache_key(&analyzer->cache, spelling, spelling.length),
                         spelling);
}

/* Starts all of a batch's slots on their way from memory before the first is needed. */
static void
make_keys(Analyzer *analyzer, const Splitter *splitter)
{
    Slice text = splitter->text;
    int count = splitter->count;

    for (int i = 0; i < count; i++)
    {
        Word word = splitter->words[i];
        SpellingKey key =
            cache_key(&analyzer->cache, word_spelling(text, word), text.length - word.start);

        cache_prefetch(&analyzer->cache, key);
        analyzer->keys[i] = key;
    }
}

void
analyzer_look_up_batch(Analyzer *analyzer, const Splitter *splitter, FormRange *forms)
{
    make_keys(analyzer, splitter);
    for (int i = 0; i < splitter->count; i++)
        forms[i] = find_or_learn(analyzer, analyzer->keys[i],
                                 word_spelling(splitter->text, splitter->words[i]));
}

static int
make_tokens(Analyzer *analyzer)
{
    Slice text = analyzer->splitter.text;
    int word_count = analyzer->splitter.count;
    uint32 positions = analyzer->positions;
    int count = 0;
    int i = analyzer->next_word;

    for (; i < word_count && count <= MAX_BATCH_TOKENS - MAX_TERMS_PER_WORD; i++)
    {
        Word word = analyzer->splitter.words[i];
        FormRange forms = find_or_learn(analyzer, analyzer->keys[i], word_spelling(text, word));

        positions += word.kind != WORD_PAIR;
        for (uint32 n = 0; n < forms.count; n++)
            analyzer->tokens[count++] = (Token){forms.first + n, positions - 1};
    }
    analyzer->next_word = i;
    analyzer->positions = positions;
    return count;
}

int
analyzer_next(Analyzer *analyzer, const Token **tokens)
{
    *tokens = analyzer->tokens;
    if (analyzer->next_word == analyzer->splitter.count)
    {
        analyzer->next_word = 0;
        splitter_next(&analyzer->splitter);
        make_keys(analyzer, &analyzer->splitter);
    }
    return make_tokens(analyzer);
}

uint32
analyzer_form_count(const Analyzer *analyzer)
{
    return analyzer->cache.form_count;
}

Form
analyzer_form(const Analyzer *analyzer, uint32 form)
{
    return cache_form(&analyzer->cache, form);
}

void
analyzer_prefetch_form(const Analyzer *analyzer, uint32 form)
{
    PREFETCH(&analyzer->cache.forms[form]);
}

const uint8 *
analyzer_form_tags(const Analyzer *analyzer)
{
    return analyzer->cache.tags;
}

Size
analyzer_memory(const Analyzer *analyzer)
{
    return MemoryContextMemAllocated(analyzer->cache.context, false);
}

void
analyzer_forget(Analyzer *analyzer)
{
    cache_reset(&analyzer->cache, analyzer->cache.context);
}

static void
note_catalog_change(Datum argument, int cache, uint32 hash)
{
    query_analyzers_are_stale = true;
}

static void
watch_catalogs(void)
{
    query_context =
        AllocSetContextCreate(TopMemoryContext, "sync_index analyzers", ALLOCSET_SMALL_SIZES);
    CacheRegisterSyscacheCallback(TSCONFIGOID, note_catalog_change, 0);
    CacheRegisterSyscacheCallback(TSCONFIGMAP, note_catalog_change, 0);
    CacheRegisterSyscacheCallback(TSDICTOID, note_catalog_change, 0);
}

static Analyzer *
kept_analyzer(Oid language)
{
    foreach_ptr (Analyzer, analyzer, query_analyzers)
        if (analyzer->language == language)
            return analyzer;
    return nullptr;
}

Analyzer *
analyzer_for_queries(Oid language)
{
    Analyzer *analyzer = kept_analyzer(language);

    if (query_context == nullptr)
        watch_catalogs();
    if (query_analyzers_are_stale ||
        (analyzer != nullptr && analyzer_memory(analyzer) > QUERY_CACHE_BYTES))
    {
        query_analyzers_are_stale = false;
        query_analyzers = NIL;
        MemoryContextReset(query_context);
    }
    else if (analyzer != nullptr)
        return analyzer;

    MemoryContext caller = MemoryContextSwitchTo(query_context);

    analyzer = analyzer_create(language);
    query_analyzers = lappend(query_analyzers, analyzer);
    MemoryContextSwitchTo(caller);
    return analyzer;
}
