"""time and peak memory on the corpus, and on ten copies of it"""

import time

from calls import ATTRIBUTES, CALLS, ROWS, microseconds
from peers import UPDATED_ROWS
from workbench import Figures, Workbench, search_call

COPIES = 10
BUILD = "SELECT sync_index.build('docs')"
PASSES = 3


def seconds_and_megabytes(bench: Workbench, sql: str, *parameters: object) -> tuple[float, float]:
    with bench.server.connect() as session:  # one that has no freed memory to reuse
        started = time.perf_counter()
        memory, _ = session.peak_memory(sql, *parameters)
        return time.perf_counter() - started, memory / 1e6


def measure_runs(bench: Workbench, runs: int) -> dict[str, Figures]:
    """By unit."""
    jobs = {"build": min(seconds_and_megabytes(bench, BUILD) for _ in range(runs))}
    size = bench.db.value("SELECT bytes::float8 / 1e6 FROM sync_index.domains")
    searches = bench.query_microseconds(passes=PASSES, runs=1)
    for name, call in CALLS.items():
        searches[name] = microseconds(bench, call, call.ours)
    every_query = [search_call(kind, words) for kind, words in bench.query_list()]
    _, search_memory = seconds_and_megabytes(bench, "SELECT best_microseconds(%s, 1)", every_query)

    bench.settle("docs")
    bench.db.run("UPDATE docs SET body = body || ' x' WHERE id <= %s", UPDATED_ROWS)
    jobs[f"sync {UPDATED_ROWS:,} rows"] = seconds_and_megabytes(
        bench, "SELECT sync_index.sync('docs')"
    )
    jobs["merge"] = seconds_and_megabytes(bench, "SELECT sync_index.optimize('docs')")
    memory = {f"memory of {name}": megabytes for name, (_, megabytes) in jobs.items()}
    return {
        "s": {name: seconds for name, (seconds, _) in jobs.items()},
        "MB": {**memory, "memory of searches": search_memory, "index size": size},
        "µs": searches,
    }


def measure_copies(bench: Workbench, copies: int) -> dict[str, Figures]:
    rows = f"""SELECT id + copy * {bench.documents} AS id, collection, day, body
               FROM generate_series(0, {copies - 1}) AS copy, ({ROWS}) AS rows"""
    with bench.domain(query=rows, options=ATTRIBUTES):
        return measure_runs(bench, bench.runs if copies == 1 else 1)


def measure(bench: Workbench) -> None:
    once, many = measure_copies(bench, 1), measure_copies(bench, COPIES)
    for unit, figures in many.items():
        for name, value in figures.items():
            goal = 12 if name == "build" else None
            bench.report.within(name, value, unit, "one copy", once[unit][name], goal)
    allowed = bench.db.value("SELECT pg_size_bytes(current_setting('maintenance_work_mem'))") / 1e6
    most = max(value for name, value in many["MB"].items() if name.startswith("memory"))
    bench.report.within("the most memory", most, "MB", "maintenance_work_mem", allowed, 1)
