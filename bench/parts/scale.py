"""a build of ten copies of the corpus"""

from workbench import Workbench

COPIES = 10
BUILD = "SELECT sync_index.build('docs')"


def measure(bench: Workbench) -> None:
    with bench.domain():
        once = bench.best_seconds(BUILD)
    copies = f"""SELECT id + copy * {bench.documents} AS id, body
                 FROM generate_series(0, {COPIES - 1}) AS copy, corpus"""
    with bench.domain(query=copies):
        seconds = bench.seconds(BUILD)
        with bench.server.connect() as session:  # one that has no freed memory to reuse
            memory, _ = session.peak_memory(BUILD)
    allowed = bench.db.value("SELECT pg_size_bytes(current_setting('maintenance_work_mem'))")
    bench.report.within(f"build {COPIES} copies", seconds, "s", "one copy", once, goal=12)
    bench.report.within("its memory", memory / 1e6, "MB", "maintenance_work_mem", allowed / 1e6, 1)
