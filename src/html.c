#include "postgres.h"

#include "html.h"

static const char *const entities[PG_UINT8_MAX + 1] = {
    ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;",
};

constexpr int STRIDE = 8;

static inline bool
stride_is_plain(const char *text)
{
    uintptr_t any = 0;

#pragma GCC unroll 8
    for (int i = 0; i < STRIDE; i++)
        any |= (uintptr_t) entities[(uint8) text[i]];
    return any == 0;
}

void
html_append_text(StringInfo out, const char *text, size_t length)
{
    size_t start = 0;

    for (size_t at = 0; at < length; at++)
    {
        while (at + STRIDE < length && stride_is_plain(text + at))
            at += STRIDE;

        uint8 byte = text[at];

        if (entities[byte] == nullptr)
            continue;
        appendBinaryStringInfo(out, text + start, (int) (at - start));
        appendStringInfoString(out, entities[byte]);
        start = at + 1;
    }
    appendBinaryStringInfo(out, text + start, (int) (length - start));
}
