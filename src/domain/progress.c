#include "postgres.h"

#include "utils/builtins.h"

#include "domain/parameters.h"
#include "domain/progress.h"
#include "operate/worker.h"

constexpr int64 DEFAULT_OVERLAP = USECS_PER_MINUTE;

Progress *
progress_read(const Domain *domain, const Part *part)
{
    Progress *progress = palloc0(sizeof(Progress));
    Row *row = catalog_find("source_state", domain->id, part->id, domain->snapshot);

    progress->watermark = OPEN_WINDOW;
    if (row == nullptr)
        return progress;
    progress->row = row;
    progress->fingerprint = DatumGetUInt64(row_get(row, "fingerprint"));
    if (row_has(row, "watermark"))
        progress->watermark = DatumGetTimestampTz(row_get(row, "watermark"));
    for (int period = 0; period < PERIOD_COUNT; period++)
        progress->moments[period] =
            DatumGetTimestampTz(row_get(row, sql_option_names[VALID_AT + period]));
    progress->documents = DatumGetInt64(row_get(row, "documents"));
    progress->must_empty = DatumGetBool(row_get(row, "must_empty"));
    progress->has_old_analysis = DatumGetBool(row_get(row, "has_old_analysis"));
    return progress;
}

void
progress_store(const Domain *domain, const Part *part, Progress *progress)
{
    Row *row = progress->row ? progress->row : catalog_new_row("source_state");

    row_set(row, "domain_id", Int32GetDatum(domain->id));
    row_set(row, "part_id", Int32GetDatum(part->id));
    row_set(row, "fingerprint", UInt64GetDatum(progress->fingerprint));
    row_set_nullable(row, "watermark", TimestampTzGetDatum(progress->watermark),
                     progress->watermark == OPEN_WINDOW);
    for (int period = 0; period < PERIOD_COUNT; period++)
        row_set_nullable(row, sql_option_names[VALID_AT + period],
                         TimestampTzGetDatum(progress->moments[period]),
                         part->columns[VALID_TIME + period] == NIL);
    row_set(row, "documents", Int64GetDatum(progress->documents));
    row_set(row, "must_empty", BoolGetDatum(progress->must_empty));
    row_set(row, "has_old_analysis", BoolGetDatum(progress->has_old_analysis));
    catalog_store(row);
    progress->row = row;
}

TimestampTz
progress_last_build_time(const Progress *progress, const Part *part)
{
    if (progress->watermark == OPEN_WINDOW)
        return OPEN_WINDOW;
    return progress->watermark - (part->overlap
                                      ? interval_microseconds(PointerGetDatum(part->overlap))
                                      : DEFAULT_OVERLAP);
}
