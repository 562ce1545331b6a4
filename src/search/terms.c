/* Shows how a text is split into terms, and how a query is understood. */
#include "postgres.h"

#include "funcapi.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "compat.h"
#include "search/query_fields.h"

enum
{
    ARGUMENT_TEXT,
    ARGUMENT_LANGUAGE,
    ARGUMENT_DOMAIN,
    ARGUMENT_MATCH,
    ARGUMENT_FUZZY
};

PG_FUNCTION_INFO_V1(sync_index_terms);
PG_FUNCTION_INFO_V1(sync_index_explain_query);

static void describe(StringInfo out, const Clause *clause, const QueryOptions *options);

/* With a domain, `options` is given its fields. */
static Oid
language_argument(FunctionCallInfo fcinfo, QueryOptions *options)
{
    if (!PG_ARGISNULL(ARGUMENT_DOMAIN))
    {
        const Scope *scope = scope_of_domain(PG_GETARG_TEXT_PP(ARGUMENT_DOMAIN));

        query_name_fields(options, scope);
        return scope->language;
    }
    if (PG_ARGISNULL(ARGUMENT_LANGUAGE))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("language must not be NULL"),
                errhint("Name a text search configuration, or a domain."));
    return PG_GETARG_OID(ARGUMENT_LANGUAGE);
}

static void
return_token(ReturnSetInfo *result, Token token, Form form)
{
    text *word = utf8_to_text(form.word, form.word_length);
    text *term = utf8_to_text(form.term, form.term_length);
    Datum values[] = {Int32GetDatum(token.position + 1), PointerGetDatum(word),
                      PointerGetDatum(term), BoolGetDatum(form.is_stop_word)};
    bool nulls[lengthof(values)] = {};

    tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

Datum
sync_index_terms(PG_FUNCTION_ARGS)
{
    Oid language = language_argument(fcinfo, &(QueryOptions){});

    InitMaterializedSRF(fcinfo, 0);
    if (PG_ARGISNULL(ARGUMENT_TEXT))
        return (Datum) 0;

    text *document = PG_GETARG_TEXT_PP(ARGUMENT_TEXT);
    Analyzer *analyzer = analyzer_for_queries(language);
    MemoryContext batch =
        AllocSetContextCreate(CurrentMemoryContext, "sync_index terms", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(batch);
    const Token *tokens;

    analyzer_start(analyzer, VARDATA_ANY(document), VARSIZE_ANY_EXHDR(document));
    for (int count; (count = analyzer_next(analyzer, &tokens)) > 0; MemoryContextReset(batch))
        for (int i = 0; i < count; i++)
            return_token((ReturnSetInfo *) fcinfo->resultinfo, tokens[i],
                         analyzer_form(analyzer, tokens[i].form));
    MemoryContextSwitchTo(caller);
    return (Datum) 0;
}

static void
append_utf8(StringInfo out, Slice text)
{
    text = utf8_to_server(text);
    appendBinaryStringInfo(out, text.bytes, text.length);
}

static void
describe_word(StringInfo out, const Clause *clause)
{
    ListCell *cell;

    append_utf8(out,
                clause->kind == CLAUSE_TERM ? form_term(&clause->form) : form_word(&clause->form));
    if (clause->kind == CLAUSE_PREFIX)
        appendStringInfoChar(out, '*');
    else if (clause->kind == CLAUSE_TYPO)
        appendStringInfo(out, "~%d", clause->max_edits);
    else
    {
        foreach (cell, clause->alternatives)
        {
            appendStringInfoChar(out, '|');
            append_utf8(out, form_term(lfirst(cell)));
        }
    }
}

static void
describe_phrase(StringInfo out, const Clause *phrase)
{
    ListCell *cell;

    foreach (cell, phrase->terms)
    {
        appendStringInfoChar(out, foreach_current_index(cell) == 0 ? '"' : ' ');
        describe_word(out, lfirst(cell));
    }
    appendStringInfoChar(out, '"');
}

static void
describe_members(StringInfo out, const Clause *group, const QueryOptions *options)
{
    const char *const signs[] = {"+", "", "-"};
    List *const lists[] = {group->required, group->optional, group->excluded};
    int start = out->len;
    ListCell *cell;

    check_stack_depth();
    for (int i = 0; i < lengthof(lists); i++)
    {
        foreach (cell, lists[i])
        {
            appendStringInfo(out, "%s%s", out->len > start ? " " : "", signs[i]);
            describe(out, lfirst(cell), options);
        }
    }
}

static void
describe(StringInfo out, const Clause *clause, const QueryOptions *options)
{
    if (clause->field != ANY_FIELD)
        appendStringInfo(out, "%s:", options->field_names[clause->field]);
    switch (clause->kind)
    {
        case CLAUSE_NOTHING:
            break;
        case CLAUSE_EVERYTHING:
            appendStringInfoChar(out, '*');
            break;
        case CLAUSE_TERM:
        case CLAUSE_PREFIX:
        case CLAUSE_TYPO:
            describe_word(out, clause);
            break;
        case CLAUSE_PHRASE:
            describe_phrase(out, clause);
            break;
        case CLAUSE_GROUP:
            appendStringInfoChar(out, '(');
            describe_members(out, clause, options);
            appendStringInfoChar(out, ')');
    }
    if (clause->boost != 1)
        appendStringInfo(out, "^%g", clause->boost);
}

Datum
sync_index_explain_query(PG_FUNCTION_ARGS)
{
    QueryOptions options = {
        .match_all = query_match_is_all(
            PG_ARGISNULL(ARGUMENT_MATCH) ? nullptr : PG_GETARG_TEXT_PP(ARGUMENT_MATCH)),
        .fuzzy = !PG_ARGISNULL(ARGUMENT_FUZZY) && PG_GETARG_BOOL(ARGUMENT_FUZZY),
    };
    Oid language = language_argument(fcinfo, &options);
    StringInfoData out;

    if (PG_ARGISNULL(ARGUMENT_TEXT))
        PG_RETURN_NULL();

    text *query = PG_GETARG_TEXT_PP(ARGUMENT_TEXT);
    Clause *root = query_parse(analyzer_for_queries(language), VARDATA_ANY(query),
                               VARSIZE_ANY_EXHDR(query), &options);

    initStringInfo(&out);
    if (root->kind == CLAUSE_GROUP)
        describe_members(&out, root, &options);
    else
        describe(&out, root, &options);
    PG_RETURN_TEXT_P(cstring_to_text_with_len(out.data, out.len));
}
