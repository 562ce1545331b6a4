"""a build by two parallel workers"""

import statistics
import time

from workbench import Workbench


def build_seconds(bench: Workbench, workers: int) -> float:
    bench.db.run(f"SET max_parallel_maintenance_workers = {workers}")
    bench.settle("docs")
    bench.db.run("VACUUM sync_index.chunks")
    return bench.seconds("SELECT sync_index.build('docs')")


def side_by_side_seconds(bench: Workbench) -> float:
    """Two builds that share nothing but the machine, which shows what its second core is worth."""
    bench.db.run("SET max_parallel_maintenance_workers = 0")
    bench.settle("docs")
    bench.db.run("VACUUM sync_index.chunks")
    with bench.server.connect() as other:
        started = time.perf_counter()
        other.send("SELECT sync_index.build('twin')")
        bench.seconds("SELECT sync_index.build('docs')")
        other.result()
        return time.perf_counter() - started


def search_microseconds(bench: Workbench, workers: int) -> float:
    build_seconds(bench, workers)
    return statistics.mean(bench.query_microseconds(runs=1).values())


def measure(bench: Workbench) -> None:
    with bench.domain():
        two, one = bench.best_in_turn(
            lambda: build_seconds(bench, 2), lambda: build_seconds(bench, 0)
        )
        after_two, after_one = search_microseconds(bench, 2), search_microseconds(bench, 0)
        with bench.domain("twin"):
            (both,) = bench.best_in_turn(lambda: side_by_side_seconds(bench), rounds=bench.runs)
    bench.db.run("RESET max_parallel_maintenance_workers")
    bench.report.faster("build with two workers", two, "s", "one process", one, goal=1.7)
    bench.report.faster("two separate builds at once", both, "s", "one after the other", 2 * one)
    bench.report.within("searches afterwards", after_two, "µs", "one process", after_one)
