/* The library's entry point and its settings. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/guc.h"

#include "cpu.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

bool cpu_vectorize = true;

void
_PG_init(void)
{
    DefineCustomBoolVariable("sync_index.vectorize",
                             "Uses the processor's vector instructions where it has them.",
                             "The portable code gives the same results.", &cpu_vectorize, true,
                             PGC_USERSET, 0, NULL, NULL, NULL);
    MarkGUCPrefixReserved("sync_index");
}
