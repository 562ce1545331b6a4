/* Runs of up to 128 integers, packed at one width, with the high bits of outliers kept apart. */
#ifndef SYNC_INDEX_INDEX_PACKING_H
#define SYNC_INDEX_INDEX_PACKING_H

#include "index/bytes.h"

constexpr int RUN_VALUES = 128;

/* Vector code writes whole groups of eight, so arrays for a run are this long. */
constexpr int RUN_CAPACITY = RUN_VALUES + 16;

extern void run_append(StringInfo buffer, const uint32 *values, int count);

/* The bytes that a run takes, from its first READ_SLACK bytes. It is 0 if they are invalid. */
extern uint32 run_size(const uint8 *run, int count);

/* Needs a run whose run_size is not 0. Returns the most bits that a value can have. */
extern int run_decode(const uint8 *run, int count, uint32 *values);

/* Gives for each value `first`, plus the sum of it and those before it, plus its index. */
extern void run_accumulate(const uint32 *values, int count, uint32 first, uint32 *results);

#endif
