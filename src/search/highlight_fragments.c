/* Chooses the parts of a document that show the most of a query. Lengths are in characters. */
#include "postgres.h"

#include "miscadmin.h"

#include "search/highlight.h"
#include "text/characters.h"

/* What a target adds when it is in a fragment again, as a part of its weight. */
constexpr double REPEAT_SHARE = 0.01;

/* More fragments are not worth it if each would be shorter than this. */
constexpr int MIN_FRAGMENT_LENGTH = 30;

constexpr int STRIDE = sizeof(uint64);

/* The matches from `first` up to `end`. */
typedef struct Window
{
    uint32 first;
    uint32 end;
} Window;

typedef struct Choice
{
    int width; /* of each fragment */
    int count;
    Window windows[MAX_FRAGMENTS];
    int targets_shown;
} Choice;

typedef struct Chooser
{
    Slice document;
    const Matches *matches;
    Extent *places;    /* of each match, in characters */
    uint32 *in_window; /* by target */
    bool *is_shown;    /* by target */
} Chooser;

static uint32
count_characters(Slice text, uint32 from, uint32 to)
{
    uint32 count = 0;

    for (uint32 at = from; at < to; at++)
        count += !U8_IS_TRAIL(text.bytes[at]);
    return count;
}

static inline bool
stride_is_ascii(const char *bytes)
{
    uint64 stride;

    memcpy(&stride, bytes, STRIDE);
    return (stride & UINT64CONST(0x8080808080808080)) == 0;
}

/* Moves forward by `*length` characters, but not past `limit`, and takes off how far it went. */
static uint32
step_forward(Slice text, uint32 at, uint32 limit, int *length)
{
    int left = *length;

    while (left > 0 && at < limit)
    {
        if (left >= STRIDE && limit - at >= STRIDE && stride_is_ascii(text.bytes + at))
        {
            at += STRIDE;
            left -= STRIDE;
            continue;
        }
        U8_FWD_1((const uint8 *) text.bytes, at, text.length);
        left--;
    }
    *length = left;
    return at;
}

static uint32
step_back(Slice text, uint32 at, uint32 limit, int *length)
{
    int32 offset = at;

    for (; *length > 0 && offset > limit; --*length)
        U8_BACK_1((const uint8 *) text.bytes, (int32) limit, offset);
    return offset;
}

static void
find_places(Chooser *chooser)
{
    uint32 at = 0;
    uint32 characters = 0;

    chooser->places =
        MemoryContextAllocHuge(CurrentMemoryContext, chooser->matches->count * sizeof(Extent));
    for (uint32 i = 0; i < chooser->matches->count; i++)
    {
        Extent extent = chooser->matches->items[i].extent;

        chooser->places[i].start = characters +=
            count_characters(chooser->document, at, extent.start);
        chooser->places[i].end = characters +=
            count_characters(chooser->document, extent.start, extent.end);
        at = extent.end;
    }
}

/* What a match is worth beside `others` of its target. Whole numbers keep running sums exact. */
static int64
worth(const Chooser *chooser, uint32 target, uint32 others)
{
    double weight = chooser->matches->weights[target] * 1000.0;

    if (chooser->is_shown[target])
        return 0;
    return 1 + (int64) (others == 0 ? weight : weight * REPEAT_SHARE);
}

/* The first of the best windows. It is empty if none would show another target. */
static Window
best_window(Chooser *chooser, int width)
{
    const Match *items = chooser->matches->items;
    Window window = {};
    Window best = {};
    int64 score = 0;
    int64 best_score = 0;

    memset(chooser->in_window, 0, chooser->matches->target_count * sizeof(uint32));
    while (window.end < chooser->matches->count)
    {
        uint32 added = window.end++;

        CHECK_FOR_INTERRUPTS();
        score += worth(chooser, items[added].target, chooser->in_window[items[added].target]++);
        while (window.first < added &&
               chooser->places[added].end - chooser->places[window.first].start > width)
        {
            uint32 target = items[window.first++].target;

            score -= worth(chooser, target, --chooser->in_window[target]);
        }
        if (score > best_score)
        {
            best = window;
            best_score = score;
        }
    }
    while (best.first < best.end && chooser->is_shown[items[best.first].target])
        best.first++;
    return best;
}

static Choice
choose_windows(Chooser *chooser, int max_length, int count)
{
    Choice choice = {};

    memset(chooser->is_shown, 0, chooser->matches->target_count * sizeof(bool));
    while (choice.count < count)
    {
        Window window = best_window(chooser, max_length / count);

        if (window.first == window.end)
            break;
        choice.windows[choice.count++] = window;
        for (uint32 i = window.first; i < window.end; i++)
        {
            bool *is_shown = &chooser->is_shown[chooser->matches->items[i].target];

            choice.targets_shown += !*is_shown;
            *is_shown = true;
        }
    }
    choice.width = max_length / Max(choice.count, 1);
    return choice;
}

static int
count_matched_targets(Chooser *chooser)
{
    return choose_windows(chooser, PG_INT32_MAX, 1).targets_shown;
}

/* The fewest fragments that show the most targets. */
static Choice
best_choice(Chooser *chooser, int max_length, int max_fragments)
{
    int matched = count_matched_targets(chooser);
    Choice best = choose_windows(chooser, max_length, 1);

    max_fragments = Min(max_fragments, max_length / MIN_FRAGMENT_LENGTH);
    for (int count = 2; count <= max_fragments && best.targets_shown < matched; count++)
    {
        Choice choice = choose_windows(chooser, max_length, count);

        if (choice.targets_shown > best.targets_shown)
            best = choice;
    }
    return best;
}

/* How good a place to cut is the one between two characters. */
typedef enum Cut
{
    CUT_NEVER, /* before an accent */
    CUT_IN_WORD,
    CUT_AT_WORD,
    CUT_AT_SENTENCE
} Cut;

static bool
ends_sentence(UChar32 code)
{
    return code == '.' || code == '!' || code == '?' || code == '\n';
}

static Cut
cut_at(Slice text, uint32 at)
{
    int one = 1;

    if (at == 0 || at == text.length)
        return CUT_AT_SENTENCE;

    Character before = character_at(text, step_back(text, at, 0, &one));
    Character after = character_at(text, at);

    if (after.class == CHARACTER_MARK)
        return CUT_NEVER;
    if (character_is_space(after.code))
        return ends_sentence(before.code) ? CUT_AT_SENTENCE : CUT_AT_WORD;
    if (before.code == 0x3002) /* the ideographic full stop */
        return CUT_AT_SENTENCE;
    return character_is_space(before.code) || before.class == CHARACTER_CJK ||
                   after.class == CHARACTER_CJK
               ? CUT_AT_WORD
               : CUT_IN_WORD;
}

/* The best cut from `outer` to `inner`, nearest to `outer`. One as good as `enough` will do. */
static uint32
best_cut(Slice text, uint32 outer, uint32 inner, Cut enough)
{
    uint32 best = outer;
    Cut best_kind = cut_at(text, outer);

    for (uint32 at = outer; best_kind < enough && at != inner;)
    {
        int one = 1;

        at = outer < inner ? step_forward(text, at, inner, &one) : step_back(text, at, inner, &one);

        Cut kind = cut_at(text, at);

        if (kind > best_kind)
        {
            best = at;
            best_kind = kind;
        }
    }
    return best;
}

static Extent
trim_spaces(Slice text, Extent extent)
{
    while (extent.start > 0 && extent.start < extent.end && (uint8) text.bytes[extent.start] <= ' ')
        extent.start++;
    while (extent.end < text.length && extent.end > extent.start &&
           (uint8) text.bytes[extent.end - 1] <= ' ')
        extent.end--;
    return extent;
}

/* Widens `core` to about `width` characters: a third before it, and from a sentence's start. */
static Extent
surround(Slice text, Extent core, int width)
{
    int left = width;
    uint32 end = step_forward(text, core.start, core.end, &left);

    if (end < core.end)
        return (Extent){core.start, best_cut(text, end, core.start, CUT_IN_WORD)};

    /* Near the document's end, what is not needed after the core goes before it. */
    int unused = left - left / 3;

    step_forward(text, core.end, text.length, &unused);

    int before = left / 3 + unused;
    uint32 start = best_cut(text, step_back(text, core.start, 0, &before), core.start,
                            unused > 0 ? CUT_AT_WORD : CUT_AT_SENTENCE);

    left = width;
    end = step_forward(text, start, text.length, &left);

    /* With no match to keep whole, a word is cut rather than nothing shown. */
    uint32 inner = core.end > 0 ? core.end : Min(character_at(text, 0).end, end);

    return trim_spaces(text, (Extent){start, best_cut(text, end, Min(inner, end), CUT_AT_WORD)});
}

static int
compare_extents(const void *a, const void *b)
{
    return (int) ((const Extent *) a)->start - (int) ((const Extent *) b)->start;
}

static int
join_overlapping(Extent *fragments, int count)
{
    int last = 0;

    qsort(fragments, count, sizeof(Extent), compare_extents);
    for (int i = 1; i < count; i++)
    {
        if (fragments[i].start <= fragments[last].end)
            fragments[last].end = Max(fragments[last].end, fragments[i].end);
        else
            fragments[++last] = fragments[i];
    }
    return last + 1;
}

int
highlight_choose_fragments(Slice document, const Matches *matches, int max_length,
                           int max_fragments, Extent fragments[MAX_FRAGMENTS])
{
    int left = max_length;

    if (document.length <= max_length ||
        step_forward(document, 0, document.length, &left) == document.length)
    {
        fragments[0] = (Extent){0, document.length};
        return 1;
    }
    if (matches->count == 0)
    {
        fragments[0] = surround(document, (Extent){0, 0}, max_length);
        return 1;
    }

    Chooser chooser = {
        .document = document,
        .matches = matches,
        .in_window = palloc(matches->target_count * sizeof(uint32)),
        .is_shown = palloc(matches->target_count * sizeof(bool)),
    };

    find_places(&chooser);

    Choice choice = best_choice(&chooser, max_length, max_fragments);

    for (int i = 0; i < choice.count; i++)
    {
        Extent core = {matches->items[choice.windows[i].first].extent.start,
                       matches->items[choice.windows[i].end - 1].extent.end};

        fragments[i] = surround(document, core, choice.width);
    }
    return join_overlapping(fragments, choice.count);
}
