#include "postgres.h"

#include "miscadmin.h"

#include "search/scorer.h"

Scorer *
scorer_create(View *view, const Step *step, double scale, int depth)
{
    check_stack_depth();
    switch (step->kind)
    {
        case STEP_EVERYTHING:
            return everything_scorer_create(view, step, scale);
        case STEP_TERM:
            return term_scorer_create(view, step, scale);
        case STEP_LIST:
            return list_scorer_create(view, step, scale);
        case STEP_PHRASE:
            return phrase_scorer_create(view, step, scale);
        case STEP_GROUP:
            return group_scorer_create(view, step, scale, depth);
    }
    unreachable();
}

uint32
postings_next_possible(Postings *postings, uint32 from)
{
    if (!postings_find_block(postings, from))
        return NO_DOCUMENT;
    return postings->state == BLOCK_UNREAD ? from : postings_seek(postings, from);
}

Score
postings_bound(Postings *postings, const Bm25 *bm25, Window window)
{
    if (postings_next_possible(postings, window.from) >= window.to)
        return 0;
    if (postings->block_count == 1)
        return bm25_bound(bm25, 0);

    SkipEntry skip = postings->block.skip;
    float least = bound_least_damping(skip.bound, &bm25->factors);

    for (uint32 block = postings->block.number + 1;
         block < postings->block_count && skip.last < window.to - 1; block++)
    {
        skip = postings_skip_entry(postings, block);

        float damping = bound_least_damping(skip.bound, &bm25->factors);

        least = Min(least, damping);
    }
    return bm25_bound(bm25, least);
}
