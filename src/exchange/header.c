#include "postgres.h"

#include "utils/builtins.h"
#include "utils/numeric.h"

#include "exchange/entry.h"
#include "exchange/header.h"

constexpr int SET_FORMAT = 1;

Jsonb *
header_write(const Header *header)
{
    const History *history = &header->history;
    StringInfoData json;

    initStringInfo(&json);
    appendStringInfo(&json,
                     "{\"format\":%d,\"origin\":\"%s\",\"since\":%lld,\"until\":%lld,"
                     "\"count\":%lld,\"marks\":[",
                     SET_FORMAT, guid_text(&history->origin), (long long) header->since,
                     (long long) history->position, (long long) header->count);
    for (int i = 0; i < history->mark_count; i++)
        appendStringInfo(&json, "%s%lld,%lld", i ? "," : "", (long long) history->marks[i].position,
                         (long long) history->marks[i].token);
    appendStringInfoString(&json, "]}");
    return DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(json.data)));
}

static JsonbValue *
member(Jsonb *line, const char *name)
{
    return getKeyJsonValueFromContainer(&line->root, name, strlen(name), nullptr);
}

static int64
whole_number(const JsonbValue *value, const char *name)
{
    const char *digits =
        value && value->type == jbvNumeric ? numeric_normalize(value->val.numeric) : "none";

    if (digits[strspn(digits, "0123456789")] != '\0' || strlen(digits) > 18)
        refuse_set("the header of the sync set has no valid \"%s\"", name);
    return strtoi64(digits, nullptr, 10);
}

static void
parse_marks(History *history, const JsonbValue *marks)
{
    JsonbContainer *array = marks->type == jbvBinary ? marks->val.binary.data : nullptr;

    if (array == nullptr || !JsonContainerIsArray(array) || JsonContainerSize(array) % 2 != 0 ||
        JsonContainerSize(array) > 2 * MAX_MARKS)
        refuse_set("the header of the sync set has no valid \"marks\"");
    history->mark_count = JsonContainerSize(array) / 2;
    history->marks = palloc(history->mark_count * sizeof(Mark));
    for (int i = 0; i < history->mark_count; i++)
        history->marks[i] =
            (Mark){whole_number(getIthJsonbValueFromContainer(array, 2 * i), "marks"),
                   whole_number(getIthJsonbValueFromContainer(array, 2 * i + 1), "marks")};
}

bool
header_is(Jsonb *line)
{
    return JB_ROOT_IS_OBJECT(line) && (member(line, "format") || member(line, "origin"));
}

Header *
header_parse(Jsonb *line)
{

    int64 format = whole_number(member(line, "format"), "format");
    const JsonbValue *origin = member(line, "origin");
    Header *header = palloc0(sizeof(Header));

    if (format != SET_FORMAT)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("the sync set has format %lld, and this version reads format %d",
                       (long long) format, SET_FORMAT),
                errhint("Install the version of sync_index that exported it."));
    if (origin == nullptr || origin->type != jbvString ||
        origin->val.string.len != GUID_TEXT_LENGTH ||
        !guid_parse(origin->val.string.val, &header->history.origin))
        refuse_set("the header of the sync set has no valid \"origin\"");
    header->since = whole_number(member(line, "since"), "since");
    header->history.position = whole_number(member(line, "until"), "until");
    header->count = whole_number(member(line, "count"), "count");
    if (header->since > header->history.position)
        refuse_set("the header of the sync set has \"since\" after \"until\"");
    if (member(line, "marks"))
        parse_marks(&header->history, member(line, "marks"));
    return header;
}
