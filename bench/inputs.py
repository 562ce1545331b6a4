"""The corpus and the queries, made once and kept under build/bench/."""

import contextlib
import re
import tempfile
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


def russian_corpus() -> Path:
    """The Russian words of each entry in Mueller's English-Russian dictionary."""
    path = CACHE / "russian.tsv"
    if not path.exists():
        with tempfile.TemporaryDirectory() as scratch:
            entries = make_corpus.entries(
                make_corpus.unpack("mueller7-dict", Path(scratch)), "mueller7"
            )
            bodies = [" ".join(re.findall("[а-яёА-ЯЁ]+[,;.]?", text)) for _, text in entries]
        path.write_text(
            "".join(f"{n}\tmueller\t\t{body}\n" for n, body in enumerate(bodies, 1)), "utf-8"
        )
    return path


def queries(corpus: Path, seed: int) -> Path:
    path = CACHE / f"queries-{corpus.stat().st_size}-{seed}.tsv"
    if not path.exists():
        with path.with_suffix(".part").open(
            "w", encoding="utf-8"
        ) as file, contextlib.redirect_stdout(file):
            make_queries.main(corpus, seed)
        path.with_suffix(".part").rename(path)
    return path
