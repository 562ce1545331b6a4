#include "postgres.h"

#include "utils/lsyscache.h"

#include "search/attributes.h"
#include "search/visibility.h"

/* No section has this name. */
constexpr uint64 NO_COLUMN = PG_UINT64_MAX << 8;

static bool
is_readable(const ScopeSource *source, int number)
{
    return source->attribute_names[number][0] != '\0' &&
           OidIsValid(source->attribute_types[number]) &&
           !bms_is_member(number, source->hidden_attributes);
}

static int
find_attribute(const ScopeSource *source, const char *name)
{
    for (int number = source->attribute_count - 1; number >= 0 && name[0] != '\0'; number--)
        if (strcmp(source->attribute_names[number], name) == 0)
            return number;
    return -1;
}

bool
attribute_exists(const Searcher *searcher, const char *name)
{
    for (int i = 0; i < searcher->scope->source_count; i++)
        if (find_attribute(&searcher->scope->sources[i], name) >= 0)
            return true;
    return false;
}

static void
refuse_attribute(const Searcher *searcher, const char *name)
{
    const Scope *scope = searcher->scope;
    StringInfoData names;

    for (int i = 0; i < scope->source_count; i++)
    {
        int number = find_attribute(&scope->sources[i], name);

        if (number >= 0 && !OidIsValid(scope->sources[i].attribute_types[number]))
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("the type of attribute \"%s\" no longer exists", name),
                    errhint("Sync the domain."));
    }
    if (attribute_exists(searcher, name))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for attribute \"%s\"", name),
                errhint("It needs SELECT on the columns that the attribute is read from."));
    initStringInfo(&names);
    for (const ScopeSource *source = scope->sources; source < scope->sources + scope->source_count;
         source++)
        for (int number = 0; number < source->attribute_count; number++)
            if (is_readable(source, number))
                appendStringInfo(&names, "%s\"%s\"", names.len > 0 ? ", " : "",
                                 source->attribute_names[number]);
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
            errmsg("attribute \"%s\" does not exist", name),
            names.len > 0 ? errdetail("As of its last run, the domain has %s.", names.data) : 0,
            errhint("List it in a source's attributes, and sync the domain."));
}

Attribute *
attributes_named(const Searcher *searcher, const char *name)
{
    const Scope *scope = searcher->scope;
    Attribute *attributes = palloc(scope->source_count * sizeof(Attribute));
    bool exists = false;

    for (int i = 0; i < scope->source_count; i++)
    {
        const ScopeSource *source = &scope->sources[i];
        int number = find_attribute(source, name);

        attributes[i] = (Attribute){.name = name, .column_name = NO_COLUMN};
        if (number < 0 || !is_readable(source, number))
            continue;

        Oid type = source->attribute_types[number];

        exists = attributes[i].exists = true;
        attributes[i].column_name = column_name(source->id, number);
        attributes[i].type = value_type_of(type, get_typcollation(type));
        attributes[i].checks_rows = visibility_hides_joined_rows(source);
    }

    /* A domain that has not been built has no sources yet, and nothing to get wrong. */
    if (!exists && scope->source_count > 0)
        refuse_attribute(searcher, name);
    return attributes;
}

void
attribute_open_column(Attribute *attribute, View *view)
{
    MemoryContext caller = MemoryContextSwitchTo(view->searcher->context);

    attribute->view = view;
    column_open(&attribute->column, &view->segment, attribute->column_name);
    MemoryContextSwitchTo(caller);
}

void
attribute_prefetch(Attribute *attribute, View *view, const uint32 *documents, int count)
{
    const Column *column = &attribute->column;

    if (attribute->view != view)
        attribute_open_column(attribute, view);

    uint64 width = column->shape.has_lists ? sizeof(uint32) : (uint64) column->width;

    for (int i = 0; i < count && column->slot_count > 0; i++)
        array_prefetch(&column->slots, (documents[i] - column->first) * width);
}
