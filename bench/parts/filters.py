"""searches with a filter on an attribute"""

import statistics

from calls import ATTRIBUTES, ROWS
from workbench import Workbench, literal, search_call

FILTERS = {
    "a common value": '{"collection": "wn"}',
    "a rare value": '{"collection": "foldoc"}',
    "a range": '{"day": {">=": "2024-01-01"}}',
}


def microseconds(bench: Workbench, options: str) -> float:
    """The mean over every class of query."""
    times = bench.query_microseconds(
        lambda kind, words: search_call(kind, words, options=options), runs=1
    )
    return statistics.mean(times.values())


def measure(bench: Workbench) -> None:
    with bench.domain(query=ROWS, options=ATTRIBUTES):
        plain = microseconds(bench, "")
        for name, json in FILTERS.items():
            option = f", filter => {literal(json)}"
            share = bench.db.value(f"SELECT sync_index.count_hits('docs', '*'{option})")
            label = f"{name}, {share / bench.documents:.0%} pass"
            bench.report.within(label, microseconds(bench, option), "µs", "no filter", plain, 1.5)
