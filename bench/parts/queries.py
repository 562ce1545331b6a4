"""the ten best hits, for each class of query"""

from functools import partial

import peers
from workbench import Workbench, search_call

GOALS = {"any1": 2, "any2": 2.5, "any4": 3, "any8": 3, "all3": 2, "phrase2": 2}


def measure(bench: Workbench) -> None:
    with bench.domain():
        times, lucene = peers.in_turn_with_lucene(bench, lambda: bench.query_microseconds(runs=1))
        nothing = bench.mean_microseconds([search_call("any1", "")] * 100)
        with_option = bench.query_microseconds(partial(search_call, options=", top => 10"))
        for kind, words in bench.query_list():
            found = bench.db.value(f"SELECT count(*) FROM {search_call(kind, words)}")
            assert found, f"{words} is drawn from a document, so it must have a hit"
    for kind, goal in GOALS.items():
        peers.compare(bench, kind, times[kind], "µs", kind, goal, lucene)
    for kind, time in with_option.items():
        bench.report.faster(f"{kind}, top => 10", time, "µs", "Lucene", lucene.get(kind))
    bench.report.show("an empty query: the call's own cost", nothing, "µs")
