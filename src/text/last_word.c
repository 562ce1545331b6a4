#include "postgres.h"

#include "text/fold.h"
#include "text/last_word.h"
#include "text/splitter.h"

static Slice
last_word_of_run(Slice run)
{
    uint32 ends[MAX_BREAK_BYTES];

    for (;;)
    {
        int count = find_word_ends(run, ends);
        bool is_done = ends[count - 1] == run.length;
        uint32 skipped = !is_done ? ends[count - 1] : count > 1 ? ends[count - 2] : 0;

        run = (Slice){run.bytes + skipped, run.length - skipped};
        if (is_done)
            return run;
    }
}

Slice
last_word_of(Slice typed)
{
    Splitter splitter;
    Word last = {.kind = WORD_PLAIN};
    uint32 start = 0; /* of the last word, or of the run of characters that it ends */

    splitter_start(&splitter, server_to_utf8(typed));
    while (splitter_next(&splitter) > 0)
    {
        for (int i = 0; i < splitter.count; last = splitter.words[i++])
            if (last.kind != WORD_PAIR && splitter.words[i].kind != WORD_PAIR)
                start = splitter.words[i].start;
    }

    Slice word = {splitter.text.bytes + start, word_end(last) - start};

    return fold_fully(start < last.start ? last_word_of_run(word) : word);
}
