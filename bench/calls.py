"""A call of each function, and what PostgreSQL offers for the same job."""

from collections.abc import Callable
from typing import NamedTuple

from peers import best_by_rank, tsquery
from workbench import Figures, Workbench, literal

# The corpus with an attribute of many values beside `collection`, which has five.
ROWS = "SELECT *, date '2020-01-01' + id * 7 % 2000 AS day FROM corpus"
ATTRIBUTES = ", attributes => '{collection,day}'"
WORD_TABLE = """
    CREATE TABLE words AS SELECT word COLLATE "C", ndoc FROM ts_stat('SELECT words FROM ranked');
    CREATE INDEX ON words (word) INCLUDE (ndoc)"""


class Call(NamedTuple):
    """Each makes the FROM clause for a query's words."""

    ours: Callable[[str], str]
    theirs: Callable[[str], str] | None = None
    queries: int = 50


def ours(function: str, words: str, options: str = "") -> str:
    return f"sync_index.{function}('docs', {literal(words)}{options})"


def matches(words: str, columns: str, rest: str = "") -> str:
    return f"SELECT {columns} FROM ranked WHERE words @@ {tsquery('any', words)} {rest}"


def key_of(words: str) -> int:
    """Some key that even the smallest table has."""
    return 1 + sum(map(ord, words)) % 1000


CALLS = {
    "search": Call(lambda w: ours("search", w), lambda w: best_by_rank(tsquery("any", w))),
    "search, prefix": Call(
        lambda w: ours("search", w[:4] + "*"),
        lambda w: best_by_rank(f"to_tsquery('simple', '{w[:4]}:*')"),
    ),
    "search, fuzzy": Call(lambda w: ours("search", w, ", fuzzy => true")),
    "search, order_by": Call(
        lambda w: ours("search", w, ", order_by => 'day DESC'"),
        lambda w: f"({matches(w, 'id', 'ORDER BY day DESC LIMIT 10')}) AS hits",
    ),
    "search_rows": Call(
        lambda w: f"sync_index.search_rows(NULL::docs, 'docs', {literal(w)})",
        lambda w: best_by_rank(tsquery("any", w), "*"),
    ),
    "count_hits": Call(lambda w: ours("count_hits", w), lambda w: f"({matches(w, 'id')}) AS hits"),
    "facets": Call(
        lambda w: ours("facets", w, ", 'collection'"),
        lambda w: f"({matches(w, 'collection, count(*)', 'GROUP BY 1')}) AS facets",
    ),
    "suggest": Call(
        lambda w: ours("suggest", w[:3]),
        lambda w: f"(SELECT * FROM words WHERE word ^@ '{w[:3]}' ORDER BY 2 DESC LIMIT 10) AS w",
    ),
    "suggest, one letter": Call(
        lambda w: ours("suggest", w[0]),
        lambda w: f"(SELECT * FROM words WHERE word ^@ '{w[0]}' ORDER BY 2 DESC LIMIT 10) AS w",
    ),
    "more_like": Call(lambda w: ours("more_like", "docs", f", '{key_of(w)}'"), queries=10),
    "top_terms": Call(
        lambda w: ours("top_terms", w), lambda w: f"ts_stat({literal(matches(w, 'words'))})", 10
    ),
}

# These change nothing, so they can be repeated.
UPKEEP = {
    "idle sync": "SELECT sync_index.sync('docs')",
    "verify": "SELECT * FROM sync_index.verify('docs')",
    "pending": "SELECT * FROM sync_index.pending('docs')",
    "status": "TABLE sync_index.status",
    "report": "SELECT sync_index.report()",
    "definition": "SELECT sync_index.definition('docs')",
}


def upkeep_milliseconds(bench: Workbench) -> Figures:
    return {name: bench.best_seconds(sql) * 1e3 for name, sql in UPKEEP.items()}


def microseconds(bench: Workbench, call: Call, make: Callable[[str], str]) -> float:
    return bench.mean_microseconds(
        [make(words) for words in bench.words_of("any2")[: call.queries]]
    )
