/*
 * Scores words at consecutive positions, or one word in one field. Positions are read only for a
 * document that has every word, and has them often enough to reach the minimum.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "search/gather.h"
#include "search/scorer.h"

/* One of the phrase's words: a term's postings, or else gathered documents and positions. */
typedef struct Member
{
    uint32 offset; /* in the phrase */
    uint64 cost;
    Postings *postings;
    const Pair *at;
    const Pair *end;
} Member;

typedef struct PhraseScorer
{
    Scorer base;
    View *view;
    const int *fields;
    Bm25 bm25;
    Member *members; /* the rarest first */
    int member_count;
    ARRAY_OF(uint32) starts; /* where the phrase may start in the current document */
    ARRAY_OF(uint32) positions;
} PhraseScorer;

static inline uint32
member_seek(Member *member, uint32 target)
{
    if (member->postings)
        return postings_seek(member->postings, target);
    while (member->at < member->end && pair_first(*member->at) < target)
        member->at++;
    return member->at < member->end ? pair_first(*member->at) : NO_DOCUMENT;
}

static const uint32 *
member_positions(PhraseScorer *scorer, const Member *member, Size *count)
{
    if (member->postings)
    {
        const PositionReader *reader = postings_positions(member->postings, false);

        *count = reader->positions.count;
        return reader->positions.items;
    }
    scorer->positions.count = 0;
    for (const Pair *pair = member->at;
         pair < member->end && pair_first(*pair) == pair_first(*member->at); pair++)
        *ARRAY_PUSH(scorer->positions) = pair_second(*pair);
    *count = scorer->positions.count;
    return scorer->positions.items;
}

static void
list_starts(PhraseScorer *scorer, const Member *member)
{
    Size count;
    const uint32 *positions = member_positions(scorer, member, &count);

    scorer->starts.count = 0;
    for (Size i = 0; i < count; i++)
        if (positions[i] >= member->offset)
            *ARRAY_PUSH(scorer->starts) = positions[i] - member->offset;
}

static void
narrow_starts(PhraseScorer *scorer, const Member *member)
{
    Size count;
    const uint32 *positions = member_positions(scorer, member, &count);
    uint32 *starts = scorer->starts.items;
    Size kept = 0;

    for (Size i = 0, at = 0; i < scorer->starts.count && at < count;)
    {
        uint32 wanted = starts[i] + member->offset;
        uint32 position = positions[at];

        starts[kept] = starts[i];
        kept += position == wanted;
        i += wanted <= position;
        at += position <= wanted;
    }
    scorer->starts.count = kept;
}

/* The phrase is no more frequent than any of its words. */
static bool
can_reach(const PhraseScorer *scorer, float length, Score minimum)
{
    for (int i = 0; i < scorer->member_count && minimum > 1; i++)
    {
        Postings *postings = scorer->members[i].postings;
        Score most =
            postings ? bm25_score(&scorer->bm25, postings_frequency(postings), length) : minimum;

        /* Rounding can put a lower frequency's score slightly above a higher one's. */
        if (most + (most >> 16) + 1 < minimum)
            return false;
    }
    return true;
}

/* Needs every member to be at the document. Gives 0 for no match, or one below `minimum`. */
static Score
score_document(PhraseScorer *scorer, uint32 document, Score minimum)
{
    if (!view_shows(scorer->view, document))
        return 0;

    float length = view_length(scorer->view, document);

    if (!can_reach(scorer, length, minimum))
        return 0;
    CHECK_FOR_INTERRUPTS();
    list_starts(scorer, &scorer->members[0]);
    for (int i = 1; i < scorer->member_count && scorer->starts.count > 0; i++)
        narrow_starts(scorer, &scorer->members[i]);

    Weighing weighing = view_weigh(scorer->view, document, scorer->fields, scorer->starts.items,
                                   scorer->starts.count);
    Score score = bm25_score(&scorer->bm25, weighing.frequency, length);

    return weighing.frequency > 0 && score >= minimum ? score : 0;
}

/* The first document in the window that has every word, or one past the window. */
static uint32
align_members(PhraseScorer *scorer, Window window)
{
    uint32 target = window.from;

    for (int i = 0; i < scorer->member_count && target < window.to;)
    {
        uint32 found = member_seek(&scorer->members[i], target);

        i = found == target || i == 0 ? i + 1 : 0;
        target = found;
    }
    return target;
}

static uint32
phrase_next(Scorer *base, uint32 from)
{
    return member_seek(&((PhraseScorer *) base)->members[0], from);
}

static Score
phrase_bound(Scorer *base, Window window)
{
    PhraseScorer *scorer = (PhraseScorer *) base;
    Score least = phrase_next(base, window.from) < window.to ? bm25_bound(&scorer->bm25, 0) : 0;

    /* Hidden spans make documents shorter than the stored bounds assume. */
    if (scorer->view->searcher->hides_spans)
        return least;
    for (int i = 0; i < scorer->member_count && least > 0; i++)
    {
        Postings *postings = scorer->members[i].postings;
        Score bound = postings ? postings_bound(postings, &scorer->bm25, window) : least;

        least = Min(least, bound);
    }
    return least;
}

static void
try_document(PhraseScorer *scorer, uint32 document, Score minimum, Hits *hits)
{
    Score score = score_document(scorer, document, minimum);

    hits_add_if(hits, &hits->count, document, score, score > 0);
}

/* Tries what the two rarest members' next blocks share. Returns the last document that it decides.
 */
static uint32
try_blocks(PhraseScorer *scorer, Window window, Score minimum, Hits *hits)
{
    Postings *first = scorer->members[0].postings;
    Postings *second = scorer->members[1].postings;
    uint32 lead = postings_seek(first, window.from);

    if (lead >= window.to || !postings_find_block(second, lead))
        return window.to;
    if (second->state == BLOCK_UNREAD)
        postings_read_documents(second);

    int start = first->at;
    const uint32 *documents = first->documents + start;
    BlockMatches matches;

    postings_match(second, documents, first->size - start, &matches);
    while (matches.count > 0 && documents[matches.targets[matches.count - 1]] >= window.to)
        matches.count--;
    for (int i = 0; i < matches.count; i++)
        segment_prefetch_length(first->segment, documents[matches.targets[i]]);
    if (matches.count > 0)
    {
        postings_prefetch_positions(first);
        postings_prefetch_positions(second);
        postings_frequency(first); /* while those are on their way */
    }
    for (int i = 0; i < matches.count; i++)
    {
        uint32 document = documents[matches.targets[i]];

        first->at = start + matches.targets[i];
        second->at = matches.places[i];
        if (scorer->member_count == 2 ||
            align_members(scorer, (Window){document, document + 1}) == document)
            try_document(scorer, document, minimum, hits);
    }
    return Min(first->skip.last, second->skip.last);
}

static void
phrase_collect(Scorer *base, Window window, Score minimum, Hits *hits)
{
    PhraseScorer *scorer = (PhraseScorer *) base;

    hits->count = 0;
    if (scorer->member_count > 1 && scorer->members[0].postings && scorer->members[1].postings)
        while (window.from < window.to)
            window.from = try_blocks(scorer, window, minimum, hits) + 1;
    else
        for (; (window.from = align_members(scorer, window)) < window.to; window.from++)
            try_document(scorer, window.from, minimum, hits);
}

static void
phrase_probe(Scorer *base, const Hits *candidates, Score *scores)
{
    PhraseScorer *scorer = (PhraseScorer *) base;

    for (int i = 0; i < candidates->count; i++)
    {
        uint32 document = candidates->documents[i];

        scores[i] = align_members(scorer, (Window){document, document + 1}) == document
                        ? score_document(scorer, document, 0)
                        : 0;
    }
}

static int
compare_members(const void *a, const void *b)
{
    return COMPARE_NUMBERS(((const Member *) a)->cost, ((const Member *) b)->cost);
}

static uint64
word_cost(const View *view, const PlannedWord *word)
{
    return word->matches ? word->matches[view->number].count
                         : word->entries[view->number].documents;
}

static uint64 *
documents_of_word(View *view, const PlannedWord *word)
{
    uint64 *documents = bitmap_create(view->segment.info.documents);

    if (word->matches)
    {
        for (Size i = 0; i < word->matches[view->number].count; i++)
            bitmap_set(documents, pair_first(word->matches[view->number].items[i]));
        return documents;
    }

    Postings *postings = postings_create(&view->segment);

    postings_start(postings, &word->entries[view->number]);
    for (uint32 document = postings_seek(postings, 0); document != NO_DOCUMENT;
         document = postings_next(postings))
        bitmap_set(documents, document);
    return documents;
}

/* Gathers positions only in the documents that have the rarest word. */
static void
open_members(PhraseScorer *scorer, const Step *step)
{
    View *view = scorer->view;
    uint64 *within = nullptr;

    for (Member *member = scorer->members; member < scorer->members + step->word_count; member++)
    {
        const PlannedWord *word = &step->words[member->offset];

        if (word->entries)
        {
            member->postings = postings_create(&view->segment);
            postings_start(member->postings, &word->entries[view->number]);
            continue;
        }
        if (!within)
            within = documents_of_word(view, &step->words[scorer->members[0].offset]);

        Pairs positions = gather_positions(view, word->clause, within);

        member->at = positions.items;
        member->end = positions.count > 0 ? positions.items + positions.count : member->at;
    }
}

Scorer *
phrase_scorer_create(View *view, const Step *step, double scale)
{
    Member *members = palloc(step->word_count * sizeof(Member));

    for (int i = 0; i < step->word_count; i++)
        members[i] = (Member){.offset = i, .cost = word_cost(view, &step->words[i])};
    qsort(members, step->word_count, sizeof(Member), compare_members);
    if (members[0].cost == 0)
        return nullptr;

    PhraseScorer *scorer = palloc(sizeof(PhraseScorer));

    *scorer = (PhraseScorer){
        .base = {phrase_next, phrase_bound, phrase_collect, phrase_probe, members[0].cost},
        .view = view,
        .fields = step->fields,
        .bm25 = bm25_for(view, step, scale),
        .members = members,
        .member_count = step->word_count};
    open_members(scorer, step);
    return &scorer->base;
}
