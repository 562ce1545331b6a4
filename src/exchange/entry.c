#include "postgres.h"

#include <xxhash.h>

#include "exchange/entry.h"
#include "exchange/version.h"

static char *
string_of(const JsonbValue *value)
{
    return value->type == jbvString ? pnstrdup(value->val.string.val, value->val.string.len)
                                    : nullptr;
}

static Members
parse_members(const JsonbValue *object, const char *label)
{
    if (object->type != jbvBinary || !JsonContainerIsObject(object->val.binary.data))
        refuse_set("\"%s\" in an entry of the sync set is not an object", label);

    JsonbIterator *iterator = JsonbIteratorInit(object->val.binary.data);
    Members members = {palloc(JsonContainerSize(object->val.binary.data) * sizeof(Member))};
    JsonbValue name;
    JsonbValue value;

    JsonbIteratorNext(&iterator, &name, true);
    while (JsonbIteratorNext(&iterator, &name, true) == WJB_KEY)
    {
        JsonbIteratorNext(&iterator, &value, true);
        if (value.type != jbvString && value.type != jbvNull)
            refuse_set("\"%s\" in an entry of the sync set is not a string or null",
                       string_of(&name));
        members.items[members.count++] = (Member){string_of(&name), string_of(&value)};
    }
    return members;
}

static bool
is_guid(const char *string, Guid *guid)
{
    return string && guid_parse(string, guid) && string[GUID_TEXT_LENGTH] == '\0';
}

static void
check(Entry *entry, const char *guid)
{
    Guid target;

    if (!is_guid(guid, &entry->guid))
        refuse_set("an entry of the sync set has no valid \"guid\"");
    if (entry->source == nullptr)
        refuse_set("entry %s of the sync set has no \"source\"", guid);
    if (entry->version == nullptr || !version_is_valid(entry->version))
        refuse_set("entry %s of the sync set has no valid \"version\"", guid);
    if (entry->is_deleted == (entry->values.items != nullptr) ||
        (entry->is_deleted && entry->references.items))
        refuse_set("entry %s of the sync set must have either \"values\" or \"deleted\"", guid);
    for (int i = 0; i < entry->references.count; i++)
        if (entry->references.items[i].value && !is_guid(entry->references.items[i].value, &target))
            refuse_set("reference \"%s\" in entry %s of the sync set is not a GUID",
                       entry->references.items[i].name, guid);
}

Entry *
entry_parse(Jsonb *json)
{
    JsonbIterator *iterator = JsonbIteratorInit(&json->root);
    Entry *entry = palloc0(sizeof(Entry));
    const char *guid = nullptr;
    JsonbValue key;
    JsonbValue value;

    if (JsonbIteratorNext(&iterator, &key, true) != WJB_BEGIN_OBJECT)
        refuse_set("a line of the sync set is not a JSON object");
    while (JsonbIteratorNext(&iterator, &key, true) == WJB_KEY)
    {
        const char *name = string_of(&key);

        JsonbIteratorNext(&iterator, &value, true);
        if (strcmp(name, "guid") == 0)
            guid = string_of(&value);
        else if (strcmp(name, "source") == 0)
            entry->source = string_of(&value);
        else if (strcmp(name, "version") == 0)
            entry->version = string_of(&value);
        else if (strcmp(name, "values") == 0)
            entry->values = parse_members(&value, name);
        else if (strcmp(name, "references") == 0)
            entry->references = parse_members(&value, name);
        else if (strcmp(name, "deleted") == 0 && value.type == jbvBool)
            entry->is_deleted = value.val.boolean;
        else
            refuse_set("an entry of the sync set has an unknown member \"%s\"", name);
    }
    check(entry, guid);
    entry->json = json;
    return entry;
}

static void
push_string(JsonbParseState **state, JsonbIteratorToken token, const char *string)
{
    JsonbValue value = {.type = jbvNull};

    if (string)
        value = (JsonbValue){.type = jbvString, .val.string = {strlen(string), (char *) string}};
    pushJsonbValue(state, token, &value);
}

static void
push_members(JsonbParseState **state, const Members *members)
{
    for (int i = 0; i < members->count; i++)
    {
        push_string(state, WJB_KEY, members->items[i].name);
        push_string(state, WJB_VALUE, members->items[i].value);
    }
}

static void
push_object(JsonbParseState **state, const char *name, const Members *members)
{
    push_string(state, WJB_KEY, name);
    pushJsonbValue(state, WJB_BEGIN_OBJECT, nullptr);
    push_members(state, members);
    pushJsonbValue(state, WJB_END_OBJECT, nullptr);
}

void
entry_finish(Entry *entry)
{
    Member names[] = {
        {"guid", guid_text(&entry->guid)}, {"source", entry->source}, {"version", entry->version}};
    JsonbParseState *state = nullptr;

    pushJsonbValue(&state, WJB_BEGIN_OBJECT, nullptr);
    push_members(&state, &(Members){names, lengthof(names)});
    if (entry->is_deleted)
    {
        push_string(&state, WJB_KEY, "deleted");
        pushJsonbValue(&state, WJB_VALUE, &(JsonbValue){.type = jbvBool, .val.boolean = true});
    }
    else
        push_object(&state, "values", &entry->values);
    if (entry->references.count > 0)
        push_object(&state, "references", &entry->references);
    entry->json = JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, nullptr));
}

Member *
members_find(const Members *members, const char *name)
{
    for (int i = 0; i < members->count; i++)
        if (strcmp(members->items[i].name, name) == 0)
            return &members->items[i];
    return nullptr;
}

/* A sum, so that the order of the members does not matter. */
static uint64
hash_members(const Members *members, uint64 seed)
{
    uint64 sum = 0;

    for (int i = 0; i < members->count; i++)
    {
        const Member *member = &members->items[i];
        uint64 name = XXH3_64bits_withSeed(member->name, strlen(member->name), seed);

        sum +=
            member->value ? XXH3_64bits_withSeed(member->value, strlen(member->value), name) : name;
    }
    return sum;
}

uint64
entry_signature(const Entry *entry)
{
    return (hash_members(&entry->values, 0) + hash_members(&entry->references, 1) +
            (entry->is_deleted ? 2 : 0)) |
           1;
}

static bool
members_agree(const Members *left, const Members *right)
{
    for (int i = 0; i < left->count; i++)
    {
        const char *value = left->items[i].value;
        const Member *other = members_find(right, left->items[i].name);

        if (other &&
            (value && other->value ? strcmp(value, other->value) != 0 : value != other->value))
            return false;
    }
    return true;
}

bool
entries_agree(const Entry *left, const Entry *right)
{
    return left->is_deleted == right->is_deleted && members_agree(&left->values, &right->values) &&
           members_agree(&left->references, &right->references);
}
