#include "postgres.h"

#include <math.h>

#include "search/best_words.h"
#include "search/ranking.h"

BestWords
best_words_create(int64 top)
{
    if (top > MAX_BEST_WORDS && top != ALL_HITS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("top must be at most %d", MAX_BEST_WORDS), errhint("Ask for fewer words."));
    return (BestWords){.wanted = Min(top, MAX_BEST_WORDS), .minimum = top == 0 ? HUGE_VAL : 0};
}

static bool
comes_before(const BestWord *a, const BestWord *b)
{
    return a->score != b->score ? a->score > b->score : key_compare(a->word, b->word) < 0;
}

void
best_words_offer(BestWords *best, BestWord word)
{
    Size at = 0;

    if (word.score <= 0 || word.score < best->minimum)
        return;
    while (at < best->words.count && !key_equals(best->words.items[at].word, word.word))
        at++;
    if (at == best->words.count && at < best->wanted)
        (void) ARRAY_PUSH(best->words);
    else
    {
        /* It takes the place of the same word, or else of the worst. */
        at = Min(at, best->words.count - 1);
        if (!comes_before(&word, &best->words.items[at]))
            return;
        pfree(unconstify(char *, best->words.items[at].word.bytes));
    }

    BestWord *words = best->words.items;

    for (; at > 0 && comes_before(&word, &words[at - 1]); at--)
        words[at] = words[at - 1];
    words[at] = (BestWord){key_copy(word.word), word.score, word.count};
    if (best->words.count == best->wanted)
        best->minimum = words[best->wanted - 1].score;
}
