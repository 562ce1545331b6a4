"""the first statement on a new connection"""

import time

from workbench import Workbench

CONNECTIONS = 100
SEARCH = "SELECT * FROM sync_index.search('docs', 'water plants')"
SELECT = "SELECT * FROM docs WHERE id = 7"
PRELOADED = "sync_index, dict_snowball"  # the second is PostgreSQL's stemmer


def first_milliseconds(bench: Workbench, sql: str) -> float:
    with bench.server.connect() as session:
        started = time.perf_counter()
        session.run(sql)
        return (time.perf_counter() - started) * 1e3


def compare(bench: Workbench, name: str) -> None:
    ours, select = bench.best_in_turn(
        lambda: first_milliseconds(bench, SEARCH),
        lambda: first_milliseconds(bench, SELECT),
        rounds=CONNECTIONS,
    )
    bench.report.within(name, ours, "ms", "a SELECT by key", select, goal=3)


def measure(bench: Workbench) -> None:
    with bench.domain():
        compare(bench, "first search")
        with bench.restarted_with(shared_preload_libraries=PRELOADED):
            compare(bench, "first search, preloaded")
