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
        ours, bare = bench.best_in_turn(
            lambda: insert_seconds(bench, "docs"), lambda: insert_seconds(bench, "bare")
        )
    bench.report.within(f"insert {ROWS:,} rows", ours, "s", "a bare table", bare, goal=1.1)
