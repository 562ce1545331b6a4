/* Notices when the same text could give other terms. */
#include "postgres.h"

#include <unicode/uversion.h>
#include <xxhash.h>

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_ts_dict.h"
#include "catalog/pg_ts_template.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "tsearch/ts_cache.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

#include "compat.h"
#include "text/analyzer.h"
#include "text/dictionaries.h"

/* Raise this with any change to the rules for splitting or folding. */
constexpr int RULES_VERSION = 1;

/* The options that name a file in tsearch_data, in PostgreSQL's own and contrib's templates. */
static const struct
{
    const char *option;
    const char *template; /* NULL for any */
    const char *extension;
} file_options[] = {
    {"stopwords", nullptr, "stop"}, {"synonyms", nullptr, "syn"},     {"afffile", nullptr, "affix"},
    {"rules", nullptr, "rules"},    {"dictfile", "thesaurus", "ths"}, {"dictfile", nullptr, "dict"},
};

/* Each language's fingerprint, as this backend last saw it. */
typedef struct Sighting
{
    Oid language;
    uint64 fingerprint;
    struct Sighting *next;
} Sighting;

static Sighting *sightings;

static uint64 hash_dictionary(Oid dictionary);

static uint64
mix_string(uint64 hash, const char *string)
{
    return XXH3_64bits_withSeed(string, strlen(string), hash);
}

/* A missing file counts as empty: loading the dictionary will name it. */
static uint64
mix_file(uint64 hash, const char *path)
{
    FILE *file = AllocateFile(path, PG_BINARY_R);
    char block[8192];

    if (file == nullptr)
        return hash;
    for (size_t length; (length = fread(block, 1, sizeof(block), file)) > 0;)
        hash = XXH3_64bits_withSeed(block, length, hash);
    FreeFile(file);
    return hash;
}

static uint64
mix_option(uint64 hash, const char *template, DefElem *option)
{
    const char *value = defGetString(option);

    hash = mix_string(mix_string(hash, option->defname), value);
    if (strcmp(template, "thesaurus") == 0 && strcmp(option->defname, "dictionary") == 0)
    {
        Oid inner = get_ts_dict_oid(parse_qualified_name(value), true);

        return OidIsValid(inner) ? hash ^ hash_dictionary(inner) : hash;
    }
    for (int i = 0; i < lengthof(file_options); i++)
    {
        if (strcmp(option->defname, file_options[i].option) == 0 &&
            (file_options[i].template == nullptr ||
             strcmp(template, file_options[i].template) == 0))
            return mix_file(hash, get_tsearch_config_filename(value, file_options[i].extension));
    }
    return hash;
}

static HeapTuple
catalog_row(int cache, Oid id)
{
    HeapTuple row = SearchSysCacheCopy1(cache, ObjectIdGetDatum(id));

    if (!HeapTupleIsValid(row))
        elog(ERROR, "cache lookup failed for text search object %u", id);
    return row;
}

/* By names and contents, never by OIDs, so that a restored database gives the same. */
static uint64
hash_dictionary(Oid dictionary)
{
    HeapTuple row = catalog_row(TSDICTOID, dictionary);
    Oid template_id = ((Form_pg_ts_dict) GETSTRUCT(row))->dicttemplate;
    const char *template = NameStr(
        ((Form_pg_ts_template) GETSTRUCT(catalog_row(TSTEMPLATEOID, template_id)))->tmplname);
    bool is_null;
    Datum options = SysCacheGetAttr(TSDICTOID, row, Anum_pg_ts_dict_dictinitoption, &is_null);
    uint64 hash = mix_string(0, template);
    ListCell *cell;

    check_stack_depth();
    foreach (cell, is_null ? NIL : deserialize_deflist(options))
        hash = mix_option(hash, template, lfirst(cell));
    return hash;
}

static uint64
hash_language(Oid language)
{
    Dictionaries dictionaries = dictionaries_of(language);
    List *distinct = NIL;
    UVersionInfo icu;
    ListCell *cell;

    /* The stemmers change only with PostgreSQL's major version. */
    u_getVersion(icu);
    uint64 hash = mix_string(0, psprintf("%d %d %d", RULES_VERSION, icu[0], PG_MAJORVERSION_NUM));

    for (int type = 0; type < WORD_TYPES; type++)
    {
        hash = mix_string(hash, ";");
        foreach (cell, dictionaries.chains[type])
        {
            int place = 0;

            while (place < list_length(distinct) &&
                   list_nth_oid(distinct, place) != lfirst_oid(cell))
                place++;
            if (place == list_length(distinct))
            {
                distinct = lappend_oid(distinct, lfirst_oid(cell));
                hash ^= hash_dictionary(lfirst_oid(cell));
            }
            hash = mix_string(hash, psprintf("%d", place));
        }
    }
    return hash;
}

static Sighting *
last_sighting(Oid language)
{
    Sighting *sighting;

    for (sighting = sightings; sighting != nullptr; sighting = sighting->next)
        if (sighting->language == language)
            return sighting;
    sighting = MemoryContextAlloc(TopMemoryContext, sizeof(Sighting));
    *sighting = (Sighting){.language = language, .next = sightings};
    return sightings = sighting;
}

uint64
analyzer_fingerprint(Oid language)
{
    uint64 fingerprint = hash_language(language);
    Sighting *last = last_sighting(language);

    /* PostgreSQL reads a dictionary's files once, so the ones that it holds may be older. */
    if (last->fingerprint != fingerprint)
        CallSyscacheCallbacks(TSDICTOID, 0);
    last->fingerprint = fingerprint;
    return fingerprint;
}

void
analyzer_announce_change(void)
{
    CacheInvalidateCatalog(TSDictionaryRelationId);
}
