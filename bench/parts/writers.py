"""what a domain costs those who write to its table"""

from workbench import Workbench

ROWS = 100_000


def insert_seconds(bench: Workbench, table: str) -> float:
    bench.db.run(f"TRUNCATE {table}")
    bench.db.run("CHECKPOINT")
    return bench.seconds(f"INSERT INTO {table} SELECT * FROM corpus LIMIT {ROWS}")


def measure(bench: Workbench) -> None:
    empty = "TABLE corpus LIMIT 0"
    with bench.copy("bare", empty), bench.domain("docs", empty, ", track => 'logical'"):
        # Taking turns spreads the disk's noise over both.
        rounds = [
            (insert_seconds(bench, "docs"), insert_seconds(bench, "bare"))
            for _ in range(3 * bench.runs)
        ]
    ours, bare = (min(times) for times in zip(*rounds))
    bench.report.within(f"insert {ROWS:,} rows", ours, "s", "a bare table", bare, goal=1.1)
