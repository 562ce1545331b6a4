#include "postgres.h"

#include "common/keywords.h"
#include "lib/stringinfo.h"
#include "nodes/pg_list.h"
#include "parser/scanner.h"

#include "domain/spelling.h"

static const char *const spellings[][2] = {
    {"%%TIMESTAMP%%", "sync_index.epoch_seconds(sync_index.build_time())"},
    {"%%TIMESTAMP_MS%%", "sync_index.epoch_milliseconds(sync_index.build_time())"},
    {"%%LAST_SCAN_TIMESTAMP%%", "sync_index.epoch_seconds(sync_index.last_build_time())"},
    {"%%LAST_SCAN_TIMESTAMP_MS%%", "sync_index.epoch_milliseconds(sync_index.last_build_time())"},
};

static List *
token_offsets(const char *sql)
{
    core_yy_extra_type state;
    core_yyscan_t scanner = scanner_init(sql, &state, &ScanKeywords, ScanKeywordTokens);
    core_YYSTYPE value;
    YYLTYPE offset;
    List *offsets = NIL;

    state.escape_string_warning = false;
    while (core_yylex(&value, &offset, scanner) != 0)
        offsets = lappend_int(offsets, offset);
    scanner_finish(scanner);
    return offsets;
}

char *
spelling_expand(const char *sql)
{
    List *offsets = token_offsets(sql);
    StringInfoData expanded;
    int copied = 0;

    initStringInfo(&expanded);
    for (int token = 0; token < list_length(offsets); token++)
    {
        /* The name is a token of its own; the percent signs may have merged with an operator. */
        int start = list_nth_int(offsets, token) - 2;

        for (size_t i = 0; start >= copied && i < lengthof(spellings); i++)
        {
            size_t length = strlen(spellings[i][0]);

            if (pg_strncasecmp(sql + start, spellings[i][0], length) != 0)
                continue;
            appendBinaryStringInfo(&expanded, sql + copied, start - copied);
            appendStringInfo(&expanded, " %s ", spellings[i][1]);
            copied = start + (int) length;
        }
    }
    appendStringInfoString(&expanded, sql + copied);
    return expanded.data;
}

bool
spelling_ends_with_as_name(const char *sql)
{
    List *offsets = token_offsets(sql);

    if (list_length(offsets) < 3)
        return false;

    const char *token = sql + list_nth_int(offsets, list_length(offsets) - 2);

    return pg_strncasecmp(token, "as", 2) == 0 && strchr(" \t\r\n\f\"/-", token[2]) != nullptr;
}
