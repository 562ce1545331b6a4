/*
 * Keeps definitions in step with renames. A definition is text, with no dependency that could block
 * DDL, so it is parsed before the command, when its names are right, and written out after it.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/event_trigger.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "attempt.h"
#include "compat.h"
#include "domain/hook.h"
#include "domain/owner.h"
#include "domain/reference.h"
#include "domain/resolve.h"

/* Something in a definition that may have to be written again. */
typedef struct Binding
{
    Domain *domain;
    Part *part; /* with its SQL; or else */
    const char *text_before;
    Resolution *resolution;
    Row *row; /* with one named object */
    const char *column;
    Oid object;
    char *(*name_of)(Oid object);
} Binding;

/* The bindings for the command under way. They go with their memory if it fails. */
static List *bindings;
static const Node *bound_command;
static MemoryContext binding_memory;

PG_FUNCTION_INFO_V1(sync_index_follow_renames);

static const char *
last_name(const Node *object)
{
    if (object && IsA(object, ObjectWithArgs))
        object = (Node *) ((ObjectWithArgs *) object)->objname;
    if (object && IsA(object, List))
        object = llast((List *) object);
    return object && IsA(object, String) ? strVal(object) : "";
}

/* The name that the command changes, or NULL if it changes none. "" may be any. */
static const char *
changed_name(const Node *command)
{
    const RenameStmt *rename = (RenameStmt *) command;
    const AlterObjectSchemaStmt *move = (AlterObjectSchemaStmt *) command;

    if (IsA(command, AlterEnumStmt))
        return ((AlterEnumStmt *) command)->oldVal;
    if (IsA(command, AlterObjectSchemaStmt))
        return move->relation                         ? move->relation->relname
               : move->objectType == OBJECT_EXTENSION ? ""
                                                      : last_name(move->object);
    if (!IsA(command, RenameStmt))
        return nullptr;
    return rename->subname    ? rename->subname
           : rename->relation ? rename->relation->relname
                              : last_name(rename->object);
}

/* Parsing locks tables, so only what may be affected is parsed. */
static bool
mentions(const char *sql, const char *name)
{
    return sql && strstr(sql, pnstrdup(name, strcspn(name, "\"'\\"))) != nullptr;
}

static char *
text_of_part(const Part *part, const char *relation_name)
{
    StringInfoData text;

    initStringInfo(&text);
    appendStringInfoString(&text, relation_name ? relation_name : "");
    for (SqlOption option = 0; option < SQL_OPTION_COUNT; option++)
        appendStringInfo(&text, "\n%s", part->sql[option] ? part->sql[option] : "");
    for (ColumnList list = 0; list < COLUMN_LIST_COUNT; list++)
        foreach_ptr (Column, column, part->columns[list])
            appendStringInfo(&text, "\n%s", column->sql);
    return text.data;
}

static void
bind_before(void *context)
{
    Binding *binding = context;
    Caller caller = owner_enter(binding->domain);

    require_qualified_names();
    if (binding->part)
        binding->resolution =
            resolve_part(binding->part, part_with_id(binding->domain, binding->part->parent));
    else if (binding->name_of == language_name_of)
        binding->object = stored_language(row_text(binding->row, binding->column));
    else if (binding->name_of == type_name_of)
        binding->object = stored_type(row_text(binding->row, binding->column));
    for (Hook hook = 0; hook < HOOK_COUNT; hook++)
        if (binding->column == hook_names[hook])
            binding->object = hook_function(hook, row_text(binding->row, binding->column));
    owner_leave(caller);
}

/* A definition that is broken already stays as it is. */
static void
add_binding(Binding binding)
{
    Binding *copy = palloc(sizeof(Binding));

    *copy = binding;
    if (attempt_and_undo(bind_before, copy) == nullptr)
        bindings = lappend(bindings, copy);
}

static void
bind_name(Domain *domain, Row *row, const char *column, char *(*name_of)(Oid), const char *name)
{
    if (mentions(row_text(row, column), name))
        add_binding((Binding){domain, .row = row, .column = column, .name_of = name_of});
}

static void
bind_domain(Domain *domain, const char *name)
{
    foreach_ptr (Part, part, domain->parts)
    {
        const char *text = text_of_part(part, row_text(part->row, "relation_name"));

        if (mentions(text, name))
            add_binding((Binding){domain, part, text});
    }
    bind_name(domain, domain->definition, "language", language_name_of, name);
    bind_name(domain, domain->state, "language", language_name_of, name);
    for (Hook hook = 0; hook < HOOK_COUNT; hook++)
        bind_name(domain, domain->definition, hook_names[hook], hook_function_name, name);
    foreach_ptr (Row, item, catalog_read("indexed_item", domain->id, LATEST))
        bind_name(domain, item, "type", type_name_of, name);
}

static void
render_part(void *context)
{
    const Binding *binding = context;
    Caller caller = owner_enter(binding->domain);

    resolve_render(binding->resolution);
    owner_leave(caller);
}

static void
store_after(void *context)
{
    const Binding *binding = context;

    if (binding->part)
    {
        const ErrorData *error = attempt_and_undo(render_part, context);

        if (error)
            ReThrowError((ErrorData *) error);
        if (strcmp(binding->text_before,
                   text_of_part(binding->part, relation_name_of(binding->part->relation))) != 0)
            part_store(binding->domain, binding->part);
        return;
    }

    const char *name = binding->name_of(binding->object);

    if (name && strcmp(name, row_text(binding->row, binding->column)) != 0)
    {
        row_set_text(binding->row, binding->column, name);
        catalog_store(binding->row);
    }
}

static void
forget_bindings(void *context)
{
    if (bound_command == context)
        bound_command = nullptr;
}

static void
before_command(const Node *command, const char *name)
{
    /* The trigger's own memory does not last until the command has ended. */
    MemoryContext memory =
        AllocSetContextCreate(CurTransactionContext, "sync_index rename", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    MemoryContextCallback *callback = palloc(sizeof(MemoryContextCallback));

    *callback = (MemoryContextCallback){forget_bindings, (void *) command};
    MemoryContextRegisterResetCallback(memory, callback);
    bindings = NIL;
    foreach_ptr (Row, definition, catalog_read_all("domain_definition", LATEST))
        bind_domain(domain_of_row(definition, LATEST), name);
    bound_command = command;
    binding_memory = memory;
    MemoryContextSwitchTo(caller);
}

static void
after_command(void)
{
    foreach_ptr (Binding, binding, bindings)
    {
        const ErrorData *error = attempt(store_after, binding);

        if (error)
            ereport(WARNING,
                    errmsg("domain \"%s\" could not follow the new name: %s", binding->domain->name,
                           error->message),
                    errhint("The view sync_index.sources shows what has to be defined again."));
    }
    MemoryContextDelete(binding_memory);
}

Datum
sync_index_follow_renames(PG_FUNCTION_ARGS)
{
    if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
        elog(ERROR, "not called as an event trigger");

    const EventTriggerData *trigger = (EventTriggerData *) fcinfo->context;
    const char *name = changed_name(trigger->parsetree);

    /* Nothing can be read if the extension's own schema or tables are being renamed back. */
    if (name == nullptr || !catalog_exists())
        PG_RETURN_VOID();
    if (strcmp(trigger->event, "ddl_command_start") == 0)
        before_command(trigger->parsetree, name);
    else if (bound_command == trigger->parsetree)
        after_command();
    PG_RETURN_VOID();
}
