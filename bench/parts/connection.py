"""the first statement on a new connection"""

import time

from workbench import Workbench

CONNECTIONS = 30


def first_milliseconds(bench: Workbench, sql: str) -> float:
    times = []
    for _ in range(CONNECTIONS):
        with bench.server.connect() as session:
            started = time.perf_counter()
            session.run(sql)
            times.append(time.perf_counter() - started)
    return min(times) * 1e3


def measure(bench: Workbench) -> None:
    with bench.domain():
        ours = first_milliseconds(bench, "SELECT * FROM sync_index.search('docs', 'water plants')")
        select = first_milliseconds(bench, "SELECT * FROM docs WHERE id = 7")
    bench.report.within("first search", ours, "ms", "a SELECT by key", select, goal=3)
