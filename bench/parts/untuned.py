"""other inputs than those of the goals, each in one run beside Lucene"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import inputs
import peers
from workbench import Figures, Workbench, literal, search_call

OTHER_SEED = 2027
LONG = """SELECT min(id), '', '', string_agg(body, ' ' ORDER BY id) FROM corpus GROUP BY id / 100
          ORDER BY 1"""
UUIDS = "SELECT md5(id::text)::uuid, collection, title, body FROM corpus"
MANY_HITS = 1000
MANY_HITS_PASSES = 5


def compare(bench: Workbench, case: str, ours: Figures, theirs: Figures) -> None:
    for key, value in ours.items():
        name, unit = ("build", "s") if key == "build_s" else (key, "µs")
        bench.report.faster(f"{case}: {name}", value, unit, "Lucene", theirs.get(key))


def lucene(bench: Workbench, case: str, corpus: Path, queries: Path, **options: object) -> Figures:
    name = "lucene-" + case.replace(" ", "-")
    return bench.peer(name, lambda _: peers.run_lucene(corpus, queries, **options))


def build_and_search(bench: Workbench, queries: Path) -> Figures:
    build = bench.seconds("SELECT sync_index.build('docs')")
    return {"build_s": build, **bench.query_microseconds(runs=1, file=queries)}


@contextmanager
def exported(bench: Workbench, query: str) -> Iterator[Path]:
    with tempfile.NamedTemporaryFile() as file:
        bench.server.run("psql", "-X", "-c", f"\\copy ({query}) TO {literal(file.name)}")
        yield Path(file.name)


def measure_corpus(
    bench: Workbench, case: str, corpus: Path, key: str = "int", language: str = "english"
) -> None:
    queries = inputs.queries(corpus, OTHER_SEED)
    bench.load("other", corpus, key)
    with bench.domain(query="TABLE other", language=language):
        ours = build_and_search(bench, queries)
    bench.db.run("DROP TABLE other")
    compare(bench, case, ours, lucene(bench, case, corpus, queries, language=language))


def measure_settings(bench: Workbench, queries: Path) -> None:
    def many_hits(kind: str, words: str) -> str:
        return search_call(kind, words, options=f", top => {MANY_HITS}")

    with bench.domain():
        seeded = bench.query_microseconds(runs=1, file=queries)
        many = bench.query_microseconds(many_hits, MANY_HITS_PASSES, runs=1, file=queries)
        with bench.restarted_with(shared_buffers="'128MB'"):
            small = build_and_search(bench, queries)
    theirs = lucene(bench, "another seed", bench.corpus, queries)
    compare(bench, "another seed", seeded, theirs)
    compare(bench, "128 MB of buffers", small, theirs)
    case = f"top {MANY_HITS}"
    theirs = lucene(bench, case, bench.corpus, queries, top=MANY_HITS, rounds=MANY_HITS_PASSES)
    compare(bench, case, many, theirs)


def measure(bench: Workbench) -> None:
    queries = inputs.queries(bench.corpus, OTHER_SEED)
    measure_settings(bench, queries)
    with bench.domain(fields="{title,body}", options=""", weights => '{"title": 3}'"""):
        ours = build_and_search(bench, queries)
    case = "weighted fields"
    compare(bench, case, ours, lucene(bench, case, bench.corpus, queries, titleWeight=3))
    with exported(bench, UUIDS) as corpus:
        measure_corpus(bench, "uuid keys", corpus, key="uuid")
    with exported(bench, " ".join(LONG.split())) as corpus:
        measure_corpus(bench, "30 kB documents", corpus)
    measure_corpus(bench, "Russian", inputs.russian_corpus(), language="russian")
