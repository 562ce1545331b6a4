/* Reads a source's rows by key as the current user, so that the user's own policies apply. */
#include "postgres.h"

#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "domain/key.h"
#include "domain/layout.h"
#include "domain/layout_cache.h"
#include "domain/reference.h"

typedef struct Reading
{
    KeyFormat *format;
    KeyVisitor visit_key;
    SourceRowVisitor visit_row;
    void *context;
} Reading;

static const LayoutItem *
find_part(const ScopeSource *source, int number)
{
    foreach_ptr (LayoutItem, item, source->items)
        if (item->kind == ITEM_PART && item->number == number && item->key != NIL)
            return item;
    ereport(
        ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
        errmsg("the rows of source \"%s\" cannot be read by key", text_to_cstring(source->name)),
        errhint("That needs a relation whose key is plain columns. Join the hits to it instead."));
}

static void
pass_on(TupleTableSlot *row, void *context)
{
    const Reading *reading = context;
    Key key;

    if (!key_of_row(reading->format, row, 0, &key))
        return;
    if (reading->visit_row)
        reading->visit_row(key, row->tts_values[key_column_count(reading->format)],
                           reading->context);
    else
        reading->visit_key(key, reading->context);
}

static void
read_rows(const LayoutItem *part, const Key *keys, int key_count, Reading *reading)
{
    Statement *statement = statement_create("SELECT");
    List *columns = NIL;
    Oid types[MAX_KEY_COLUMNS];
    int32 typmods[MAX_KEY_COLUMNS];

    LockRelationOid(part->relation, AccessShareLock);
    for (int i = 0; i < list_length(part->key); i++)
    {
        AttrNumber number = (AttrNumber) list_nth_int(part->key, i);
        const char *name = column_name_of(part->relation, number);

        if (name == nullptr)
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                    errmsg("a key column of the searched relation has been dropped"),
                    errhint("Define the source again, and sync the domain."));
        get_atttypetypmodcoll(part->relation, number, &types[i], &typmods[i], &(Oid){});
        columns = lappend(columns, quote_qualified_identifier("source", name));
        statement_add(statement, "%s %s", i ? "," : "", (char *) llast(columns));
    }
    reading->format = key_format_create(list_length(part->key), types, typmods);
    statement_add(statement, "%s FROM %s AS source",
                  reading->visit_row ? ", coalesce(source.*)" : "",
                  relation_name_of(part->relation));
    if (keys)
    {
        statement_add(statement, " WHERE ");
        key_add_condition(statement, reading->format, columns, keys, key_count);
    }
    statement_run(statement_rewrite(statement_parse(statement)), GetActiveSnapshot(), pass_on,
                  reading);
}

void
scope_visit_readable(const ScopeSource *source, int part, const Key *keys, int key_count,
                     KeyVisitor visit, void *context)
{
    read_rows(find_part(source, part), keys, key_count,
              &(Reading){.visit_key = visit, .context = context});
}

void
scope_visit_rows(const ScopeSource *source, const Key *keys, int key_count, SourceRowVisitor visit,
                 void *context)
{
    read_rows(find_part(source, OWN_ROWS), keys, key_count,
              &(Reading){.visit_row = visit, .context = context});
}
