/*
 * The grammar of a query, in which every text has a meaning:
 *
 *     sequence    = disjunction*
 *     disjunction = conjunction (OR conjunction)*
 *     conjunction = operand (AND operand | NOT operand)*
 *     operand     = (+ | - | NOT | field:)* (text | "text" | "(" sequence ")"?) suffixes
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "search/query_words.h"

typedef struct Parser
{
    QueryState state;
    const Lexeme *next;
    int depth;
} Parser;

static Item parse_sequence(Parser *parser, Setting setting);

static bool
skip(Parser *parser, LexemeKind kind)
{
    if (parser->next->kind != kind)
        return false;
    parser->next++;
    return true;
}

static Item
boosted(Item item, const Lexeme *lexeme)
{
    if (item.clause != nullptr && lexeme->suffixes.boost != 1)
    {
        clause_boost(item.clause, lexeme->suffixes.boost);
        if (item.role == ROLE_FILLER)
            item.role = ROLE_BARE;
    }
    return item;
}

static Item
parse_group(Parser *parser, Setting setting)
{
    query_check_limit(++parser->depth, MAX_QUERY_DEPTH, "levels of parentheses");
    check_stack_depth();
    setting.is_exact = false;

    Item item = parse_sequence(parser, setting);

    parser->depth--;
    return skip(parser, LEXEME_CLOSE) ? boosted(item, parser->next - 1) : item;
}

static Item
parse_primary(Parser *parser, Setting setting)
{
    const Lexeme *lexeme = parser->next;

    if (skip(parser, LEXEME_OPEN))
        return parse_group(parser, setting);
    if (skip(parser, LEXEME_IDLE_OPERATOR))
        return (Item){query_words(&parser->state, lexeme, setting).clause, ROLE_FILLER};
    if (!skip(parser, LEXEME_TEXT) && !skip(parser, LEXEME_QUOTED))
        return NO_ITEM;
    setting.is_exact |= parser->next->kind == LEXEME_AND;
    return boosted(query_words(&parser->state, lexeme, setting), lexeme);
}

static Item
parse_operand(Parser *parser, Setting setting)
{
    bool has_sign = false;
    bool has_field = false;
    bool negates = false;

    for (;;)
    {
        if (skip(parser, LEXEME_FIELD))
        {
            setting.field = parser->next[-1].field;
            has_field = true;
        }
        else if (skip(parser, LEXEME_MINUS) || skip(parser, LEXEME_NOT))
        {
            negates = !negates;
            has_sign = true;
        }
        else if (skip(parser, LEXEME_PLUS))
            has_sign = true;
        else
            break;
    }
    setting.is_negated ^= negates;
    setting.is_exact |= has_sign;

    Item item = parse_primary(parser, setting);

    if (has_sign)
        item.role = negates != (item.role == ROLE_EXCLUDED) ? ROLE_EXCLUDED : ROLE_REQUIRED;
    else if (has_field && item.role == ROLE_FILLER)
        item.role = ROLE_BARE;
    return item;
}

static Item
required(Item item)
{
    return (Item){item.clause, item.role == ROLE_EXCLUDED ? ROLE_EXCLUDED : ROLE_REQUIRED};
}

/* Only AND makes its operands required, so that `a b NOT c` is `a b -c`. */
static ItemList
parse_conjunction(Parser *parser, Setting setting)
{
    ItemList items = {};
    Item first = parse_operand(parser, setting);
    bool has_and = false;

    setting.is_exact = true;
    for (;;)
    {
        if (skip(parser, LEXEME_AND))
            has_and = true;
        else if (parser->next->kind != LEXEME_NOT)
            break;
        item_list_add(&items, required(parse_operand(parser, setting)));
    }
    if (has_and)
        first = required(first);
    if (first.clause != nullptr)
        items.clauses[first.role] = lcons(first.clause, items.clauses[first.role]);
    return items;
}

/* Adds a disjunction to the sequence or, where there is no OR, the conjunction's own items. */
static void
parse_disjunction(Parser *parser, Setting setting, ItemList *sequence)
{
    ItemList items = parse_conjunction(parser, setting);
    ItemList choices = {};

    if (parser->next->kind != LEXEME_OR)
    {
        for (int role = 0; role < lengthof(items.clauses); role++)
            sequence->clauses[role] = list_concat(sequence->clauses[role], items.clauses[role]);
        return;
    }
    for (;; items = parse_conjunction(parser, setting))
    {
        item_list_add(&choices, (Item){item_as_clause(item_list_combine(&items, true)), ROLE_BARE});
        if (!skip(parser, LEXEME_OR))
            break;
    }
    item_list_add(sequence, item_list_combine(&choices, false));
}

static Item
parse_sequence(Parser *parser, Setting setting)
{
    ItemList items = {};

    while (parser->next->kind != LEXEME_END && parser->next->kind != LEXEME_CLOSE)
    {
        CHECK_FOR_INTERRUPTS();
        parse_disjunction(parser, setting, &items);
    }
    return item_list_combine(&items, parser->state.options->match_all);
}

Clause *
query_parse(Analyzer *analyzer, const char *text, size_t length, const QueryOptions *options)
{
    query_check_limit(length, MAX_QUERY_BYTES, "bytes");

    Parser parser = {
        .state = {.analyzer = analyzer, .options = options},
        .next = query_lex(server_to_utf8((Slice){text, length}), options),
    };
    Item item = parse_sequence(&parser, (Setting){.field = ANY_FIELD});

    /* Exclusions alone have nothing to exclude from. */
    if (item.clause == nullptr || item.role == ROLE_EXCLUDED)
        return clause_create(CLAUSE_NOTHING);
    return item.clause;
}

bool
query_match_is_all(const text *match)
{
    Slice value =
        match ? (Slice){VARDATA_ANY(match), VARSIZE_ANY_EXHDR(match)} : (Slice){"null", 4};
    bool is_all = slices_are_equal(value, slice_of_string("all"));

    if (!is_all && !slices_are_equal(value, slice_of_string("any")))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid value for match: \"%.*s\"", (int) value.length, value.bytes),
                errhint("Use \"any\" or \"all\"."));
    return is_all;
}
