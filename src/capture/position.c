#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/pg_lsn.h"

#include "capture/position.h"
#include "compat.h"

/* The transaction in which this backend last stored the position. */
static FullTransactionId position_writer;

bool
position_read(Position *position, XLogRecPtr slot_position)
{
    Row *row = catalog_first("capture_position", 1, LATEST);

    *position = (Position){.row = row};
    if (row == nullptr)
        return false;
    position->generation = DatumGetInt64(row_get(row, "generation"));
    position->decoded_to = DatumGetLSN(row_get(row, "decoded_to"));
    position->watches = row_array(row, "watches", &position->watch_count);
    return DatumGetUInt64(row_get(row, "system_identifier")) == GetSystemIdentifier() &&
           DatumGetObjectId(row_get(row, "database")) == MyDatabaseId &&
           slot_position <= position->decoded_to;
}

void
position_store(Position *position, List *watches)
{
    Row *row = position->row ? position->row : catalog_new_row("capture_position");
    Datum *ids = palloc(list_length(watches) * sizeof(Datum));

    foreach_ptr (Watch, watch, watches)
        ids[foreach_current_index(watch)] = Int64GetDatum(watch->id);
    row_set(row, "id", Int32GetDatum(1));
    row_set(row, "system_identifier", UInt64GetDatum(GetSystemIdentifier()));
    row_set(row, "database", ObjectIdGetDatum(MyDatabaseId));
    row_set(row, "generation", Int64GetDatum(position->generation));
    row_set(row, "decoded_to", LSNGetDatum(position->decoded_to));
    row_set_array(row, "watches", ids, list_length(watches));
    catalog_store(row);
    position_writer = GetTopFullTransactionId();
}

bool
position_is_committed(void)
{
    return !FullTransactionIdIsValid(position_writer) ||
           !FullTransactionIdEquals(position_writer, GetTopFullTransactionIdIfAny());
}

bool
position_covers(const Position *position, const Watch *watch)
{
    if (watch->id == 0 || watch->generation != position->generation)
        return false;
    for (int i = 0; i < position->watch_count; i++)
        if (DatumGetInt64(position->watches[i]) == watch->id)
            return true;
    return watch->decoded_to >= position->decoded_to;
}
