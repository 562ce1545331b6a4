"""exporting and importing rows with references, beside COPY of the same rows"""

from time import perf_counter

from throwaway import Session
from workbench import Workbench

ROWS = 100_000
TABLES = ["customers", "orders"]
SCHEMA = """
    CREATE TABLE customers (id serial PRIMARY KEY, name text);
    CREATE TABLE orders (id serial PRIMARY KEY, customer_id int NOT NULL REFERENCES customers,
                         placed timestamptz, total numeric, note text)
"""
ENABLE = """
    CREATE EXTENSION sync_index;
    SELECT sync_index.create_domain('shop');
    SELECT sync_index.add_source('shop', 'customers', '{name}');
    SELECT sync_index.add_source('shop', 'orders', '{note}');
"""
OPTIONS = r"(FORMAT csv, QUOTE E'\x01', DELIMITER E'\x02')"


class Trial:
    """Three databases: one that sends, one that imports, and one that is filled by COPY."""

    def __init__(self, bench: Workbench, rows: int) -> None:
        self.bench = bench
        self.folder = bench.db.server.folder
        self.rows = rows
        self.figures: dict[str, float] = {}

    def database(self, name: str) -> Session:
        self.bench.db.run(f"CREATE DATABASE {name}")
        session = self.bench.db.server.connect(name)
        session.run(SCHEMA + ";" + ENABLE)
        return session

    def drop(self, session: Session) -> None:
        session.close()
        self.bench.db.run(f"DROP DATABASE {session.database} WITH (FORCE)")

    def time(self, name: str, session: Session, sql: str) -> None:
        session.run("CHECKPOINT")
        started = perf_counter()
        self.figures[f"{name} memory"], _ = session.peak_memory(sql)
        seconds = perf_counter() - started
        self.figures[name] = min(seconds, self.figures.get(name, seconds))

    def copy_tables(self, direction: str) -> str:
        return ";".join(f"COPY {table} {direction} '{self.folder / table}'" for table in TABLES)

    def write_rows(self) -> None:
        """A tenth are customers. The text is the corpus's, over again where it runs out."""
        customers = self.rows // 10
        text = "FROM corpus, generate_series(1, 10)"
        self.bench.db.run(
            f"""COPY (SELECT n, title FROM (SELECT row_number() OVER () AS n, title {text}) numbered
                      LIMIT {customers}) TO '{self.folder / "customers"}';
                COPY (SELECT n, 1 + n * 7919 % {customers}, now() - n * interval '1 min', n / 100.0,
                             body
                      FROM (SELECT row_number() OVER () AS n, body {text}) numbered
                      LIMIT {self.rows - customers}) TO '{self.folder / "orders"}'"""
        )

    def run(self, rounds: int) -> dict[str, float]:
        enable = ";".join(f"SELECT sync_index.enable_sync_sets('shop', '{t}')" for t in TABLES)
        path = self.folder / "set"
        self.write_rows()
        for _ in range(rounds):
            sender = self.database("sender")
            self.time("copy in", sender, self.copy_tables("FROM"))
            self.time("enable", sender, enable)
            sender.run("VACUUM ANALYZE")
            sender.run("SELECT count(*) FROM sync_index.export_sync_set('shop')")
            # Overwriting a file costs more than writing it, and would count against later rounds.
            for file in [path, *(self.folder / table for table in TABLES)]:
                file.unlink(missing_ok=True)
            self.time("copy out", sender, self.copy_tables("TO"))
            self.time(
                "export",
                sender,
                f"COPY (SELECT sync_index.export_sync_set('shop')) TO '{path}' {OPTIONS}",
            )
            self.drop(sender)

            receiver = self.database("receiver")
            receiver.run(enable)
            load = f"""CREATE TEMP TABLE incoming (line text);
                       COPY incoming FROM '{path}' {OPTIONS};
                       SELECT sync_index.import_sync_set('shop', 'incoming')"""
            self.time("import", receiver, load)
            assert receiver.value("SELECT count(*) FROM orders") == self.rows - self.rows // 10
            self.drop(receiver)
        return self.figures


def measure(bench: Workbench) -> None:
    one = Trial(bench, ROWS).run(bench.runs)
    ten = Trial(bench, 10 * ROWS).run(1)
    report = bench.report
    report.within("export 100,000 rows", one["export"], "s", "COPY TO", one["copy out"], 3)
    report.show("  journal them first", one["enable"], "s")
    report.within("import 100,000 rows", one["import"], "s", "COPY FROM", one["copy in"], 5)
    for step, copy in ("export", "copy out"), ("import", "copy in"):
        report.within(f"{step} ten times as many", ten[step], "s", "100,000", one[step], 12)
        report.within("  COPY of as many", ten[copy], "s", "100,000", one[copy])
        memory = f"{step} memory"
        report.show(
            "  its memory", ten[memory] / 1e6, "MB", f"{one[memory] / 1e6:.0f} MB for 100,000"
        )
