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
    Pairs pairs;
    Size at;               /* in the pairs */
    PositionRange *ranges; /* by Batch.slots; of the pairs, if there are no postings */
    ARRAY_OF(uint32) positions;
} Member;

/* Documents that may have the phrase. */
typedef struct Batch
{
    int count;
    uint32 documents[RUN_CAPACITY];
    uint32 frequencies[RUN_CAPACITY]; /* the least of any word so far */
    uint8 slots[RUN_VALUES];          /* where each was when the batch began */
} Batch;

typedef struct PhraseScorer
{
    Scorer base;
    View *view;
    const int *fields;
    Bm25 bm25;
    Member *members; /* the rarest first */
    int member_count;
} PhraseScorer;

static uint32
seek_pairs(Member *member, uint32 target)
{
    return pairs_seek(&member->pairs, &member->at, target);
}

static void
begin_batch(Batch *batch, int count)
{
    batch->count = count;
    for (int i = 0; i < RUN_VALUES; i++)
    {
        batch->frequencies[i] = MAX_FREQUENCY;
        batch->slots[i] = i;
    }
}

static inline void
move_document(Batch *batch, int from, int to)
{
    batch->documents[to] = batch->documents[from];
    batch->frequencies[to] = batch->frequencies[from];
    batch->slots[to] = batch->slots[from];
}

static inline void
note_posting(Member *member, Batch *batch, int index, int place)
{
    member->ranges[batch->slots[index]] = postings_locate(member->postings, place);

    uint32 frequency = postings_frequency_at(member->postings, place);

    batch->frequencies[index] = Min(batch->frequencies[index], frequency);
}

static int
narrow_by_postings(Member *member, Batch *batch)
{
    int kept = 0;
    Probe probe;

    for (probe_begin(&probe, member->postings, batch->documents, batch->count); probe_next(&probe);)
        for (int i = 0; i < probe.count; i++, kept++)
        {
            move_document(batch, probe.matches[i], kept);
            note_posting(member, batch, kept, probe.places[i]);
        }
    return kept;
}

static int
narrow_by_pairs(Member *member, Batch *batch)
{
    int kept = 0;

    for (int i = 0; i < batch->count; i++)
    {
        if (seek_pairs(member, batch->documents[i]) != batch->documents[i])
            continue;

        Size start = member->at;

        seek_pairs(member, batch->documents[i] + 1);
        move_document(batch, i, kept);
        member->ranges[batch->slots[kept++]] =
            (PositionRange){.start = start, .count = member->at - start};
    }
    return kept;
}

/* A batch that `is_lead_block` holds the rarest word's postings, from its cursor on. */
static void
keep_with_every_word(PhraseScorer *scorer, Batch *batch, bool is_lead_block)
{
    Member *lead = scorer->members;

    for (int i = is_lead_block; i < scorer->member_count && batch->count > 0; i++)
    {
        Member *member = &scorer->members[i];

        CHECK_FOR_INTERRUPTS();
        batch->count =
            member->postings ? narrow_by_postings(member, batch) : narrow_by_pairs(member, batch);
    }
    for (int i = 0; i < batch->count && is_lead_block; i++)
        note_posting(lead, batch, i, lead->postings->at + batch->slots[i]);
}

/* Rounding can put a lower frequency's score slightly above a higher one's. */
static inline bool
may_reach(Score most, Score minimum)
{
    return most + (most >> 16) + 1 >= minimum;
}

/* The phrase is no more frequent than any of its words. */
static void
keep_frequent_enough(const PhraseScorer *scorer, Batch *batch, Score minimum)
{
    Score *most = batch->frequencies;
    int kept = 0;

    /* Hidden spans make documents shorter than they are stored. */
    if (minimum <= 1 || scorer->view->searcher->hides_spans)
        return;
    bm25_score_many(&scorer->bm25, &scorer->view->segment, batch->documents, batch->frequencies,
                    batch->count, most);
    for (int i = 0; i < batch->count; i++)
    {
        move_document(batch, i, kept);
        kept += may_reach(most[i], minimum);
    }
    batch->count = kept;
}

/* The caller may change them. */
static uint32 *
member_positions(Member *member, const PositionRange *range)
{
    if (member->postings)
        return postings_read_range(member->postings, range, false)->positions.items;
    ARRAY_RESERVE(member->positions, range->count);
    for (Size i = 0; i < range->count; i++)
        member->positions.items[i] = pair_second(member->pairs.items[range->start + i]);
    return member->positions.items;
}

/* Keeps those of the rarest word's positions that have the member at its `distance` from them. */
static Size
keep_neighbours(uint32 *kept_positions, Size count, Member *member, int slot, int64 distance)
{
    const PositionRange *range = &member->ranges[slot];
    const uint32 *positions = member_positions(member, range);
    const uint32 *end = positions + range->count;
    Size kept = 0;

    for (Size i = 0; i < count && positions < end;)
    {
        int64 gap = *positions - distance - kept_positions[i];

        kept_positions[kept] = kept_positions[i];
        kept += gap == 0;
        i += gap >= 0;
        positions += gap <= 0;
    }
    return kept;
}

/* Gives 0 for no match. */
static Score
score_document(PhraseScorer *scorer, uint32 document, int slot)
{
    Member *members = scorer->members;

    CHECK_FOR_INTERRUPTS();
    if (!view_shows(scorer->view, document))
        return 0;

    uint32 *positions = member_positions(members, &members->ranges[slot]);
    Size count = members->ranges[slot].count;

    for (int i = 1; i < scorer->member_count && count > 0; i++)
        count = keep_neighbours(positions, count, &members[i], slot,
                                (int64) members[i].offset - members->offset);
    if (count == 0)
        return 0;

    /* A phrase lies within one span, so any of its words shows which. */
    Weighing weighing = view_weigh(scorer->view, document, scorer->fields, positions, count);

    return weighing.frequency > 0
               ? bm25_score(&scorer->bm25, weighing.frequency, view_length(scorer->view, document))
               : 0;
}

static uint32
phrase_next(Scorer *base, uint32 from)
{
    Member *lead = ((PhraseScorer *) base)->members;

    return lead->postings ? postings_seek(lead->postings, from) : seek_pairs(lead, from);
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

/* Takes the rarest word's next documents, from the one that it is at, and leaves it there. */
static int
take_documents(Member *lead, Window window, uint32 *documents)
{
    const Postings *postings = lead->postings;
    Size start = lead->at;
    int count = 0;

    if (postings)
    {
        count = postings_end_of_window(postings, window) - postings->at;
        memcpy(documents, postings->documents + postings->at, count * sizeof(uint32));
        return count;
    }
    while (count < RUN_VALUES && (window.from = seek_pairs(lead, window.from)) < window.to)
        documents[count++] = window.from++;
    lead->at = start;
    return count;
}

static void
phrase_collect(Scorer *base, Window window, Score minimum, Hits *hits)
{
    PhraseScorer *scorer = (PhraseScorer *) base;
    Batch batch;

    hits->count = 0;
    while (window.from < window.to && phrase_next(base, window.from) < window.to)
    {
        begin_batch(&batch, take_documents(scorer->members, window, batch.documents));
        window.from = batch.documents[batch.count - 1] + 1;
        keep_with_every_word(scorer, &batch, scorer->members->postings != nullptr);
        keep_frequent_enough(scorer, &batch, minimum);
        for (int i = 0; i < batch.count; i++)
        {
            Score score = score_document(scorer, batch.documents[i], batch.slots[i]);

            hits_add_if(hits, &hits->count, batch.documents[i], score, score >= Max(minimum, 1));
        }
    }
}

static void
phrase_probe(Scorer *base, const Hits *candidates, Score *scores)
{
    PhraseScorer *scorer = (PhraseScorer *) base;
    Batch batch;

    memset(scores, 0, candidates->count * sizeof(Score));
    for (int first = 0; first < candidates->count; first += RUN_VALUES)
    {
        begin_batch(&batch, Min(RUN_VALUES, candidates->count - first));
        memcpy(batch.documents, candidates->documents + first, batch.count * sizeof(uint32));
        keep_with_every_word(scorer, &batch, false);
        for (int i = 0, at = first; i < batch.count; i++)
        {
            while (candidates->documents[at] < batch.documents[i])
                at++;
            scores[at] = score_document(scorer, batch.documents[i], batch.slots[i]);
        }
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

        member->ranges = palloc(RUN_VALUES * sizeof(PositionRange));
        if (word->entries)
        {
            member->postings = postings_create(&view->segment);
            postings_start(member->postings, &word->entries[view->number]);
            continue;
        }
        if (!within)
            within = documents_of_word(view, &step->words[scorer->members[0].offset]);
        member->pairs = gather_positions(view, word->clause, within);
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
    scorer->base.is_sparse =
        (members->postings ? members->postings->entry.documents : members->cost) <= MAX_HITS;
    return &scorer->base;
}
