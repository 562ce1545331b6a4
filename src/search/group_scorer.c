/*
 * Combines required, optional and excluded scorers. Candidates come from the rarest required one
 * or, by MaxScore, from those optional ones that a match cannot do without. The others are only
 * asked about the candidates that can still reach the minimum.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "search/scorer.h"

/* The parser's groups, and one more for a typo. */
constexpr int MAX_GROUP_DEPTH = 4 * MAX_QUERY_DEPTH;

/* Shared by the groups at one depth, and kept between searches. No user code runs in a window. */
typedef struct Workspace
{
    Hits own;
    Hits child;
    Score sums[MAX_HITS]; /* never cleared: a slot is masked until its window has touched it */
} Workspace;

static Workspace *workspaces[MAX_GROUP_DEPTH];

typedef struct Child
{
    Scorer *scorer;
    Score bound; /* in the current window */
} Child;

typedef struct Children
{
    Child *items;
    int count;
} Children;

typedef struct GroupScorer
{
    Scorer base;
    Workspace *workspace;
    Children required; /* the rarest first */
    Children optional;
    Children excluded;
    Window bounded; /* the window that the bounds are for */
    Score bound;
} GroupScorer;

typedef enum Role
{
    ROLE_REQUIRED,
    ROLE_OPTIONAL,
    ROLE_EXCLUDED
} Role;

/* What is left of `minimum` if `others` is added later. */
static inline Score
still_needed(Score minimum, Score others)
{
    return minimum > others ? minimum - others : 0;
}

static uint32
group_next(Scorer *base, uint32 from)
{
    const GroupScorer *group = (GroupScorer *) base;
    uint32 least = NO_DOCUMENT;

    if (group->required.count > 0)
        return group->required.items[0].scorer->next(group->required.items[0].scorer, from);
    for (int i = 0; i < group->optional.count && least > from; i++)
    {
        Scorer *child = group->optional.items[i].scorer;
        uint32 next = child->next(child, from);

        least = Min(least, next);
    }
    return least;
}

static Score
sum_bounds(const Children *children, Window window, bool needs_all)
{
    Score sum = 0;

    for (Child *child = children->items; child < children->items + children->count; child++)
    {
        child->bound = child->scorer->bound(child->scorer, window);
        if (needs_all && child->bound == 0)
            return 0;
        sum += child->bound;
    }
    return sum;
}

static Score
group_bound(Scorer *base, Window window)
{
    GroupScorer *group = (GroupScorer *) base;

    if (group->bounded.from != window.from || group->bounded.to != window.to)
    {
        group->bounded = window;
        group->bound = sum_bounds(&group->required, window, true);
        if (group->bound > 0 || group->required.count == 0)
            group->bound += sum_bounds(&group->optional, window, false);
    }
    return group->bound;
}

/* For required children that nothing could be pruned from, which saves reading their bounds. */
static void
forget_bounds(GroupScorer *group)
{
    group->bounded = (Window){0, 0};
    group->bound = 0;
    for (int i = 0; i < group->required.count; i++)
        group->required.items[i].bound = 0;
}

/* Adds a child's scores to the hits, and keeps those that fit its role and reach `minimum`. */
static pg_attribute_always_inline void
add_scores(const Score *restrict scores, Role role, Score minimum, Hits *restrict hits)
{
    for (int i = 0, count = hits->count; i < count; i++)
    {
        bool fits = role == ROLE_OPTIONAL || (scores[i] > 0) == (role == ROLE_REQUIRED);

        hits->scores[i] = (hits->scores[i] + scores[i]) & -(Score) fits;
    }
    hits_keep_at_least(hits, Max(minimum, 1));
}

static pg_attribute_always_inline void
apply_child(const GroupScorer *group, Scorer *child, Role role, Score minimum, Hits *hits)
{
    child->probe(child, hits, group->workspace->child.scores);
    add_scores(group->workspace->child.scores, role, minimum, hits);
}

/* The order changes little from one window to the next, which suits an insertion sort. */
static void
sort_by_bound(const Children *children)
{
    for (int i = 1; i < children->count; i++)
    {
        Child child = children->items[i];
        int at = i;

        for (; at > 0 && children->items[at - 1].bound < child.bound; at--)
            children->items[at] = children->items[at - 1];
        children->items[at] = child;
    }
}

/*
 * Lists the bitmap's slots, and overwrites it and one word more. How many bits a word has is
 * unpredictable, so that decides masks, not branches.
 */
static void
list_slots(uint64 *bitmap, int words, uint32 from, const Score *sums, Hits *hits)
{
    uint16 first_slots[MAX_HITS / 64];
    int filled = 0;
    int count = 0;

    for (int word = 0; word < words; word++)
    {
        uint64 bits = bitmap[word];

        bitmap[filled] = bits;
        first_slots[filled] = word * 64;
        filled += bits != 0;
    }
    bitmap[filled] = 0;
    for (uint64 bits = bitmap[0], word = 0; bits != 0;)
    {
        uint32 slot = first_slots[word] + pg_rightmost_one_pos64(bits);
        uint64 rest = bits & (bits - 1);

        hits_add_if(hits, &count, from + slot, sums[slot], true);
        bits = rest | (bitmap[word + 1] & -(uint64) (rest == 0));
        word += rest == 0;
    }
    hits->count = count;
}

/*
 * Lists what the first `count` optional children match, if it reaches `needed`. A child may hold
 * back a match that could not reach `minimum` even with the best of all the others.
 */
static void
collect_union(GroupScorer *group, int count, Window window, Score minimum, Score needed, Hits *hits)
{
    Hits *found = &group->workspace->child;
    Score *sums = group->workspace->sums;
    uint64 touched[MAX_HITS / 64];
    uint64 reached[MAX_HITS / 64 + 1];
    int words = BITMAP_WORDS(window.to - window.from);

    memset(touched, 0, words * sizeof(uint64));
    memset(reached, 0, words * sizeof(uint64));
    for (const Child *child = group->optional.items; child < group->optional.items + count; child++)
    {
        CHECK_FOR_INTERRUPTS();
        child->scorer->collect(child->scorer, window,
                               still_needed(minimum, group->bound - child->bound), found);
        for (int i = 0; i < found->count; i++)
        {
            uint32 slot = found->documents[i] - window.from;
            Score sum = found->scores[i];

            /* A new page that is read before it is written faults twice. */
            if (child > group->optional.items)
                sum += sums[slot] & -(Score) bitmap_test(touched, slot);
            sums[slot] = sum;
            bitmap_set(touched, slot);
            reached[slot / 64] |= (uint64) (sum >= needed) << (slot % 64);
        }
    }
    list_slots(reached, words, window.from, sums, hits);
}

/* Returns how many optional children have been added, and sets `rest` to the others' bound. */
static int
collect_from_optional(GroupScorer *group, Window window, Score minimum, Score *rest, Hits *hits)
{
    const Child *children = group->optional.items;
    int essential = group->optional.count;

    for (*rest = 0; *rest + children[essential - 1].bound < minimum; essential--)
        *rest += children[essential - 1].bound;
    if (essential == 1)
        children[0].scorer->collect(children[0].scorer, window, minimum - *rest, hits);
    else
        collect_union(group, essential, window, minimum, minimum - *rest, hits);
    return essential;
}

/* Where the first child's score could rule nothing out, it is worked out after the second's. */
static void
collect_from_two(const GroupScorer *group, Window window, Score minimum, Hits *hits)
{
    Scorer *first = group->required.items[0].scorer;
    Scorer *second = group->required.items[1].scorer;
    Hits *matches = &group->workspace->child; /* only their scores */

    first->list(first, window, 0, hits);
    if (hits->count == 0)
        return;
    second->probe(second, hits, matches->scores);
    matches->count = hits->count;
    for (int i = 0, count = hits->count; i < count; i++)
        hits->scores[i] &= -(Score) (matches->scores[i] > 0);
    hits_keep_at_least(hits, 1);
    hits_keep_at_least(matches, 1);
    first->score(first, 0, hits);
    add_scores(matches->scores, ROLE_REQUIRED, minimum, hits);
}

static void
collect_from_required(GroupScorer *group, Window window, Score minimum, Score *rest, Hits *hits)
{
    const Child *children = group->required.items;
    int added = 1;

    *rest = group->bound - children[0].bound;
    if (group->required.count > 1 && children[0].scorer->list && still_needed(minimum, *rest) <= 1)
    {
        *rest -= children[added++].bound;
        collect_from_two(group, window, still_needed(minimum, *rest), hits);
    }
    else
        children[0].scorer->collect(children[0].scorer, window, still_needed(minimum, *rest), hits);
    for (int i = added; i < group->required.count && hits->count > 0; i++)
    {
        *rest -= children[i].bound;
        apply_child(group, children[i].scorer, ROLE_REQUIRED, still_needed(minimum, *rest), hits);
    }
}

static void
group_collect(Scorer *base, Window window, Score minimum, Hits *hits)
{
    GroupScorer *group = (GroupScorer *) base;
    int added = 0;
    Score rest;

    CHECK_FOR_INTERRUPTS();
    minimum = Max(minimum, 1);
    hits->count = 0;
    if (minimum == 1 && group->optional.count == 0)
        forget_bounds(group);
    else if (group_bound(base, window) < minimum)
        return;
    sort_by_bound(&group->optional);
    if (group->required.count > 0)
        collect_from_required(group, window, minimum, &rest, hits);
    else
        added = collect_from_optional(group, window, minimum, &rest, hits);
    for (const Child *child = group->optional.items + added; rest > 0 && hits->count > 0; child++)
    {
        rest -= child->bound;
        apply_child(group, child->scorer, ROLE_OPTIONAL, still_needed(minimum, rest), hits);
    }
    for (int i = 0; i < group->excluded.count && hits->count > 0; i++)
        apply_child(group, group->excluded.items[i].scorer, ROLE_EXCLUDED, 0, hits);
}

static void
group_probe(Scorer *base, const Hits *candidates, Score *scores)
{
    Hits *own = &((GroupScorer *) base)->workspace->own;
    const uint32 *documents = candidates->documents;
    uint32 end = documents[candidates->count - 1] + 1;

    for (int i = 0; i < candidates->count;)
    {
        Window window = {documents[i], Min(documents[i] + MAX_HITS, end)};

        group_collect(base, window, 0, own);
        for (int at = 0; i < candidates->count && documents[i] < window.to; i++)
        {
            while (at < own->count && own->documents[at] < documents[i])
                at++;
            scores[i] = at < own->count && own->documents[at] == documents[i] ? own->scores[at] : 0;
        }
    }
}

static Children
create_children(View *view, List *steps, double scale, int depth)
{
    Children children = {palloc(list_length(steps) * sizeof(Child)), 0};
    ListCell *cell;

    foreach (cell, steps)
    {
        Scorer *scorer = scorer_create(view, lfirst(cell), scale, depth + 1);

        if (scorer)
            children.items[children.count++] = (Child){scorer, 0};
    }
    return children;
}

static int
compare_costs(const void *a, const void *b)
{
    return COMPARE_NUMBERS(((const Child *) a)->scorer->cost, ((const Child *) b)->scorer->cost);
}

static Workspace *
workspace_at(int depth)
{
    if (depth >= MAX_GROUP_DEPTH)
        elog(ERROR, "a query's groups are nested more deeply than its parser allows");
    if (!workspaces[depth])
        workspaces[depth] = MemoryContextAlloc(TopMemoryContext, sizeof(Workspace));
    return workspaces[depth];
}

Scorer *
group_scorer_create(View *view, const Step *step, double scale, int depth)
{
    GroupScorer *group = palloc0(sizeof(GroupScorer));

    group->base = (Scorer){group_next, group_bound, group_collect, group_probe, 0};
    group->required = create_children(view, step->required, scale, depth);
    if (group->required.count < list_length(step->required))
        return nullptr;
    group->optional = create_children(view, step->optional, scale, depth);
    if (group->required.count + group->optional.count == 0)
        return nullptr;
    group->excluded = create_children(view, step->excluded, scale, depth);
    if (group->required.count + group->optional.count == 1 && group->excluded.count == 0)
        return (group->required.count > 0 ? group->required : group->optional).items[0].scorer;
    group->workspace = workspace_at(depth);
    qsort(group->required.items, group->required.count, sizeof(Child), compare_costs);
    for (int i = 0; i < group->optional.count; i++)
        group->base.cost += group->optional.items[i].scorer->cost;
    if (group->required.count > 0)
    {
        group->base.cost = group->required.items[0].scorer->cost;
        group->base.is_sparse = group->required.items[0].scorer->is_sparse;
    }
    return &group->base;
}
