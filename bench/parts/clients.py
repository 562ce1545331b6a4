"""real clients, while writers and the worker run"""

import random
import re
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import peers
from throwaway import wait_until
from workbench import Figures, Workbench

WRITES_PER_SECOND = 200
SECONDS_PER_LOAD = 2
SECONDS_OF_PROBES = 15
LOADS = [(mode, clients) for mode in ("simple", "prepared") for clients in (1, 4)]
OURS = "SELECT key FROM sync_index.search('docs', (SELECT words FROM queries WHERE id = :n))"
THEIRS = "SELECT id FROM " + peers.best_by_rank(
    "(SELECT websearch_to_tsquery('english', replace(words, ' ', ' or ')) FROM queries"
    " WHERE id = :n)"
)


def pgbench(bench: Workbench, sql: str, most: int, seconds: int, *options: object) -> float:
    """Runs a statement with `:n` from 1 to `most`, and returns how many times a second."""
    script = f"\\set n random(1, {most})\n{sql};\n"
    output = bench.server.run("pgbench", "-n", "-f", "-", "-T", seconds, *options, stdin=script)
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


@contextmanager
def writers(bench: Workbench, table: str, seconds: int) -> Iterator[None]:
    change = f"UPDATE {table} SET body = body || ' x' WHERE id = :n"
    with ThreadPoolExecutor() as pool:
        rate = pool.submit(
            pgbench, bench, change, bench.documents, seconds, "-c", 2, "-R", WRITES_PER_SECOND
        )
        yield
        assert rate.result() > WRITES_PER_SECOND / 2, "the writers did not keep up their load"


def search_microseconds(bench: Workbench, table: str, sql: str) -> Figures:
    """The time from one search's end to the next one's, over all clients."""
    queries = bench.db.value("SELECT count(*) FROM queries")
    with writers(bench, table, SECONDS_PER_LOAD * len(LOADS) + 1):
        return {
            f"{mode}, {clients} at once": 1e6
            / pgbench(bench, sql, queries, SECONDS_PER_LOAD, "-M", mode, "-c", clients)
            for mode, clients in LOADS
        }


def gin(bench: Workbench) -> Figures:
    with peers.gin_table(bench):
        return search_microseconds(bench, "ranked", THEIRS)


def milliseconds_until_searchable(bench: Workbench, number: int) -> float:
    bench.db.run("INSERT INTO docs (id, body) VALUES (%s, %s)", -number, f"probe{number}")
    committed = time.perf_counter()
    while not bench.db.value("SELECT sync_index.count_hits('docs', %s)", f"probe{number}"):
        assert time.perf_counter() < committed + 60, "the worker has stopped"
        time.sleep(0.002)
    return (time.perf_counter() - committed) * 1e3


def measure_delay(bench: Workbench) -> None:
    delays: list[float] = []
    with writers(bench, "docs", SECONDS_OF_PROBES):
        end = time.perf_counter() + SECONDS_OF_PROBES
        while time.perf_counter() < end:
            time.sleep(random.uniform(0, 0.025))  # so as not to fall in step with the worker
            delays.append(milliseconds_until_searchable(bench, len(delays) + 1))
    bench.report.show("commit to searchable, median", statistics.median(delays), "ms")
    bench.report.under(
        "commit to searchable, p99", statistics.quantiles(delays, n=100)[98], "ms", 200
    )


def measure(bench: Workbench) -> None:
    words = ", ".join(f"({n}, '{w}')" for n, w in enumerate(bench.words_of("any2"), 1))
    with bench.copy("queries", f"SELECT * FROM (VALUES {words}) AS list (id, words)"):
        theirs = bench.peer("clients", gin)
        with bench.restarted_with(shared_preload_libraries="sync_index"), bench.domain():
            bench.db.run("SELECT sync_index.alter_domain('docs', sync_every => '1 s')")
            worker = "SELECT 1 FROM pg_stat_activity WHERE backend_type = 'sync_index worker'"
            wait_until(lambda: bench.db.run(worker), "the worker starts")
            measure_delay(bench)
            for name, ours in search_microseconds(bench, "docs", OURS).items():
                bench.report.faster(name, ours, "µs", "GIN + ts_rank", theirs.get(name))
