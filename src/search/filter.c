#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "search/filter.h"

/* Conditions are tested on this many hits at a time. */
constexpr int BATCH = 256;

static bool
value_passes(const Condition *condition, Datum value)
{
    for (Size i = 0; i < condition->operands.count; i++)
    {
        const Operand *operand = &condition->operands.items[i];
        int order = value_compare(&condition->attribute->type, value, operand->value);
        bool passes = (operand->passes & (order < 0   ? MAY_BE_LESS
                                          : order > 0 ? MAY_BE_GREATER
                                                      : MAY_BE_EQUAL)) != 0;

        if (passes == (condition->kind == CONDITION_EQUALS))
            return passes;
    }
    return condition->kind == CONDITION_RANGE;
}

/* For a type whose order the bytes do not give. Only the values that hits have are compared. */
static bool
compare_ordinal(Condition *condition, uint32 ordinal)
{
    Attribute *attribute = condition->attribute;
    MemoryContext caller = MemoryContextSwitchTo(searcher_scratch(attribute->view->searcher));
    Datum value;

    CHECK_FOR_INTERRUPTS();
    bitmap_set(condition->compared, ordinal);
    if (value_decode(&attribute->type, column_value(&attribute->column, ordinal), &value) &&
        value_passes(condition, value))
        bitmap_set(condition->ordinals, ordinal);
    MemoryContextSwitchTo(caller);
    return bitmap_test(condition->ordinals, ordinal);
}

/* The ordinal of the first value that is not below `bytes`. */
static uint32
first_from(Column *column, Key bytes, bool *is_equal)
{
    *is_equal = records_seek(&column->values, bytes) && records_key_equals(&column->values, bytes);
    return column->values.number;
}

static void
narrow_range(Condition *condition, Key bytes, int passes)
{
    bool is_equal;
    uint32 equal = first_from(&condition->attribute->column, bytes, &is_equal);
    uint32 greater = equal + is_equal;

    if (!(passes & MAY_BE_LESS))
        condition->first = Max(condition->first, passes & MAY_BE_EQUAL ? equal : greater);
    if (!(passes & MAY_BE_GREATER))
        condition->end = Min(condition->end, passes & MAY_BE_EQUAL ? greater : equal);
    condition->end = Max(condition->end, condition->first);
}

static void
find_ordinals(Condition *condition)
{
    const ValueType *type = &condition->attribute->type;
    Column *column = &condition->attribute->column;
    bool is_list = condition->kind == CONDITION_EQUALS && condition->operands.count != 1;
    bool bytes_decide =
        condition->kind == CONDITION_EQUALS ? type->bytes_give_equality : type->bytes_give_order;

    condition->first = 0;
    condition->end = column->values.count;
    condition->ordinals = is_list || !bytes_decide ? bitmap_create(condition->end) : nullptr;
    condition->compared = bytes_decide ? nullptr : bitmap_create(condition->end);
    if (!bytes_decide || condition->end == 0)
        return;
    for (Size i = 0; i < condition->operands.count; i++)
    {
        Key bytes = value_encode(type, condition->operands.items[i].value);
        bool is_equal = false;
        uint32 ordinal = is_list ? first_from(column, bytes, &is_equal) : 0;

        CHECK_FOR_INTERRUPTS();
        if (!is_list)
            narrow_range(condition, bytes, condition->operands.items[i].passes);
        else if (is_equal)
            bitmap_set(condition->ordinals, ordinal);
    }
}

static inline bool
ordinal_passes(Condition *condition, uint32 ordinal)
{
    bool is_in_range = ordinal - condition->first < condition->end - condition->first;

    if (!condition->ordinals || !is_in_range)
        return is_in_range;
    if (condition->compared && !bitmap_test(condition->compared, ordinal))
        return compare_ordinal(condition, ordinal);
    return bitmap_test(condition->ordinals, ordinal);
}

static bool
document_passes(Condition *condition, uint32 document)
{
    ColumnEntry entry = column_entries(&condition->attribute->column, document);

    while (attribute_next_entry(condition->attribute, document, &entry))
        if (condition->kind == CONDITION_IS_NULL || ordinal_passes(condition, entry.ordinal))
            return condition->kind != CONDITION_IS_NULL;
    return condition->kind == CONDITION_IS_NULL;
}

static void
test_values(Condition *condition, View *view, const uint32 *documents, int count, bool *passes)
{
    const Column *column = &condition->attribute->column;

    if (condition->attribute->view != view)
        attribute_open_column(condition->attribute, view);
    if (condition->view != view && condition->kind != CONDITION_IS_NULL)
        find_ordinals(condition);
    condition->view = view;
    if (column->shape.has_lists || condition->kind == CONDITION_IS_NULL)
        for (int i = 0; i < count; i++)
            passes[i] = document_passes(condition, documents[i]);
    else
        for (int i = 0; i < count; i++)
            passes[i] = ordinal_passes(condition, column_slot(column, documents[i]) - 1);
}

static void
test(Condition *condition, View *view, const uint32 *documents, int count, bool *passes)
{
    bool child_passes[BATCH];

    if (condition->kind >= CONDITION_IS_NULL)
    {
        test_values(condition, view, documents, count, passes);
        return;
    }
    if (condition->kind == CONDITION_ALL && list_length(condition->children) == 1)
    {
        test(linitial(condition->children), view, documents, count, passes);
        return;
    }
    memset(passes, condition->kind == CONDITION_ALL, count);
    foreach_ptr (Condition, child, condition->children)
    {
        CHECK_FOR_INTERRUPTS();
        test(child, view, documents, count, child_passes);
        for (int i = 0; i < count; i++)
            passes[i] = condition->kind == CONDITION_ALL   ? passes[i] & child_passes[i]
                        : condition->kind == CONDITION_ANY ? passes[i] | child_passes[i]
                                                           : !child_passes[i];
    }
}

int
hits_of_source(View *view, const Hits *hits, int first, int *source)
{
    int end = first;

    *source = view_source(view, hits->documents[first]);
    if (hits->documents[hits->count - 1] < view->run.to)
        return hits->count;
    while (hits->documents[end] < view->run.to)
        end++;
    return end;
}

static void
drop_invisible(View *view, Hits *hits)
{
    int kept = 0;

    if (!view->visible && view->segment.info.deleted == 0)
        return;
    for (int i = 0; i < hits->count; i++)
        hits_add_if(hits, &kept, hits->documents[i], hits->scores[i],
                    view_shows(view, hits->documents[i]));
    hits->count = kept;
}

void
filter_hits(const Filter *filter, View *view, Hits *hits)
{
    drop_invisible(view, hits);
    if (!filter)
        return;
    for (int first = 0, end, source; first < hits->count; first = end)
    {
        Score *scores = hits->scores + first;
        bool passes[BATCH];

        end = hits_of_source(view, hits, first, &source);
        if (!filter->is_chosen[source])
            memset(scores, 0, (end - first) * sizeof(Score));
        else if (filter->conditions)
        {
            int count = Min(end - first, BATCH);

            test(&filter->conditions[source], view, hits->documents + first, count, passes);
            for (int i = 0; i < count; i++)
                scores[i] &= -(Score) passes[i];
            end = first + count;
        }
    }
    hits_keep_at_least(hits, 1);
}
