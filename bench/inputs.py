"""The corpus and the queries, made once and kept under build/bench/."""

import contextlib
from pathlib import Path

import make_corpus
import make_queries
from throwaway import CHECKOUT

CACHE = CHECKOUT / "build/bench"


def corpus(given: Path | None) -> Path:
    CACHE.mkdir(parents=True, exist_ok=True)
    if given:
        return given.resolve(strict=True)
    path = CACHE / "corpus.tsv"
    if not path.exists():
        print("Downloading the corpus from Debian's packages")
        make_corpus.main(path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    return path


def queries(corpus: Path, seed: int) -> Path:
    path = CACHE / f"queries-{corpus.stat().st_size}-{seed}.tsv"
    if not path.exists():
        with path.with_suffix(".part").open("w") as file, contextlib.redirect_stdout(file):
            make_queries.main(corpus, seed)
        path.with_suffix(".part").rename(path)
    return path
