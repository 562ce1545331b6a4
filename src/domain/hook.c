#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parse_func.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

#include "compat.h"
#include "domain/hook.h"

const char *const hook_names[] = {"before_build", "after_build", "after_drop_data", "on_change"};

static Oid
find_function(Hook hook, List *name)
{
    Oid texts[] = {TEXTOID, TEXTOID, TEXTOID, TEXTOID};
    Oid with_id[] = {TEXTOID, INT8OID};
    Oid with_run[] = {TEXTOID, get_rel_type_id(catalog_table("run"))};
    Oid function = hook == ON_CHANGE ? LookupFuncName(name, 3, texts, true)
                                     : LookupFuncName(name, 2, with_run, true);

    if (OidIsValid(function))
        return function;
    return hook == ON_CHANGE ? LookupFuncName(name, 4, texts, true)
                             : LookupFuncName(name, 2, with_id, true);
}

Oid
hook_function(Hook hook, const char *name)
{
    /* The name may come with its argument types, which add nothing. */
    const char *types =
        name[strlen(name) - (name[0] != '\0')] == ')' ? strrchr(name, '(') : nullptr;
    Oid function =
        find_function(hook, parse_qualified_name(types ? pnstrdup(name, types - name) : name));

    if (!OidIsValid(function) || get_func_prokind(function) != PROKIND_FUNCTION ||
        get_func_retset(function))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
                errmsg("there is no function %s that can be %s", name, hook_names[hook]),
                errdetail("It must take %s, and return no set.",
                          hook == ON_CHANGE
                              ? "(source text, key text, action text), with or without (domain "
                                "text) before them"
                              : "(domain text, run sync_index.run) or (domain text, run bigint)"),
                errhint("Create it, or remove the hook with sync_index.alter_domain and reset => "
                        "'{%s}'.",
                        hook_names[hook]));
    if (!MAY_EXECUTE(function))
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, name);
    return function;
}

char *
hook_function_name(Oid function)
{
    return quote_qualified_identifier(get_namespace_name(get_func_namespace(function)),
                                      get_func_name(function));
}
