/*
 * The SQL function top_terms. A term in a share p of the matches and a share q of all documents
 * scores p * ln(p / q), its part of the Kullback-Leibler divergence between the two.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "compat.h"
#include "search/best_words.h"
#include "search/census.h"
#include "search/gather.h"
#include "search/request.h"
#include "text/characters.h"

/* Among more matches than this, a word that only one has is chance. */
constexpr int FEW_MATCHES = 4;

PG_FUNCTION_INFO_V1(sync_index_top_terms);

typedef struct Survey
{
    Collector base;
    Sample *samples; /* the matches, by view */
    uint64 matches;
    const Clause *query;
    Census census;
    BestWords best;
} Survey;

static void
take_matches(Collector *base, View *view, const Hits *hits)
{
    Survey *survey = (Survey *) base;
    Sample *sample = &survey->samples[view->number];

    if (!sample->bitmap)
        sample->bitmap = bitmap_create(view->segment.info.documents);
    for (int i = 0; i < hits->count; i++)
    {
        *ARRAY_PUSH(sample->documents) = hits->documents[i];
        bitmap_set(sample->bitmap, hits->documents[i]);
    }
    survey->matches += hits->count;
}

static bool
asks_for(const Clause *clause, Key term)
{
    List *children[] = {clause->terms, clause->required, clause->optional};

    if ((clause->kind == CLAUSE_TERM || clause->kind == CLAUSE_TYPO) &&
        key_equals(term_of_form(&clause->form), term))
        return true;
    foreach_ptr (Form, form, clause->alternatives)
        if (key_equals(term_of_form(form), term))
            return true;
    for (Size i = 0; i < lengthof(children); i++)
        foreach_ptr (Clause, child, children[i])
            if (asks_for(child, term))
                return true;
    return false;
}

/* The current term's word that most matches have. */
static BestWords
commonest_word(Survey *survey)
{
    Census *census = &survey->census;
    BestWords best = best_words_create(1);
    WordCursor words;

    foreach_view (view, census->searcher)
    {
        words_init(&words, &view->segment);
        for (words_start(&words, census->term, &census->entries[view->number]); words_next(&words);)
        {
            Key word = buffer_key(&words.word);

            best_words_offer(&best,
                             (BestWord){word, census_count_word(census, word, survey->samples)});
        }
        pfree(words.word.data);
    }
    return best;
}

static bool
is_stop_word(const Searcher *searcher, Key word)
{
    Analyzer *analyzer = analyzer_for_queries(searcher->scope->language);
    text *string = utf8_to_text(word.bytes, word.length);
    const Token *tokens;
    bool is_stop = false;

    analyzer_start(analyzer, VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string));
    while (analyzer_next(analyzer, &tokens) > 0)
        is_stop = analyzer_form(analyzer, tokens[0].form).is_stop_word;
    return is_stop;
}

/* Chinese, Japanese and Korean are indexed by pair too, and a pair says far more. */
static bool
is_lone_character(Key term)
{
    Character first = character_at((Slice){term.bytes, term.length}, 0);

    return first.class == CHARACTER_CJK && first.end == term.length;
}

static double
divergence(const Survey *survey, uint64 in_matches, uint64 in_all)
{
    double share = (double) in_matches / survey->matches;

    return share * log(((double) in_matches * survey->census.searcher->documents) /
                       ((double) in_all * survey->matches));
}

static void
try_term(Survey *survey, uint64 stored)
{
    Census *census = &survey->census;
    uint64 fewest = survey->matches > FEW_MATCHES ? 2 : 1;
    uint64 most = Min(stored, survey->matches);

    /* At best, it is in as many matches as it can be, and in no more documents than it must. */
    if (most < fewest || is_lone_character(census->term) ||
        divergence(survey, most, searcher_hides(census->searcher) ? most : stored) <
            survey->best.minimum)
        return;

    uint64 count = census_count_term(census, survey->samples);

    if (count < fewest || divergence(survey, count, count) < survey->best.minimum)
        return;

    double score = divergence(survey, count, census_rarity_count(census));

    if (score <= 0 || score < survey->best.minimum || asks_for(survey->query, census->term))
        return;

    BestWords word = commonest_word(survey);

    if (word.words.count > 0 && !is_stop_word(census->searcher, word.words.items[0].word))
        best_words_offer(&survey->best, (BestWord){word.words.items[0].word, score, count});
}

static void
try_all_terms(Survey *survey)
{
    Searcher *searcher = survey->census.searcher;
    RecordCursor *cursors = palloc(searcher->view_count * sizeof(RecordCursor));
    RecordUnion walk;

    foreach_view (view, searcher)
        dictionary_open(&cursors[view->number], &view->segment);
    for (record_union_begin(&walk, cursors, searcher->view_count); record_union_next(&walk);)
        try_term(survey, census_take_term(&survey->census, &walk));
}

Datum
sync_index_top_terms(PG_FUNCTION_ARGS)
{
    Arguments places = {.query = 1, .top = 2, .match = 3, .filter = 4, .sources = 5, .fuzzy = 6};

    request_start_rows(fcinfo);

    Request request = request_read(fcinfo, places, InvalidOid);
    Searcher *searcher = request.search.searcher;
    Survey survey = {.base.take = take_matches,
                     .samples = palloc0(searcher->view_count * sizeof(Sample)),
                     .query = request.query,
                     .census = census_create(searcher),
                     .best = best_words_create(request.top)};

    scan_views(&request.search, &survey.base);
    if (survey.matches > 0)
        try_all_terms(&survey);
    for (Size i = 0; i < survey.best.words.count; i++)
    {
        const BestWord *word = &survey.best.words.items[i];
        Datum values[] = {PointerGetDatum(utf8_to_text(word->word.bytes, word->word.length)),
                          Int64GetDatum(word->count), Float4GetDatum(word->score)};

        request_return_row(fcinfo, values, false);
    }
    searcher_close(searcher);
    return (Datum) 0;
}
