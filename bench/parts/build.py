"""index the whole corpus"""

import peers
from workbench import Workbench


def measure(bench: Workbench) -> None:
    with bench.domain():
        seconds = bench.best_seconds(
            "SELECT sync_index.build('docs')", before="SELECT sync_index.sync('docs')"
        )
        size = bench.db.value("SELECT bytes::float8 / 1e6 FROM sync_index.domains")
    peers.compare(bench, "build", seconds, "s", "build_s", goal=4)
    theirs = bench.peer("lucene", peers.lucene).get("size_mb")
    bench.report.within("index size", size, "MB", "Lucene", theirs, goal=1.25)
    if theirs := bench.peer("gin", peers.gin).get("size_mb"):
        bench.report.within("", size, "MB", "GIN, without positions", theirs)
