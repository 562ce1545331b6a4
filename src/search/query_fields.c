#include "postgres.h"

#include "search/query_fields.h"

void
query_name_fields(QueryOptions *options, const Scope *scope)
{
    int count = 0;

    for (int i = 0; i < scope->source_count; i++)
        count += scope->sources[i].field_count;

    const char **names = palloc(count * sizeof(char *));

    options->field_names = names;
    options->field_count = count;
    for (int i = 0; i < scope->source_count; i++)
        for (int field = 0; field < scope->sources[i].field_count; field++)
            *names++ = scope->sources[i].field_names[field];
}
