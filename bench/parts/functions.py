"""each searching function, on 1,000 documents and on the corpus"""

import peers
from calls import ATTRIBUTES, CALLS, ROWS, WORD_TABLE, microseconds
from workbench import Figures, Workbench

SUGGEST_GOAL = 1000


def equivalents(bench: Workbench, rows: str) -> Figures:
    with peers.gin_table(bench, rows):
        bench.seconds(WORD_TABLE)
        bench.seconds("VACUUM ANALYZE words")
        times = {name: microseconds(bench, c, c.theirs) for name, c in CALLS.items() if c.theirs}
        bench.db.run("DROP TABLE words")
    return times


def measure(bench: Workbench) -> None:
    for size in 1000, bench.documents:
        rows = f"{ROWS} WHERE id <= {size}"
        theirs = bench.peer(f"functions-{size}", lambda _: equivalents(bench, rows))
        with bench.domain(query=rows, options=ATTRIBUTES):
            for name, call in CALLS.items():
                label, ours = f"{name}, {size:,}", microseconds(bench, call, call.ours)
                bench.report.faster(label, ours, "µs", "tsvector + GIN", theirs.get(name))
                if name.startswith("suggest"):
                    bench.report.under(label, ours, "µs", SUGGEST_GOAL)
