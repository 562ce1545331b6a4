"""the ten best hits, for each class of query"""

import peers
from workbench import Workbench

GOALS = {"any1": 2, "any2": 2.5, "any4": 3, "any8": 3, "all3": 2, "phrase2": 2}


def measure(bench: Workbench) -> None:
    with bench.domain():
        times = bench.query_microseconds()
    for kind, goal in GOALS.items():
        peers.compare(bench, kind, times[kind], "us", kind, goal)
