#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/catalog.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_subscription_rel.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "capture/slot.h"
#include "compat.h"
#include "domain/inventory.h"
#include "domain/reference.h"
#include "domain/tracking.h"
#include "exchange/settings.h"

/* Why a part cannot be tracked from the WAL. */
typedef struct Obstacle
{
    const char *reason; /* NULL if it can */
    const char *remedy; /* SQL, or NULL if there is none */
} Obstacle;

static bool
follows_own_window(const PartPlan *plan)
{
    return plan->has_window || part_is_change_table(plan->part);
}

/* The text of such a value is an object's name, which can change. */
static bool
is_object_reference(Oid type)
{
    static const Oid types[] = {REGCLASSOID,     REGCOLLATIONOID, REGCONFIGOID,   REGDICTIONARYOID,
                                REGNAMESPACEOID, REGOPEROID,      REGOPERATOROID, REGPROCOID,
                                REGPROCEDUREOID, REGROLEOID,      REGTYPEOID};

    type = getBaseType(type);
    if (OidIsValid(get_element_type(type)))
        return is_object_reference(get_element_type(type));
    for (size_t i = 0; i < lengthof(types); i++)
        if (type == types[i])
            return true;
    return false;
}

/* Why the part's answer can change with no write to its rows, or NULL. */
static const char *
instability(const PartPlan *plan)
{
    Node *condition = plan->link
                          ? parameters_bind(plan->link->jointree->quals,
                                            &(Parameters){.is_dry_run = true}, OPEN_WINDOW, nullptr)
                          : nullptr;
    Node *sql = (Node *) list_make2(plan->expanded, condition);
    Inventory inventory = inventory_of(sql);

    if (inventory.has_subquery)
        return "it has a subquery";
    if (inventory.has_system_column)
        return "it reads a system column";
    if (plan->uses_build_time || contain_mutable_functions(sql))
        return "it calls a function that is not immutable";
    foreach_ptr (TargetEntry, column, plan->probe->targetList)
        if (is_object_reference(exprType((Node *) column->expr)))
            return "it has a column that shows an object's name";
    return nullptr;
}

static bool
is_subscribed(Oid relation)
{
    List *relations = get_rel_relispartition(relation) ? get_partition_ancestors(relation) : NIL;
    Relation catalog = table_open(SubscriptionRelRelationId, AccessShareLock);
    bool found = false;

    relations = lappend_oid(relations, relation);
    for (int i = 0; i < list_length(relations); i++)
    {
        ScanKeyData key;

        ScanKeyInit(&key, Anum_pg_subscription_rel_srrelid, BTEqualStrategyNumber, F_OIDEQ,
                    ObjectIdGetDatum(list_nth_oid(relations, i)));

        SysScanDesc scan = systable_beginscan(catalog, SubscriptionRelSrrelidSrsubidIndexId, true,
                                              nullptr, 1, &key);

        found |= systable_getnext(scan) != nullptr;
        systable_endscan(scan);
    }
    table_close(catalog, AccessShareLock);
    return found;
}

/* Why the part's rows can arrive any time after their stamps, or NULL. */
static const char *
lateness(const PartPlan *plan)
{
    List *relations = inventory_of((Node *) plan->expanded).relations;

    for (int i = 0; i < list_length(relations); i++)
    {
        Oid relation = list_nth_oid(relations, i);

        if (get_rel_relkind(relation) == RELKIND_FOREIGN_TABLE)
            return "rows of a foreign table can arrive after their timestamps";
        if (get_rel_relkind(relation) == RELKIND_MATVIEW)
            return "rows of a materialized view can arrive after their timestamps";
        if (settings_carry(relation))
            return "rows from a sync set can arrive after their timestamps";
        if (is_subscribed(relation))
            return "rows from a subscription can arrive after their timestamps";
    }
    return nullptr;
}

static char *
identity_remedy(const PartPlan *plan, Relation leaf, const AttrNumber *columns)
{
    const char *table = relation_name_of(RelationGetRelid(leaf));
    Bitmapset *primary_key = RelationGetIndexAttrBitmap(leaf, INDEX_ATTR_BITMAP_PRIMARY_KEY);
    const char *index =
        quote_identifier(psprintf("%.45s_sync_index_key", RelationGetRelationName(leaf)));
    const char *list = "";
    const char *not_null = "";
    bool is_in_primary_key = true;

    for (int i = 0; i < key_column_count(plan->key); i++)
    {
        Form_pg_attribute column = TupleDescAttr(RelationGetDescr(leaf), columns[i] - 1);
        const char *name = quote_identifier(NameStr(column->attname));

        is_in_primary_key &=
            bms_is_member(columns[i] - FirstLowInvalidHeapAttributeNumber, primary_key);
        list = psprintf("%s%s%s", list, i ? ", " : "", name);
        if (!column->attnotnull)
            not_null = psprintf("%sALTER TABLE %s ALTER %s SET NOT NULL;\n", not_null, table, name);
    }
    if (is_in_primary_key && leaf->rd_rel->relreplident != REPLICA_IDENTITY_DEFAULT)
        return psprintf("ALTER TABLE %s REPLICA IDENTITY DEFAULT;\n", table);
    /* The versions of a row share its key, so no unique index can be made. */
    if (plan->part->columns[VALID_TIME] || plan->part->columns[TRANSACTION_TIME])
        return nullptr;
    return psprintf("%sCREATE UNIQUE INDEX %s ON %s (%s);\n"
                    "ALTER TABLE %s REPLICA IDENTITY USING INDEX %s;\n",
                    not_null, index, table, list, table, index);
}

static Obstacle
leaf_obstacle(const PartPlan *plan, Relation leaf, AttrNumber *columns)
{
    const char *name = relation_name_of(RelationGetRelid(leaf));
    int count = key_column_count(plan->key);

    if (leaf->rd_rel->relkind != RELKIND_RELATION || IsCatalogRelation(leaf))
        return (Obstacle){psprintf("%s is not an ordinary table", name)};
    if (!RelationIsPermanent(leaf))
        return (Obstacle){psprintf("%s is unlogged", name),
                          psprintf("ALTER TABLE %s SET LOGGED;\n", name)};
    for (int i = 0; i < count; i++)
    {
        columns[i] = get_attnum(
            RelationGetRelid(leaf),
            column_name_of(plan->part->relation, plan_plain_column(plan, KEY_COLUMNS, i)));
        if (TupleDescAttr(RelationGetDescr(leaf), columns[i] - 1)->attgenerated == 'v')
            return (Obstacle){"its key has a virtual column"};
    }
    if (!watch_identity_covers(leaf, columns, count))
        return (Obstacle){psprintf("its key is not in the replica identity of %s", name),
                          identity_remedy(plan, leaf, columns)};
    return (Obstacle){};
}

/* Describes the part's tables for capture, as far as their shape allows. */
static Obstacle
shape_obstacle(const PartPlan *plan, Watch *watch)
{
    Obstacle all = {};

    if (plan->part->sql[SOURCE_QUERY])
        return (Obstacle){"it is a query"};
    watch->key_count = key_column_count(plan->key);
    watch->key_types = palloc(watch->key_count * sizeof(Oid));
    for (int i = 0; i < watch->key_count; i++)
    {
        if (plan_plain_column(plan, KEY_COLUMNS, i) == 0)
            return (Obstacle){"its key is an expression"};
        watch->key_types[i] = exprType(plan_expression(plan, KEY_COLUMNS, i));
    }

    List *tables = find_all_inheritors(plan->part->relation, AccessShareLock, nullptr);

    watch->leaves = palloc(list_length(tables) * sizeof(Oid));
    watch->key_columns = palloc(list_length(tables) * sizeof(AttrNumber) * watch->key_count);
    for (int i = 0; i < list_length(tables); i++)
    {
        if (get_rel_relkind(list_nth_oid(tables, i)) == RELKIND_PARTITIONED_TABLE)
            continue;

        Relation leaf = relation_open(list_nth_oid(tables, i), NoLock);
        Obstacle one =
            leaf_obstacle(plan, leaf, watch->key_columns + watch->leaf_count * watch->key_count);

        watch->leaves[watch->leaf_count++] = RelationGetRelid(leaf);
        relation_close(leaf, NoLock);
        if (one.reason && one.remedy == nullptr)
            return one;
        if (one.reason)
            all =
                all.reason ? (Obstacle){all.reason, psprintf("%s%s", all.remedy, one.remedy)} : one;
    }
    return all;
}

static Obstacle
logical_obstacle(const PartPlan *plan, Watch *watch, bool want_wal_bound)
{
    Obstacle shape = shape_obstacle(plan, watch);
    const char *settings = slot_missing_settings(want_wal_bound);

    if (settings == nullptr || (shape.reason && shape.remedy == nullptr))
        return shape;
    if (shape.reason)
        return (Obstacle){shape.reason, psprintf("%s%s", shape.remedy, settings)};
    return (Obstacle){slot_missing_settings(false) ? "the server is not set up for logical decoding"
                                                   : "max_slot_wal_keep_size sets no bound",
                      settings};
}

static void
settle(PartPlan *plan, Tracking tracking, const char *reason)
{
    plan->tracking = tracking;
    plan->reason = reason;
    if (tracking != TRACK_LOGICAL)
        plan->watch = nullptr;
}

static void
choose(PartPlan *plan)
{
    bool has_stamp = plan->part->columns[TIMESTAMP_COLUMN] != NIL;
    const char *late = has_stamp ? lateness(plan) : nullptr;
    const char *unstable = instability(plan);

    if (follows_own_window(plan))
        settle(plan, TRACK_TIMESTAMP,
               part_is_change_table(plan->part) ? "it has post_sql"
                                                : "it uses the last build time");
    else if (unstable)
        settle(plan, TRACK_CHECKSUM, unstable);
    else if (has_stamp && late == nullptr)
        settle(plan, TRACK_TIMESTAMP, "it has a timestamp_column");
    else
    {
        Obstacle obstacle = logical_obstacle(plan, plan->watch, true);

        if (obstacle.reason)
            settle(plan, TRACK_CHECKSUM,
                   late ? psprintf("%s, and %s", late, obstacle.reason) : obstacle.reason);
        else
            settle(plan, TRACK_LOGICAL, late ? late : "the table and the server allow it");
    }
}

static void
refuse(const PartPlan *plan, int code, const char *reason, const char *hint)
{
    ereport(ERROR, errcode(code),
            errmsg("%s cannot use %s tracking, since %s", part_label(plan->part),
                   tracking_names[plan->part->track], reason),
            errhint("%s", hint));
}

static char *
remedy_hint(Obstacle obstacle)
{
    return psprintf("For logical tracking, run:\n%s", pchomp(obstacle.remedy));
}

void
tracking_decide(PartPlan *plan)
{
    const Part *part = plan->part;

    plan->watch = palloc0(sizeof(Watch));
    plan->watch->part = part->id;
    if (part->track == TRACK_AUTO)
    {
        choose(plan);
        return;
    }
    if (part_is_change_table(part) && part->track != TRACK_TIMESTAMP)
        refuse(plan, ERRCODE_INVALID_PARAMETER_VALUE, "it has post_sql", "Leave track at auto.");
    if (part->track == TRACK_TIMESTAMP && !follows_own_window(plan) &&
        part->columns[TIMESTAMP_COLUMN] == NIL)
        refuse(plan, ERRCODE_INVALID_PARAMETER_VALUE, "it has no timestamp",
               "Give timestamp_column, or use last_build_time() in where_clause.");
    if (part->track == TRACK_LOGICAL)
    {
        Obstacle obstacle = logical_obstacle(plan, plan->watch, false);

        if (obstacle.reason)
            refuse(plan, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, obstacle.reason,
                   obstacle.remedy ? remedy_hint(obstacle) : "Use checksum or timestamp tracking.");
    }
    settle(plan, part->track, "it was asked for");
}

static void
warn_if_unsafe(const PartPlan *plan)
{
    const char *risk = instability(plan);

    if (plan->tracking == TRACK_TIMESTAMP && risk == nullptr)
        risk = lateness(plan);
    if (risk && (plan->tracking == TRACK_LOGICAL || !follows_own_window(plan)))
        ereport(WARNING,
                errmsg("%s tracking can miss changes of %s, since %s",
                       tracking_names[plan->tracking], part_label(plan->part), risk),
                errhint("Leave track at auto, or sync with rescan => true from time to time."));
    if (plan->tracking == TRACK_LOGICAL && slot_missing_settings(true))
        ereport(
            WARNING,
            errmsg("if syncs stop, the WAL kept for %s can fill the disk", part_label(plan->part)),
            errhint("To bound it, run:\n%s", slot_missing_settings(true)));
}

void
tracking_advise(const PartPlan *plan)
{
    if (plan->part->track != TRACK_AUTO)
    {
        if (plan->tracking != TRACK_CHECKSUM)
            warn_if_unsafe(plan);
        return;
    }
    if (plan->tracking != TRACK_CHECKSUM || instability(plan))
        return;

    Obstacle obstacle = logical_obstacle(plan, palloc0(sizeof(Watch)), true);

    if (obstacle.remedy)
        ereport(
            NOTICE,
            errmsg("%s is tracked by checksum, since %s", part_label(plan->part), obstacle.reason),
            errdetail("Each sync reads the whole table."), errhint("%s", remedy_hint(obstacle)));
}
