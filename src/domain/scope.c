/* Checks a user's rights, as they are now, against what the index was read from. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "compat.h"
#include "domain/layout.h"
#include "domain/layout_cache.h"
#include "domain/reference.h"

/* The user's rights on one relation. */
typedef struct Access
{
    Oid relation;
    bool exists;
    bool may_use_schema;
    bool may_read_whole;
    bool may_hide_rows;
} Access;

typedef struct Searcher
{
    const Layout *layout;
    Access *access; /* by position in Layout.relations */
    bool is_owner;
} Searcher;

static Access
access_to(Oid relation, bool is_owner)
{
    Access access = {.relation = relation};
    Oid schema = get_rel_namespace(relation);

    if (!OidIsValid(schema))
        return access;
    access.exists = true;
    access.may_use_schema = MAY_USE_SCHEMA(schema);
    access.may_read_whole = access.may_use_schema &&
                            pg_class_aclcheck(relation, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
    access.may_hide_rows = check_enable_rls(relation, InvalidOid, true) == RLS_ENABLED ||
                           (!is_owner && get_rel_relkind(relation) == RELKIND_VIEW);
    return access;
}

static bool
may_read_column(const Access *access, AttrNumber column)
{
    return access->may_read_whole ||
           (access->may_use_schema && column_name_of(access->relation, column) &&
            pg_attribute_aclcheck(access->relation, column, GetUserId(), ACL_SELECT) ==
                ACLCHECK_OK);
}

/* Rows are checked by plain key columns, since the owner's expressions must not run as the user. */
static bool
can_check_rows(const ScopeSource *source, Oid relation)
{
    foreach_ptr (LayoutItem, item, source->items)
    {
        if (item->kind != ITEM_PART || item->relation != relation)
            continue;
        if (item->key == NIL)
            return false;
        for (int i = 0; i < list_length(item->key); i++)
            if (column_name_of(relation, (AttrNumber) list_nth_int(item->key, i)) == nullptr)
                return false;
    }
    return true;
}

static bool
is_reader(const LayoutItem *item)
{
    for (int i = 0; i < list_length(item->readers); i++)
    {
        Oid role = list_nth_oid(item->readers, i);

        if (role == EVERY_ROLE || has_privs_of_role(GetUserId(), role))
            return true;
    }
    return false;
}

static bool
may_search(const Searcher *searcher, const ScopeSource *source, const LayoutItem *item)
{
    if (item->is_restricted && !searcher->is_owner && !is_reader(item))
        return false;
    for (int i = 0; i < item->need_count; i++)
    {
        const ColumnNeed *need = &item->needs[i];
        const Access *access = &searcher->access[need->relation];

        if (!may_read_column(access, need->column) ||
            (access->may_hide_rows &&
             (need->is_side_read || !can_check_rows(source, access->relation))))
            return false;
    }
    return true;
}

static const Access *
access_of_part(const Searcher *searcher, const LayoutItem *part)
{
    for (int i = 0; i < list_length(searcher->layout->relations); i++)
        if (searcher->access[i].relation == part->relation)
            return &searcher->access[i];
    return nullptr;
}

/* Hides what the user may not read. Returns whether anything is left. */
static bool
narrow_source(const Searcher *searcher, ScopeSource *source)
{
    bool has_value = false;

    foreach_ptr (LayoutItem, item, source->items)
    {
        bool is_readable = may_search(searcher, source, item);

        if (item->kind != ITEM_PART)
        {
            Bitmapset **hidden =
                item->kind == ITEM_FIELD ? &source->hidden_fields : &source->hidden_attributes;

            if (!is_readable)
                *hidden = bms_add_member(*hidden, item->number);
            has_value |= is_readable;
        }
        else if (!is_readable && item->number == OWN_ROWS)
            return false;
        else if (is_readable && OidIsValid(item->relation) && access_of_part(searcher, item) &&
                 access_of_part(searcher, item)->may_hide_rows)
            source->checked_parts = bms_add_member(source->checked_parts, item->number);
    }
    return has_value;
}

static bool
is_dropped(const Searcher *searcher, const ScopeSource *source)
{
    foreach_ptr (LayoutItem, item, source->items)
        for (int i = 0; item->kind == ITEM_PART && item->number == OWN_ROWS && i < item->need_count;
             i++)
            if (!searcher->access[item->needs[i].relation].exists)
                return true;
    return false;
}

static const Scope *
narrow_scope(const Searcher *searcher)
{
    const Scope *whole = &searcher->layout->whole;
    Scope *scope = palloc(sizeof(Scope));
    bool is_refused = false;

    *scope = *whole;
    scope->sources = palloc(whole->source_count * sizeof(ScopeSource));
    scope->source_count = 0;
    for (int i = 0; i < whole->source_count; i++)
    {
        ScopeSource source = whole->sources[i];
        bool is_readable = narrow_source(searcher, &source);

        if (is_readable)
            scope->sources[scope->source_count++] = source;
        is_refused |= !is_readable && !is_dropped(searcher, &source);
        scope->is_whole &= is_readable && !source.hidden_fields && !source.hidden_attributes &&
                           !source.checked_parts;
    }
    if (is_refused && scope->source_count == 0)
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for domain \"%s\"", searcher->layout->domain),
                errhint("Searching needs SELECT on a source's key, on the columns that select its "
                        "rows, and on a field. Views, foreign tables and queries are for the owner "
                        "and the source's readers."));
    return scope;
}

const Scope *
scope_of_domain(const text *domain)
{
    const Layout *layout = layout_of_domain(domain);
    Searcher searcher = {layout, palloc(list_length(layout->relations) * sizeof(Access)),
                         domain_is_own(layout->owner)};
    bool reads_everything = searcher.is_owner || !layout->is_restricted;

    for (int i = 0; i < list_length(layout->relations); i++)
    {
        searcher.access[i] = access_to(list_nth_oid(layout->relations, i), searcher.is_owner);
        reads_everything &= searcher.access[i].may_read_whole && !searcher.access[i].may_hide_rows;
    }
    return reads_everything ? &layout->whole : narrow_scope(&searcher);
}
