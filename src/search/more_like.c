/* The SQL function more_like, which searches for a document's most telling terms. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "index/keys.h"
#include "search/best_words.h"
#include "search/census.h"
#include "search/request.h"
#include "text/encoding.h"

constexpr int TELLING_TERMS = 25;

PG_FUNCTION_INFO_V1(sync_index_more_like);

/* Its view is NULL if there is no such document for the caller. */
static RankedHit
find_document(Searcher *searcher, int source, const text *key)
{
    KeyFinder *finders = palloc(searcher->view_count * sizeof(KeyFinder));
    Slice bytes = server_to_utf8((Slice){VARDATA_ANY(key), VARSIZE_ANY_EXHDR(key)});

    foreach_view (view, searcher)
        key_finder_open(&finders[view->number], &view->segment);

    int found = key_finders_find(finders, searcher->view_count, searcher->scope->sources[source].id,
                                 (Key){bytes.bytes, bytes.length});

    if (found < 0 || !view_shows(&searcher->views[found], finders[found].documents.number))
        return (RankedHit){};
    return (RankedHit){&searcher->views[found], finders[found].documents.number};
}

/* The index has no list of a document's terms, so this tries every term of its segment. */
static BestWords
telling_terms(View *view, uint32 document)
{
    Census census = census_create(view->searcher);
    BestWords best = best_words_create(TELLING_TERMS);
    RecordCursor cursor;

    for (dictionary_open(&cursor, &view->segment); records_next(&cursor);)
    {
        CHECK_FOR_INTERRUPTS();
        if (!dictionary_key_is_term(records_key(&cursor)) || cursor.key.len > MAX_TERM_BYTES)
            continue;
        census.entries[view->number] = dictionary_entry(&cursor);

        double frequency = (double) census_frequency(&census, view, document) / UNIT_WEIGHT;

        if (frequency == 0)
            continue;
        census_find_term(&census, records_key(&cursor));

        uint64 documents = census_count_term(&census, nullptr);

        if (documents > 1)
            best_words_offer(&best, (BestWord){census.term,
                                               sqrt(frequency) * inverse_document_frequency(
                                                                     view->searcher, documents),
                                               frequency * UNIT_WEIGHT});
    }
    return best;
}

static Clause *
query_of_terms(const BestWords *terms)
{
    Clause *group = palloc(sizeof(Clause));

    *group = (Clause){.kind = CLAUSE_GROUP, .boost = 1, .field = ANY_FIELD};
    for (Size i = 0; i < terms->words.count; i++)
    {
        const BestWord *term = &terms->words.items[i];
        Clause *clause = palloc(sizeof(Clause));

        *clause = (Clause){.kind = CLAUSE_TERM,
                           .boost = sqrt((double) term->count / UNIT_WEIGHT),
                           .field = ANY_FIELD,
                           .form = {.term = term->word.bytes, .term_length = term->word.length}};
        group->optional = lappend(group->optional, clause);
    }
    return group;
}

static void
return_similar(FunctionCallInfo fcinfo, Request *request, const RankedHit *model)
{
    BestWords terms = telling_terms(model->view, model->document);
    int64 returned = 0;

    request->search.plan =
        plan_query(request->search.searcher, query_of_terms(&terms), &request->options);

    /* One more is ranked, in case the document itself is among them. */
    request->skip = 1;

    RankedHits hits = request_rank(request);

    for (const RankedHit *hit = hits.items; hit < hits.items + hits.count; hit++)
        if ((hit->view != model->view || hit->document != model->document) &&
            returned++ < request->top)
            request_return_hit(fcinfo, &request->search, hit);
}

Datum
sync_index_more_like(PG_FUNCTION_ARGS)
{
    const text *source = request_text(fcinfo, 1, "source");

    request_start_rows(fcinfo);

    Request request =
        request_read(fcinfo, (Arguments){.top = 3, .filter = 4, .sources = 5}, InvalidOid);
    Searcher *searcher = request.search.searcher;
    RankedHit model = {};

    if (!PG_ARGISNULL(2) && searcher->scope->source_count > 0)
        model = find_document(searcher, request_source(searcher, source), PG_GETARG_TEXT_PP(2));
    if (model.view)
        return_similar(fcinfo, &request, &model);
    searcher_close(searcher);
    return (Datum) 0;
}
