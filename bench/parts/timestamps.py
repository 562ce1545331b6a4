"""a sync of 100 rows by timestamp, in a small table and a large one"""

from workbench import Workbench

CHANGED = 100
OPTIONS = """, timestamp_column => 'stamp',
    deleted_query => 'SELECT id FROM graves WHERE stamp >= sync_index.last_build_time()'"""


def sync_milliseconds(bench: Workbench, rows: int) -> float:
    stamped = "SELECT id, body, timestamptz '2020-01-01' AS stamp FROM corpus"
    with bench.copy("graves", f"{stamped} LIMIT 0"):
        with bench.domain(query=f"{stamped} LIMIT {rows}", options=OPTIONS):
            bench.db.run("CREATE INDEX ON docs (stamp)")
            change = f"UPDATE docs SET body = body || ' x', stamp = now() WHERE id <= {CHANGED}"
            return bench.sync_seconds("docs", change, CHANGED, 5 * bench.runs) * 1e3


def measure(bench: Workbench) -> None:
    large, small = bench.documents, bench.documents // 10
    ours, theirs = sync_milliseconds(bench, large), sync_milliseconds(bench, small)
    bench.report.within(f"of {large:,} rows", ours, "ms", f"of {small:,} rows", theirs, goal=1.5)
