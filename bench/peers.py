"""Lucene, and GIN with ts_rank, doing the same jobs on the same corpus."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench import Figures, Workbench, best_of, literal

UPDATED_ROWS = 20_000  # as in LuceneBench.java
GIN_PASSES = 3
JARS = ["lucene-core-8*.jar", "lucene-analyzers-common-8*.jar"]
ADD_GIN = """
    ALTER TABLE ranked ADD words tsvector GENERATED ALWAYS AS (to_tsvector('english', body)) STORED;
    CREATE INDEX ranked_words ON ranked USING gin (words)"""


def run_lucene(corpus: Path, queries: Path, **properties: object) -> Figures:
    class_path = ":".join(str(max(Path("/usr/share/java").glob(jar))) for jar in JARS)
    program = Path(__file__).with_name("LuceneBench.java")
    java = ["java", *(f"-D{name}={value}" for name, value in properties.items())]
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.check_output(
            [*java, "-cp", class_path, program, corpus, queries, folder], text=True
        )
    return {name: float(value) for name, value in map(str.split, output.splitlines())}


def lucene(bench: Workbench) -> Figures:
    return best_of([run_lucene(bench.corpus, bench.queries) for _ in range(bench.runs)])


def in_turn_with_lucene(bench: Workbench, timer: Callable[[], Figures]) -> tuple[Figures, Figures]:
    """Our best figures and Lucene's. Taking turns, both meet the machine's slow spells alike."""
    ours: list[Figures] = []

    def take_turn() -> Figures:
        theirs = run_lucene(bench.corpus, bench.queries)
        ours.append(timer())
        return theirs

    theirs = bench.peer("turns", lambda _: best_of([take_turn() for _ in range(bench.runs)]))
    return best_of(ours or [timer() for _ in range(bench.runs)]), theirs


@contextmanager
def gin_table(bench: Workbench, query: str = "TABLE corpus") -> Iterator[float]:
    """The table `ranked`, with a tsvector `words` and its index. Gives the time that those took."""
    with bench.copy("ranked", query):
        seconds = bench.seconds(ADD_GIN)
        bench.seconds("VACUUM (FREEZE, ANALYZE) ranked")
        yield seconds


def tsquery(kind: str, words: str) -> str:
    text = {"any": " or ".join(words.split()), "all": words, "phr": f'"{words}"'}[kind[:3]]
    return f"websearch_to_tsquery('english', {literal(text)})"


def best_by_rank(query: str, columns: str = "id", condition: str = "true") -> str:
    return f"""(SELECT {columns} FROM ranked WHERE words @@ {query} AND {condition}
                ORDER BY ts_rank(words, {query}) DESC LIMIT 10) AS hits"""


def gin_call(kind: str, words: str) -> str:
    return best_by_rank(tsquery(kind, words))


def gin(bench: Workbench) -> Figures:
    """Measured once: it is too far behind for the noise to matter."""
    with gin_table(bench) as build:
        return {
            "build_s": build,
            "size_mb": bench.db.value("SELECT pg_relation_size('ranked_words')") / 1e6,
            **bench.query_microseconds(gin_call, GIN_PASSES, runs=1),
            "update_s": bench.seconds(
                "UPDATE ranked SET body = body || ' x' WHERE id <= %s", UPDATED_ROWS
            ),
        }


def compare(
    bench: Workbench,
    name: str,
    ours: float,
    unit: str,
    key: str,
    goal: float,
    rival: Figures | None = None,
) -> None:
    """Reports a time against Lucene's, which has a goal, and GIN's."""
    rival = rival or bench.peer("lucene", lucene)
    bench.report.faster(name, ours, unit, "Lucene", rival.get(key), goal)
    if theirs := bench.peer("gin", gin).get(key):
        bench.report.faster("", ours, unit, "GIN + ts_rank", theirs)
