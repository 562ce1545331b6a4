/* Turns a batch's tokens, which are in order of document, into postings in order of term. */
#ifndef SYNC_INDEX_INDEX_INVERT_H
#define SYNC_INDEX_INDEX_INVERT_H

#include "index/batch.h"

extern Size invert_least_memory(const Batch *batch);

/* With `spare_memory` beyond the least, it makes fewer passes over the tokens. */
extern void invert_batch(Batch *batch, Output *output, Size spare_memory);

#endif
