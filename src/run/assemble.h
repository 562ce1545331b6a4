/* Makes documents of a source's rows and its joins' rows. */
#ifndef SYNC_INDEX_RUN_ASSEMBLE_H
#define SYNC_INDEX_RUN_ASSEMBLE_H

#include "run/fetch.h"

extern void assemble_documents(const SourceRun *source, const Selection *selection,
                               DocumentVisitor visit, void *context);

#endif
