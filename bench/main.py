"""Measures sync_index beside its peers, and says whether each speed goal is met."""

import argparse
import importlib
import os
import platform
import time
from pathlib import Path

import chart
import inputs
from report import Report
from throwaway import Server
from workbench import Workbench

PARTS = sorted(path.stem for path in Path(__file__).parent.glob("parts/*.py"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: all of {', '.join(PARTS)}")
    parser.add_argument("--corpus", type=Path, help="a file from make_corpus.py; default: make one")
    parser.add_argument("--seed", type=int, default=1, help="which queries to draw")
    parser.add_argument("--runs", type=int, default=3, help="each figure is the best of so many")
    parser.add_argument(
        "--peers",
        choices=["run", "saved", "none"],
        default="run",
        help="measure Lucene and GIN now, reuse their last figures, or leave them out",
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="a server setting"
    )
    parser.add_argument("--chart", type=Path, help="an SVG file for the times beside Lucene's")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    corpus = inputs.corpus(arguments.corpus)
    queries = inputs.queries(corpus, arguments.seed)
    server = Server(
        "shared_buffers=2GB",
        "maintenance_work_mem=256MB",
        "fsync=on",
        "max_wal_size=16GB",
        "max_slot_wal_keep_size=16GB",
        "checkpoint_timeout=1h",
        "autovacuum=off",
        "max_parallel_workers_per_gather=0",
        "max_parallel_maintenance_workers=0",
        *arguments.set,
    )
    try:
        report = Report()
        bench = Workbench(server, corpus, queries, arguments.runs, arguments.peers, report)
        print(
            f"PostgreSQL {bench.db.value('SHOW server_version')},",
            f"{os.cpu_count()} {platform.machine()} cores, {bench.documents:,} documents,",
            f"best of {arguments.runs}, peers: {arguments.peers}",
        )
        for name in arguments.parts or PARTS:
            part = importlib.import_module(f"parts.{name}")
            report.heading(f"{name}: {part.__doc__}")
            started = time.monotonic()
            part.measure(bench)
            print(f"  (measured in {time.monotonic() - started:.0f} s)")
        report.summarize()
        if arguments.chart and report.beside_lucene:
            arguments.chart.write_text(chart.draw(report.beside_lucene), "utf-8")
    finally:
        server.destroy()


if __name__ == "__main__":
    main()
