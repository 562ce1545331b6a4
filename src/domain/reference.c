#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_ts_config.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "compat.h"
#include "domain/reference.h"

#define MISSING "-"

PG_FUNCTION_INFO_V1(sync_index_role_ref_in);
PG_FUNCTION_INFO_V1(sync_index_role_ref_out);
PG_FUNCTION_INFO_V1(sync_index_role_ref_recv);
PG_FUNCTION_INFO_V1(sync_index_role_ref_send);
PG_FUNCTION_INFO_V1(sync_index_column_ref_in);
PG_FUNCTION_INFO_V1(sync_index_column_ref_out);
PG_FUNCTION_INFO_V1(sync_index_column_ref_recv);
PG_FUNCTION_INFO_V1(sync_index_column_ref_send);

char *
relation_name_of(Oid relation)
{
    char *name = get_rel_name(relation);

    return name ? quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)), name)
                : nullptr;
}

char *
language_name_of(Oid language)
{
    HeapTuple tuple = SearchSysCache1(TSCONFIGOID, ObjectIdGetDatum(language));

    if (!HeapTupleIsValid(tuple))
        return nullptr;

    Form_pg_ts_config config = (Form_pg_ts_config) GETSTRUCT(tuple);
    char *name = quote_qualified_identifier(get_namespace_name(config->cfgnamespace),
                                            NameStr(config->cfgname));

    ReleaseSysCache(tuple);
    return name;
}

char *
type_name_of(Oid type)
{
    HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));

    if (!HeapTupleIsValid(tuple))
        return nullptr;

    Form_pg_type form = (Form_pg_type) GETSTRUCT(tuple);
    char *name =
        quote_qualified_identifier(get_namespace_name(form->typnamespace), NameStr(form->typname));

    ReleaseSysCache(tuple);
    return name;
}

char *
role_name_of(Oid role)
{
    char *name = role == EVERY_ROLE ? "public" : GetUserNameFromId(role, true);

    return name ? pstrdup(quote_identifier(name)) : nullptr;
}

char *
operator_name_of(Oid operator_oid)
{
    HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(operator_oid));

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for operator %u", operator_oid);

    Form_pg_operator form = (Form_pg_operator) GETSTRUCT(tuple);
    char *name =
        psprintf("OPERATOR(%s.%s)", quote_identifier(get_namespace_name(form->oprnamespace)),
                 NameStr(form->oprname));

    ReleaseSysCache(tuple);
    return name;
}

char *
column_name_of(Oid relation, AttrNumber column)
{
    HeapTuple tuple = SearchSysCacheAttNum(relation, column);

    if (!HeapTupleIsValid(tuple))
        return nullptr;

    char *name = pstrdup(NameStr(((Form_pg_attribute) GETSTRUCT(tuple))->attname));

    ReleaseSysCache(tuple);
    return name;
}

/* Returns the identifiers of a dotted name, or NIL if it is not one. */
static List *
split_name(const char *name)
{
    List *identifiers;

    return SplitIdentifierString(pstrdup(name), '.', &identifiers) ? identifiers : NIL;
}

static List *
name_nodes(const char *name)
{
    List *nodes = NIL;

    foreach_ptr (char, identifier, split_name(name))
        nodes = lappend(nodes, makeString(identifier));
    return list_length(nodes) <= 2 ? nodes : NIL;
}

Oid
relation_named(const char *name)
{
    List *nodes = name_nodes(name);
    Oid relation = nodes ? RangeVarGetRelid(makeRangeVarFromNameList(nodes), AccessShareLock, true)
                         : InvalidOid;

    if (!OidIsValid(relation))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation \"%s\" does not exist", name),
                errhint("Name a table or view as in SQL: with its schema if that is not on the "
                        "search path, and in double quotes if it has capitals or spaces."));
    return relation;
}

Oid
relation_of_value(Datum value, Oid type)
{
    Oid output;
    bool is_varlena;

    getTypeOutputInfo(type, &output, &is_varlena);
    return relation_named(OidOutputFunctionCall(output, value));
}

Oid
language_named(const char *name)
{
    List *nodes = name_nodes(name);
    Oid language = nodes ? get_ts_config_oid(nodes, true) : InvalidOid;

    if (!OidIsValid(language))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("language \"%s\" does not exist", name),
                errhint("A language is a text search configuration; pg_ts_config lists them."));
    return language;
}

Oid
stored_relation(const char *name)
{
    List *names = split_name(name);

    return get_relname_relid(llast(names), get_namespace_oid(linitial(names), true));
}

Oid
stored_type(const char *name)
{
    List *names = split_name(name);

    return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(llast(names)),
                           ObjectIdGetDatum(get_namespace_oid(linitial(names), true)));
}

Oid
stored_language(const char *name)
{
    List *names = split_name(name);
    Oid language =
        GetSysCacheOid2(TSCONFIGNAMENSP, Anum_pg_ts_config_oid, CStringGetDatum(llast(names)),
                        ObjectIdGetDatum(get_namespace_oid(linitial(names), true)));

    if (!OidIsValid(language))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("the domain's language %s no longer exists", name),
                errhint("Create that text search configuration again, or choose another with "
                        "sync_index.alter_domain and sync the domain."));
    return language;
}

static Oid
find_role(const char *name)
{
    List *names = split_name(name);

    if (list_length(names) != 1)
        return InvalidOid;
    return strcmp(linitial(names), "public") == 0 ? EVERY_ROLE
                                                  : get_role_oid(linitial(names), true);
}

Oid
role_named(const char *name)
{
    Oid role = find_role(name);

    if (!OidIsValid(role))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("role \"%s\" does not exist", name),
                errhint("Name a role as in SQL, in double quotes if it has capitals or spaces."));
    return role;
}

Datum
sync_index_role_ref_in(PG_FUNCTION_ARGS)
{
    const char *name = PG_GETARG_CSTRING(0);

    PG_RETURN_OID(strcmp(name, MISSING) == 0 ? InvalidOid : find_role(name));
}

Datum
sync_index_role_ref_out(PG_FUNCTION_ARGS)
{
    char *name = role_name_of(PG_GETARG_OID(0));

    PG_RETURN_CSTRING(name ? name : pstrdup(MISSING));
}

Datum
sync_index_column_ref_in(PG_FUNCTION_ARGS)
{
    List *names = split_name(PG_GETARG_CSTRING(0));

    if (list_length(names) < 2)
        return column_ref(InvalidOid, 0);

    Oid relation = get_relname_relid(lsecond(names), get_namespace_oid(linitial(names), true));

    return column_ref(relation, list_length(names) > 2 ? get_attnum(relation, lthird(names)) : 0);
}

/* A dropped column is written as its relation, for which only a right on the whole will do. */
Datum
sync_index_column_ref_out(PG_FUNCTION_ARGS)
{
    Oid relation = column_ref_relation(PG_GETARG_DATUM(0));
    char *name = relation_name_of(relation);
    char *column = column_name_of(relation, column_ref_column(PG_GETARG_DATUM(0)));

    if (name == nullptr)
        PG_RETURN_CSTRING(pstrdup(MISSING));
    PG_RETURN_CSTRING(column ? psprintf("%s.%s", name, quote_identifier(column)) : name);
}

/* The binary forms are the names too, since an OID means nothing on another server. */
static Datum
receive_name(FunctionCallInfo fcinfo, PGFunction input)
{
    StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
    int length;
    const char *name = pq_getmsgtext(message, message->len - message->cursor, &length);

    return DirectFunctionCall1(input, CStringGetDatum(name));
}

static Datum
send_name(FunctionCallInfo fcinfo, PGFunction output)
{
    const char *name = DatumGetCString(DirectFunctionCall1(output, PG_GETARG_DATUM(0)));

    return DirectFunctionCall1(textsend, CStringGetTextDatum(name));
}

Datum
sync_index_role_ref_recv(PG_FUNCTION_ARGS)
{
    return receive_name(fcinfo, sync_index_role_ref_in);
}

Datum
sync_index_role_ref_send(PG_FUNCTION_ARGS)
{
    return send_name(fcinfo, sync_index_role_ref_out);
}

Datum
sync_index_column_ref_recv(PG_FUNCTION_ARGS)
{
    return receive_name(fcinfo, sync_index_column_ref_in);
}

Datum
sync_index_column_ref_send(PG_FUNCTION_ARGS)
{
    return send_name(fcinfo, sync_index_column_ref_out);
}
