"""a sync by checksum that finds nothing changed"""

from workbench import Workbench


def measure(bench: Workbench) -> None:
    with bench.domain(options=", track => 'checksum'"):
        ours = bench.best_seconds("SELECT sync_index.sync('docs')")
        scan = bench.best_seconds("SELECT sum(hashtextextended(body, 0)) FROM docs")
    bench.report.within("unchanged rescan", ours * 1e3, "ms", "hashing each row", scan * 1e3, 3)
