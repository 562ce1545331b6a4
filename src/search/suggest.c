/* The SQL function suggest. */
#include "postgres.h"

#include <math.h>

#include "search/best_words.h"
#include "search/census.h"
#include "search/request.h"
#include "text/last_word.h"

PG_FUNCTION_INFO_V1(sync_index_suggest);

/*
 * A word with enough documents in all has its share of them in at least one view. So each view's
 * walk can pass over the words that have less than its share.
 */
typedef struct Suggester
{
    Census census;
    BestWords best;
    double share;
    uint32 min_documents;
} Suggester;

static void
update_min_documents(Suggester *suggester)
{
    suggester->min_documents =
        (uint32) Min(floor(suggester->best.minimum * suggester->share), PG_INT32_MAX);
}

static void
try_words(const FoundTerm *found, void *context)
{
    Suggester *suggester = context;

    for (const FoundWord *word = found->words; word < found->words + found->word_count; word++)
    {
        if (word->documents < suggester->min_documents ||
            census_find_term(&suggester->census, found->term) < suggester->best.minimum)
            continue;

        uint64 count = census_count_word(&suggester->census, word->word, nullptr);

        best_words_offer(&suggester->best, (BestWord){word->word, count, count});
        update_min_documents(suggester);
    }
}

static Key
prefix_of(const text *typed)
{
    if (VARSIZE_ANY_EXHDR(typed) > MAX_QUERY_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("prefix is longer than %d bytes", MAX_QUERY_BYTES));

    Slice word = last_word_of((Slice){VARDATA_ANY(typed), VARSIZE_ANY_EXHDR(typed)});

    return (Key){word.bytes, word.length};
}

Datum
sync_index_suggest(PG_FUNCTION_ARGS)
{
    request_start_rows(fcinfo);

    Request request = request_read(fcinfo, (Arguments){.top = 2}, InvalidOid);
    Searcher *searcher = request.search.searcher;
    Suggester suggester = {census_create(searcher), best_words_create(request.top)};
    Pattern pattern = {.max_edits = PREFIX_PATTERN, .min_documents = &suggester.min_documents};

    if (!PG_ARGISNULL(1))
        pattern.word = prefix_of(PG_GETARG_TEXT_PP(1));
    foreach_view (view, searcher)
    {
        suggester.share = (double) view->segment.info.documents / searcher->stored_documents;
        update_min_documents(&suggester);
        if (pattern.word.length > 0)
            vocabulary_walk(&view->segment, pattern, try_words, &suggester);
    }
    for (Size i = 0; i < suggester.best.words.count; i++)
    {
        const BestWord *word = &suggester.best.words.items[i];
        Datum values[] = {PointerGetDatum(utf8_to_text(word->word.bytes, word->word.length)),
                          Int64GetDatum(word->count)};

        request_return_row(fcinfo, values, false);
    }
    searcher_close(searcher);
    return (Datum) 0;
}
