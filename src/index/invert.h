/* Turns a batch's tokens, which are in order of document, into postings in order of term. */
#ifndef SYNC_INDEX_INDEX_INVERT_H
#define SYNC_INDEX_INDEX_INVERT_H

#include "index/batch.h"

extern Size invert_memory(const Batch *batch);

/* It uses the tokens up. */
extern void invert_batch(Batch *batch, Output *output);

#endif
