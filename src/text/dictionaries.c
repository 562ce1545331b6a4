#include "postgres.h"

#include "tsearch/ts_cache.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "text/dictionaries.h"

/* The numbers that ts_token_type('default') shows. Catalogs store them, so they never change. */
static const int token_types[WORD_TYPES] = {
    [TYPE_ASCIIWORD] = 1, [TYPE_WORD] = 2,   [TYPE_NUMWORD] = 3,
    [TYPE_UINT] = 22,     [TYPE_FLOAT] = 20, [TYPE_VERSION] = 8,
};

/* The OID of the parser pg_catalog.default, for which the catalog headers have no name. */
constexpr int DEFAULT_PARSER = 3722;

Dictionaries
dictionaries_of(Oid language)
{
    const TSConfigCacheEntry *configuration = lookup_ts_config_cache(language);
    Dictionaries dictionaries = {};

    if (configuration->prsId != DEFAULT_PARSER &&
        lookup_ts_parser_cache(configuration->prsId)->lextypeOid != F_PRSD_LEXTYPE)
        ereport(
            ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("text search configuration %s has a parser of its own",
                   DatumGetCString(DirectFunctionCall1(regconfigout, ObjectIdGetDatum(language)))),
            errdetail("sync_index splits text itself, and takes only the dictionaries of a "
                      "configuration."),
            errhint("Use a configuration with the parser \"default\". Chinese, Japanese and "
                    "Thai work under any of those."));

    for (int type = 0; type < WORD_TYPES; type++)
    {
        if (token_types[type] >= configuration->lenmap)
            continue;

        const ListDictionary *chain = &configuration->map[token_types[type]];

        for (int i = 0; i < chain->len; i++)
            dictionaries.chains[type] = lappend_oid(dictionaries.chains[type], chain->dictIds[i]);
    }
    return dictionaries;
}

static WordType
type_of(Slice word)
{
    size_t digits = 0;
    size_t dots = 0;

    for (size_t i = 0; i < word.length; i++)
    {
        digits += word.bytes[i] >= '0' && word.bytes[i] <= '9';
        dots += word.bytes[i] == '.';
    }
    if (digits == 0)
        return slice_is_ascii(word) ? TYPE_ASCIIWORD : TYPE_WORD;
    if (digits + dots < word.length)
        return TYPE_NUMWORD;
    return dots == 0 ? TYPE_UINT : dots == 1 ? TYPE_FLOAT : TYPE_VERSION;
}

/* A thesaurus can answer with a phrase, which one position cannot hold. */
static bool
is_phrase(const TSLexeme *lexemes)
{
    for (; lexemes->lexeme != nullptr; lexemes++)
        if (lexemes->flags & TSL_ADDPOS)
            return true;
    return false;
}

const TSLexeme *
dictionaries_lexize(const Dictionaries *dictionaries, Slice word)
{
    Slice input = utf8_to_server(word);
    ListCell *cell;

    /* Folding gave a character that the server's encoding lacks, as it does for a micro sign. */
    if (input.bytes != word.bytes && memchr(input.bytes, '?', input.length) != nullptr)
        return nullptr;

    foreach (cell, dictionaries->chains[type_of(word)])
    {
        TSDictionaryCacheEntry *dictionary = lookup_ts_dictionary_cache(lfirst_oid(cell));
        DictSubState state = {};
        const TSLexeme *lexemes = (TSLexeme *) DatumGetPointer(FunctionCall4(
            &dictionary->lexize, PointerGetDatum(dictionary->dictData),
            PointerGetDatum(input.bytes), Int32GetDatum(input.length), PointerGetDatum(&state)));

        if (lexemes == nullptr || is_phrase(lexemes))
            continue;
        if (lexemes->lexeme == nullptr || !(lexemes->flags & TSL_FILTER))
            return lexemes;
        input = slice_of_string(lexemes->lexeme);
    }
    return nullptr;
}
