"""an index after many small syncs"""

import random

from workbench import Workbench

SYNCS = 1000
ROWS_PER_SYNC = 10
SYNCS_PER_VACUUM = 100  # autovacuum is off, to keep it out of the timings


def megabytes_on_disk(bench: Workbench) -> float:
    tables = """SELECT sum(pg_total_relation_size(oid))::float8 / 1e6 FROM pg_class
                WHERE relnamespace = 'sync_index'::regnamespace AND relkind = 'r'"""
    return float(bench.db.value(tables))


def age(bench: Workbench, rng: random.Random, syncs: int) -> None:
    for number in range(1, syncs + 1):
        keys = rng.sample(range(1, bench.documents + 1), ROWS_PER_SYNC)
        bench.db.run("UPDATE docs SET body = body || ' x' WHERE id = ANY (%s)", keys)
        bench.db.run("SELECT sync_index.sync('docs')")
        if number % SYNCS_PER_VACUUM == 0:
            bench.db.run("VACUUM")


def measure(bench: Workbench) -> None:
    rng = random.Random(0)
    bench.db.run("VACUUM FULL")  # so that room left by other parts hides no growth
    with bench.domain():
        fresh = bench.query_microseconds()
        age(bench, rng, SYNCS)
        aged, size = bench.query_microseconds(), megabytes_on_disk(bench)
        age(bench, rng, SYNCS)
        later_size = megabytes_on_disk(bench)
    for kind in fresh:
        name = f"{kind} after {SYNCS:,} syncs"
        bench.report.within(name, aged[kind], "µs", "a fresh build", fresh[kind], goal=1.5)
    name = f"disk after {2 * SYNCS:,} syncs"
    bench.report.within(name, later_size, "MB", f"after {SYNCS:,}", size, goal=1.1)
