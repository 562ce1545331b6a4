"""sync changed rows from the WAL, decoding and commit included"""

import peers
from workbench import Workbench

SMALL_RUNS = 50


def measure(bench: Workbench) -> None:
    with bench.domain(options=", track => 'logical'"):
        idle = bench.sync_seconds("docs", "SELECT", 0, SMALL_RUNS)
        change = "UPDATE docs SET body = body || ' x' WHERE id <= {}"
        one_row = bench.sync_seconds("docs", change.format(1), 1, SMALL_RUNS)
        times = []
        for _ in range(bench.runs):
            bench.settle("docs")
            rows = peers.UPDATED_ROWS
            times.append(bench.sync_seconds("docs", change.format(rows), rows, runs=1))
    peers.compare(bench, f"sync {rows:,} rows", min(times), "s", "update_s", goal=2)
    bench.report.under("idle sync", idle * 1e3, "ms", 5)
    bench.report.under("one-row sync", one_row * 1e3, "ms", 10)
