"""the calls that look after a domain, on 1,000 documents and on the corpus"""

from calls import ATTRIBUTES, ROWS, upkeep_milliseconds
from workbench import Workbench

FEW = 1000


def milliseconds(bench: Workbench, size: int) -> dict[str, float]:
    with bench.domain(query=f"{ROWS} WHERE id <= {size}", options=ATTRIBUTES):
        times = upkeep_milliseconds(bench)
        build, drop = "SELECT sync_index.build('docs')", "SELECT sync_index.drop_data('docs')"
        times["drop_data"] = bench.seconds(drop) * 1e3
        times["build"] = bench.best_seconds(build, before=drop) * 1e3
    return times


def measure(bench: Workbench) -> None:
    few = milliseconds(bench, FEW)
    for name, ours in milliseconds(bench, bench.documents).items():
        bench.report.within(name, ours, "ms", f"{FEW:,} documents", few[name])
