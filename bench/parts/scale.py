"""time and peak memory on the corpus, and on ten copies of it"""

import time

from calls import ATTRIBUTES, CALLS, ROWS, microseconds, upkeep_milliseconds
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
    size, segments = bench.db.row("SELECT bytes::float8 / 1e6, segments FROM sync_index.domains")
    searches = bench.query_microseconds(passes=PASSES, runs=1)
    for name, call in CALLS.items():
        searches[name] = microseconds(bench, call, call.ours)
    every_query = [search_call(kind, words) for kind, words in bench.query_list()]
    _, search_memory = seconds_and_megabytes(bench, "SELECT best_microseconds(%s, 1)", every_query)

    bench.settle("docs")
    upkeep = upkeep_milliseconds(bench)
    bench.db.run("UPDATE docs SET body = body || ' x' WHERE id <= %s", UPDATED_ROWS)
    jobs[f"sync {UPDATED_ROWS:,} rows"] = seconds_and_megabytes(
        bench, "SELECT sync_index.sync('docs')"
    )
    jobs["merge"] = seconds_and_megabytes(bench, "SELECT sync_index.optimize('docs')")
    memory = {f"memory of {name}": megabytes for name, (_, megabytes) in jobs.items()}
    return {
        "s": {name: seconds for name, (seconds, _) in jobs.items()},
        "MB": {**memory, "memory of searches": search_memory, "index size": size},
        "segments": {"after the build": segments},
        "µs": searches,
        "ms": upkeep,
    }


def measure_copies(bench: Workbench, copies: int) -> dict[str, Figures]:
    # One whole copy after another. A join could put a row's copies together, which packs better.
    rows = " UNION ALL ".join(
        f"SELECT id + {copy * bench.documents} AS id, collection, day, body FROM ({ROWS}) AS rows"
        for copy in range(copies)
    )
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
