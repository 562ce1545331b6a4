#include "postgres.h"

#include "html.h"

static const char *const entities[128] = {
    ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;",
};

void
html_append_text(StringInfo out, const char *text, size_t length)
{
    size_t start = 0;

    for (size_t at = 0; at < length; at++)
    {
        uint8 byte = text[at];

        if (byte >= lengthof(entities) || entities[byte] == NULL)
            continue;
        appendBinaryStringInfo(out, text + start, (int) (at - start));
        appendStringInfoString(out, entities[byte]);
        start = at + 1;
    }
    appendBinaryStringInfo(out, text + start, (int) (length - start));
}
