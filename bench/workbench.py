"""What each part of the benchmark is given: a server that holds the corpus, and ways to time it."""

import json
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from report import Report
from throwaway import Server

Figures = dict[str, float]
PASSES = 15
SECONDS_PER_MEAN = 0.5
SECONDS_NOT_REPEATED = 5


def best_of(runs: list[Figures]) -> Figures:
    return {name: min(run[name] for run in runs) for name in runs[0]}


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def search_call(kind: str, words: str, domain: str = "docs", options: str = "") -> str:
    query = f'"{words}"' if kind.startswith("phrase") else words
    match = ", match => 'all'" if kind.startswith("all") else ""
    return f"sync_index.search('{domain}', {literal(query)}{match}{options})"


class Workbench:
    """The table corpus (id, collection, title, body) is never changed: work on a `copy`."""

    def __init__(
        self, server: Server, corpus: Path, queries: Path, runs: int, peers: str, report: Report
    ) -> None:
        self.server, self.runs, self.report = server, runs, report
        self.corpus, self.queries = corpus, queries
        self._peers = peers
        self._peer_figures: dict[str, Figures] = {}
        self.db = server.connect()
        self.db.run("CREATE EXTENSION sync_index")
        self.db.run(Path(__file__).with_name("timing.sql").read_text())
        self.load("corpus", corpus)
        self.documents: int = self.db.value("SELECT count(*) FROM corpus")

    def load(self, table: str, corpus: Path, key: str = "int") -> None:
        self.db.run(f"CREATE TABLE {table} (id {key}, collection text, title text, body text)")
        self.server.run("psql", "-X", "-c", f"\\copy {table} FROM {literal(str(corpus))}")

    @contextmanager
    def restarted_with(self, **settings: object) -> Iterator[None]:
        """The values are SQL."""

        def restart(values: dict[str, object]) -> None:
            for name, value in values.items():
                self.db.run(f"ALTER SYSTEM SET {name} = {value}")
            self.server.restart()
            self.db = self.server.connect()

        restart(settings)
        yield
        restart(dict.fromkeys(settings, "DEFAULT"))

    def seconds(self, sql: str, *parameters: object) -> float:
        """Times a statement from the client, its commit included."""
        started = time.perf_counter()
        self.db.send(sql, *parameters)
        self.db.result(patience=3600)
        return time.perf_counter() - started

    def best_seconds(self, sql: str, before: str = "SELECT", runs: int = 0) -> float:
        times = []
        for _ in range(runs or self.runs):
            self.seconds(before)
            times.append(self.seconds(sql))
        return min(times)

    def best_in_turn(self, *timers: Callable[[], float], rounds: int = 0) -> list[float]:
        """Each timer's best. They take turns, which spreads the disk's noise over all of them."""
        times = [[timer() for timer in timers] for _ in range(rounds or 3 * self.runs)]
        return [min(own) for own in zip(*times)]

    def sync_seconds(self, domain: str, change: str, updated: int, runs: int = 0) -> float:
        """The best time of a sync after `change`, which must update so many documents."""
        times = []
        for _ in range(runs or self.runs):
            self.db.run(change)
            times.append(self.seconds("SELECT sync_index.sync(%s)", domain))
            if updated:
                last = "SELECT updated FROM sync_index.runs ORDER BY id DESC LIMIT 1"
                assert self.db.value(last) == updated, "the sync did not do the work being timed"
        return min(times)

    def statement_microseconds(self, statements: list[str], passes: int = PASSES) -> list[float]:
        """Each `SELECT count(*) FROM statement`'s best time, less that of a trivial one."""
        # It runs in the same passes, and again alone: timed in a slow spell, it would flatter.
        timer, trivial = "SELECT best_microseconds(%s, %s)", ["generate_series(1, 10)"] * 100
        self.db.send(timer, statements + trivial, passes)
        times = self.db.result(patience=3600)[0][0]
        overhead = min(times[len(statements) :] + self.db.value(timer, trivial, PASSES))
        return [best - overhead for best in times[: len(statements)]]

    def mean_microseconds(self, statements: list[str]) -> float:
        """The same for statements of any cost: slow ones get fewer passes."""
        times = self.statement_microseconds(statements, 1)
        passes = min(PASSES * self.runs, int(SECONDS_PER_MEAN * 1e6 / max(sum(times), 1)))
        if sum(times) < SECONDS_NOT_REPEATED * 1e6:  # the first pass filled the caches
            times = self.statement_microseconds(statements, max(passes, 2))
        return statistics.mean(times)

    def query_list(self, queries: Path | None = None) -> list[list[str]]:
        """Each query's class and words."""
        return [
            line.split("\t") for line in (queries or self.queries).read_text("utf-8").splitlines()
        ]

    def words_of(self, kind: str) -> list[str]:
        return [words for other, words in self.query_list() if other == kind]

    def query_microseconds(
        self,
        call: Callable[[str, str], str] = search_call,
        passes: int = PASSES,
        runs: int = 0,
        file: Path | None = None,
    ) -> Figures:
        """The mean time of each class of query. `call` turns a class and words into SQL."""
        queries = self.query_list(file)
        statements = [call(kind, words) for kind, words in queries]

        def run() -> Figures:
            times = self.statement_microseconds(statements, passes)
            return {
                kind: statistics.mean(t for t, query in zip(times, queries) if query[0] == kind)
                for kind in dict.fromkeys(kind for kind, _ in queries)
            }

        return best_of([run() for _ in range(runs or self.runs)])

    @contextmanager
    def copy(self, name: str, query: str = "TABLE corpus") -> Iterator[None]:
        """A table of the query's rows, keyed by id, for the length of a `with` block."""
        self.seconds(f"CREATE TABLE {name} AS {query}; ALTER TABLE {name} ADD PRIMARY KEY (id)")
        self.seconds(f"VACUUM (FREEZE, ANALYZE) {name}")
        self.seconds("CHECKPOINT")
        yield
        self.db.run(f"DROP TABLE {name} CASCADE")

    @contextmanager
    def domain(
        self,
        name: str = "docs",
        query: str = "TABLE corpus",
        options: str = "",
        fields: str = "{body}",
        language: str = "english",
    ) -> Iterator[None]:
        """A `copy`, and a built domain of the same name. `options` go to add_source."""
        with self.copy(name, query):
            self.db.run("SELECT sync_index.create_domain(%s, %s)", name, language)
            self.db.run(f"SELECT sync_index.add_source('{name}', '{name}', '{fields}'{options})")
            self.seconds("SELECT sync_index.build(%s)", name)
            self.settle(name)
            yield
            self.db.run("SELECT sync_index.drop_domain(%s)", name)
        self.db.run("VACUUM")

    def settle(self, domain: str) -> None:
        """Moves the slot past the WAL of setting up, which the next timing should not decode."""
        for _ in range(4):
            self.seconds("SELECT sync_index.sync(%s)", domain)

    def peer(self, name: str, measure: Callable[["Workbench"], Figures]) -> Figures:
        """A peer's figures, measured at most once. Empty if peers are left out."""
        if self._peers == "none":
            return {}
        if name not in self._peer_figures:
            saved = self.queries.with_suffix(f".{name}.json")
            if self._peers == "run" or not saved.exists():
                saved.write_text(json.dumps(measure(self)))
            self._peer_figures[name] = json.loads(saved.read_text())
        return self._peer_figures[name]
