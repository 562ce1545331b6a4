/* The library's entry point and its settings. */
#include "postgres.h"

#include <limits.h>

#include "fmgr.h"
#include "utils/guc.h"

#include "capture/queue.h"
#include "cpu.h"
#include "operate/worker.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

bool cpu_vectorize = true;

void
_PG_init(void)
{
    DefineCustomBoolVariable("sync_index.vectorize",
                             "Uses the processor's vector instructions where it has them.",
                             "The portable code gives the same results.", &cpu_vectorize, true,
                             PGC_USERSET, 0, nullptr, nullptr, nullptr);
    DefineCustomIntVariable("sync_index.max_queue_size", "Sets the size of a domain's queue.",
                            "A queue that would grow larger becomes one rescan.", &queue_max_size,
                            64 * 1024, 16, MAX_KILOBYTES, PGC_SUSET, GUC_UNIT_KB, nullptr, nullptr,
                            nullptr);
    MarkGUCPrefixReserved("sync_index");
    worker_set_up();
}
