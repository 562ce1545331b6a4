"""searches under a row-level policy"""

import peers
from workbench import Workbench, search_call

QUERIES = 5
ROWS = "SELECT *, id % 100 AS tenant FROM corpus"
TENANT = "tenant = current_setting('app.tenant')::int"
# A policy, and the columns of the table's index for it.
CASES = {
    "nine rows in ten": ("tenant >= 10", "tenant"),
    "a tenant of 100": (TENANT, "tenant"),
    "a tenant, index with the key": (TENANT, "tenant, id"),
}


def microseconds(bench: Workbench, table: str, statements: list[str]) -> dict[str, float]:
    bench.db.run(
        f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY; GRANT SELECT ON {table} TO reader"
    )
    times = {}
    for name, (policy, columns) in CASES.items():
        bench.db.run(f"CREATE INDEX tenants ON {table} ({columns})")
        bench.db.run(f"CREATE POLICY policy ON {table} USING ({policy})")
        bench.db.run("SET app.tenant = 7; SET ROLE reader")
        times[name] = bench.mean_microseconds(statements)
        bench.db.run(f"RESET ROLE; DROP POLICY policy ON {table}; DROP INDEX tenants")
    return times


def gin(bench: Workbench) -> dict[str, float]:
    with peers.gin_table(bench, ROWS):
        calls = [peers.gin_call("any", words) for words in bench.words_of("any2")[:QUERIES]]
        return microseconds(bench, "ranked", calls)


def measure(bench: Workbench) -> None:
    bench.db.run("CREATE ROLE reader")
    theirs = bench.peer("policies", gin)
    with bench.domain(query=ROWS):
        calls = [search_call("any", words) for words in bench.words_of("any2")[:QUERIES]]
        for name, ours in microseconds(bench, "docs", calls).items():
            bench.report.faster(name, ours, "µs", "GIN + ts_rank", theirs.get(name), goal=1)
    bench.db.run("DROP ROLE reader")
