/* Writes a numeric as bytes that sort as the numbers do. Trailing zeros are not kept. */
#ifndef SYNC_INDEX_INDEX_DECIMAL_H
#define SYNC_INDEX_INDEX_DECIMAL_H

#include "utils/numeric.h"

#include "text/encoding.h"

extern Slice decimal_encode(Numeric number);

/* Returns false if the bytes are not a number's. */
extern bool decimal_decode(Slice bytes, Datum *number);

#endif
