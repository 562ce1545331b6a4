/* sync_index.highlight: the best fragments of a document as HTML, with the matches marked. */
#include "postgres.h"

#include "fmgr.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"

#include "compat.h"
#include "domain/scope.h"
#include "html.h"
#include "search/highlight.h"
#include "search/query_fields.h"

/* Three dots, since not every client's encoding has an ellipsis. */
#define GAP "..."

enum
{
    ARGUMENT_DOMAIN,
    ARGUMENT_QUERY,
    ARGUMENT_DOCUMENT,
    ARGUMENT_MAX_LENGTH,
    ARGUMENT_MAX_FRAGMENTS,
    ARGUMENT_FUZZY,
    ARGUMENT_FIELD
};

PG_FUNCTION_INFO_V1(sync_index_highlight);

static void
append_escaped(StringInfo out, Slice document, uint32 start, uint32 end)
{
    html_append_text(out, document.bytes + start, end - start);
}

/* Matches that touch share one mark. */
static void
append_fragment(StringInfo out, Slice document, const Matches *matches, Extent fragment)
{
    const Match *items = matches->items;
    uint32 at = fragment.start;

    for (uint32 i = 0; i < matches->count && items[i].extent.start < fragment.end; i++)
    {
        uint32 start = Max(items[i].extent.start, at);

        while (i + 1 < matches->count && items[i + 1].extent.start == items[i].extent.end)
            i++;

        uint32 end = Min(items[i].extent.end, fragment.end);

        if (end <= start)
            continue;
        append_escaped(out, document, at, start);
        appendStringInfoString(out, "<mark>");
        append_escaped(out, document, start, end);
        appendStringInfoString(out, "</mark>");
        at = end;
    }
    append_escaped(out, document, at, fragment.end);
}

static text *
render(Slice document, const Matches *matches, const Extent *fragments, int count)
{
    StringInfoData out;

    initStringInfo(&out);
    for (int i = 0; i < count; i++)
    {
        if (fragments[i].start > 0)
            appendStringInfoString(&out, i == 0 ? GAP " " : " " GAP " ");
        append_fragment(&out, document, matches, fragments[i]);
    }
    if (fragments[count - 1].end < document.length)
        appendStringInfoString(&out, " " GAP);
    return utf8_to_text(out.data, out.len);
}

/* NULL means the most. */
static int
count_argument(FunctionCallInfo fcinfo, int number, const char *name, int most)
{
    int count = PG_ARGISNULL(number) ? most : PG_GETARG_INT32(number);

    if (count < 1 || count > most)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid value for %s: %d", name, count),
                errhint("Give a number from 1 to %d, or NULL for the most.", most));
    return count;
}

static int
field_argument(FunctionCallInfo fcinfo, const QueryOptions *options)
{
    if (PG_ARGISNULL(ARGUMENT_FIELD))
        return ANY_FIELD;

    const char *name = text_to_cstring(PG_GETARG_TEXT_PP(ARGUMENT_FIELD));

    for (int i = 0; i < options->field_count; i++)
        if (name[0] != '\0' && strcmp(options->field_names[i], name) == 0)
            return i;
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
            errmsg("domain \"%s\" has no field \"%s\"",
                   text_to_cstring(PG_GETARG_TEXT_PP(ARGUMENT_DOMAIN)), name),
            errhint("Name the field that the document is from, or leave the option out."));
}

Datum
sync_index_highlight(PG_FUNCTION_ARGS)
{
    int max_length = count_argument(fcinfo, ARGUMENT_MAX_LENGTH, "max_length", PG_INT32_MAX);
    int max_fragments =
        count_argument(fcinfo, ARGUMENT_MAX_FRAGMENTS, "max_fragments", MAX_FRAGMENTS);

    if (PG_ARGISNULL(ARGUMENT_DOMAIN))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("domain must not be NULL"));
    if (PG_ARGISNULL(ARGUMENT_DOCUMENT))
        PG_RETURN_NULL();

    /* A page with no query still shows its documents. */
    text *query =
        PG_ARGISNULL(ARGUMENT_QUERY) ? cstring_to_text("") : PG_GETARG_TEXT_PP(ARGUMENT_QUERY);
    text *source = PG_GETARG_TEXT_PP(ARGUMENT_DOCUMENT);
    const Scope *scope = scope_of_domain(PG_GETARG_TEXT_PP(ARGUMENT_DOMAIN));
    QueryOptions options = {.fuzzy =
                                !PG_ARGISNULL(ARGUMENT_FUZZY) && PG_GETARG_BOOL(ARGUMENT_FUZZY)};

    query_name_fields(&options, scope);

    int field = field_argument(fcinfo, &options);
    Analyzer *analyzer = analyzer_for_queries(scope->language);
    Clause *clause = query_parse(analyzer, VARDATA_ANY(query), VARSIZE_ANY_EXHDR(query), &options);
    Slice document = server_to_utf8((Slice){VARDATA_ANY(source), VARSIZE_ANY_EXHDR(source)});
    Matches matches = highlight_find_matches(analyzer, clause, field, document);
    Extent fragments[MAX_FRAGMENTS];
    int count =
        highlight_choose_fragments(document, &matches, max_length, max_fragments, fragments);

    PG_RETURN_TEXT_P(render(document, &matches, fragments, count));
}
