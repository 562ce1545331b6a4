/* Text in HTML. */
#ifndef SYNC_INDEX_HTML_H
#define SYNC_INDEX_HTML_H

#include "lib/stringinfo.h"

extern void html_append_text(StringInfo out, const char *text, size_t length);

#endif
