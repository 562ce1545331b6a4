/* The SQL function facets. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "search/request.h"

PG_FUNCTION_INFO_V1(sync_index_facets);

typedef struct Tally
{
    uint32 count;
    uint32 last_document; /* so that a value which a document repeats counts once */
} Tally;

/* One source's tallies in the view being scanned, by ordinal. */
typedef struct SourceTallies
{
    Tally *tallies;
    ARRAY_OF(uint32) used;
} SourceTallies;

typedef struct Facet
{
    Key bytes;
    Key label;
    int64 count;
} Facet;

typedef struct FacetCounter
{
    Collector base;
    Attribute *attributes;
    SourceTallies *sources;
    int source_count;
    View *view;
    ARRAY_OF(Facet) facets;
    int64 nulls;
} FacetCounter;

static void
add_facets(FacetCounter *counter, Attribute *attribute, const SourceTallies *source)
{
    for (Size i = 0; i < source->used.count; i++)
    {
        uint32 ordinal = source->used.items[i];
        Key bytes = key_copy(column_value(&attribute->column, ordinal));
        text *label = value_as_text(&attribute->type, bytes);

        CHECK_FOR_INTERRUPTS();
        if (label)
            *ARRAY_PUSH(counter->facets) = (Facet){bytes,
                                                   {VARDATA_ANY(label), VARSIZE_ANY_EXHDR(label)},
                                                   source->tallies[ordinal].count};
    }
}

static void
leave_view(FacetCounter *counter)
{
    for (int i = 0; i < counter->source_count; i++)
    {
        SourceTallies *source = &counter->sources[i];

        add_facets(counter, &counter->attributes[i], source);
        if (source->tallies)
            pfree(source->tallies);
        source->tallies = nullptr;
        source->used.count = 0;
    }
}

static void
count_document(FacetCounter *counter, int source_number, uint32 document)
{
    Attribute *attribute = &counter->attributes[source_number];
    SourceTallies *source = &counter->sources[source_number];
    ColumnEntry entry = attribute_entries(attribute, counter->view, document);
    bool is_null = true;

    if (!source->tallies)
        source->tallies = allocate_zeroed_array(attribute->column.values.count, sizeof(Tally));
    for (; attribute_next_entry(attribute, document, &entry); is_null = false)
    {
        Tally *tally = &source->tallies[entry.ordinal];

        if (tally->count == 0)
            *ARRAY_PUSH(source->used) = entry.ordinal;
        tally->count += tally->count == 0 || tally->last_document != document;
        tally->last_document = document;
    }
    counter->nulls += is_null;
}

static void
count_values(Collector *base, View *view, const Hits *hits)
{
    FacetCounter *counter = (FacetCounter *) base;

    if (view != counter->view)
        leave_view(counter);
    counter->view = view;
    for (int i = 0, source; i < hits->count;)
    {
        int end = hits_of_source(view, hits, i, &source);

        attribute_prefetch(&counter->attributes[source], view, hits->documents + i, end - i);
        for (; i < end; i++)
            count_document(counter, source, hits->documents[i]);
    }
}

static int
compare_labels(const void *a, const void *b)
{
    int order = key_compare(((const Facet *) a)->label, ((const Facet *) b)->label);

    return order != 0 ? order : key_compare(((const Facet *) a)->bytes, ((const Facet *) b)->bytes);
}

static int
compare_counts(const void *left, const void *right)
{
    const Facet *a = left;
    const Facet *b = right;

    return a->count != b->count ? COMPARE_NUMBERS(b->count, a->count)
                                : key_compare(a->bytes, b->bytes);
}

/* Adds up the facets that views and sources have in common, and puts the largest first. */
static void
combine_facets(FacetCounter *counter)
{
    Facet *facets = counter->facets.items;
    Size kept = 0;

    ARRAY_SORT(counter->facets, compare_labels);
    for (Size i = 0; i < counter->facets.count; i++)
        if (kept > 0 && key_equals(facets[kept - 1].label, facets[i].label))
            facets[kept - 1].count += facets[i].count;
        else
            facets[kept++] = facets[i];
    counter->facets.count = kept;
    ARRAY_SORT(counter->facets, compare_counts);
}

static void
return_facets(FunctionCallInfo fcinfo, FacetCounter *counter)
{
    for (Size i = 0; i <= counter->facets.count; i++)
    {
        const Facet *facet = i < counter->facets.count ? &counter->facets.items[i] : nullptr;

        if (counter->nulls > (facet ? facet->count : 0))
        {
            request_return_row(fcinfo, (Datum[]){0, Int64GetDatum(counter->nulls)}, true);
            counter->nulls = 0;
        }
        if (!facet)
            break;

        text *label = cstring_to_text_with_len(facet->label.bytes, facet->label.length);

        request_return_row(fcinfo, (Datum[]){PointerGetDatum(label), Int64GetDatum(facet->count)},
                           false);
    }
}

Datum
sync_index_facets(PG_FUNCTION_ARGS)
{
    Arguments places = {.query = 1, .match = 3, .filter = 4, .sources = 5, .fuzzy = 6};
    const char *name = text_to_cstring(request_text(fcinfo, 2, "attribute"));

    request_start_rows(fcinfo);

    Request request = request_read(fcinfo, places, InvalidOid);
    Searcher *searcher = request.search.searcher;
    FacetCounter counter = {.base.take = count_values,
                            .attributes = attributes_named(searcher, name),
                            .source_count = searcher->scope->source_count};

    counter.sources = palloc0(counter.source_count * sizeof(SourceTallies));
    scan_views(&request.search, &counter.base);
    leave_view(&counter);
    combine_facets(&counter);
    return_facets(fcinfo, &counter);
    searcher_close(searcher);
    return (Datum) 0;
}
