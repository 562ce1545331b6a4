/* Finds an attribute by name, and reads those of its values that the caller may see. */
#ifndef SYNC_INDEX_SEARCH_ATTRIBUTES_H
#define SYNC_INDEX_SEARCH_ATTRIBUTES_H

#include "index/attribute.h"
#include "index/columns.h"
#include "search/searcher.h"

/* An attribute in one source. In a source that lacks it, it is NULL for every document. */
typedef struct Attribute
{
    const char *name;
    bool exists;
    uint64 column_name;
    ValueType type;
    bool checks_rows; /* values can be from hidden joined rows */

    View *view; /* the one that `column` is open in */
    Column column;
} Attribute;

/* Returns one for each of the scope's sources. Raises if none has it for the caller to read. */
extern Attribute *attributes_named(const Searcher *searcher, const char *name);

extern bool attribute_exists(const Searcher *searcher, const char *name);

extern void attribute_open_column(Attribute *attribute, View *view);

/* Starts these documents' values on their way from memory, so that the waits overlap. */
extern void attribute_prefetch(Attribute *attribute, View *view, const uint32 *documents,
                               int count);

static inline ColumnEntry
attribute_entries(Attribute *attribute, View *view, uint32 document)
{
    if (unlikely(attribute->view != view))
        attribute_open_column(attribute, view);
    return column_entries(&attribute->column, document);
}

static inline bool
attribute_next_entry(const Attribute *attribute, uint32 document, ColumnEntry *entry)
{
    while (column_next_entry(&attribute->column, entry))
        if (likely(!attribute->checks_rows) ||
            view_shows_row(attribute->view, document, entry->row))
            return true;
    return false;
}

#endif
