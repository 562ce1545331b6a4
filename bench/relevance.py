"""Prints nDCG@10 of sync_index, with default options, for each test collection.

A collection is a folder of three files in COPY's text format: docs.tsv (id, title, body),
queries.tsv (id, text) and qrels.tsv (query, document, grade).
"""

import argparse
import math
import statistics
from pathlib import Path

from throwaway import Server, Session
from workbench import literal

TOP = 10
TABLES = {
    "docs": "id text PRIMARY KEY, title text, body text",
    "queries": "id text PRIMARY KEY, text text",
    "qrels": "query text, document text, grade int",
}


def collection(argument: str) -> tuple[Path, str]:
    name, _, language = argument.partition("=")
    folder = Path(name).resolve()
    if missing := [f"{table}.tsv" for table in TABLES if not (folder / f"{table}.tsv").is_file()]:
        raise argparse.ArgumentTypeError(f"{name} has no {', '.join(missing)}")
    return folder, language or "english"


def discounted_gain(grades: list[int]) -> float:
    return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(grades[:TOP]))


def ndcg(ranking: list[str], grades: dict[str, int]) -> float:
    """As trec_eval's ndcg_cut: a grade is its own gain, and an unjudged document has none."""
    ideal = discounted_gain(sorted(grades.values(), reverse=True))
    return discounted_gain([grades.get(key, 0) for key in ranking]) / ideal


def load(db: Session, folder: Path, language: str) -> None:
    for table, columns in TABLES.items():
        db.run(f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({columns})")
        path = literal(str(folder / f"{table}.tsv"))
        db.server.run("psql", "-X", "-c", f"\\copy {table} FROM {path} (ENCODING 'UTF8')")
    db.run("SELECT sync_index.create_domain('docs', language => %s)", language)
    db.run("SELECT sync_index.add_source('docs', 'docs', fields => '{title,body}')")
    db.run("SELECT sync_index.build('docs')")


def scores(db: Session) -> list[float]:
    """One for each query that has a relevant document."""
    judged = db.run(
        """SELECT ARRAY(SELECT key FROM sync_index.search('docs', text, top => %s)) AS ranking,
                  jsonb_object_agg(document, grade) AS grades
           FROM queries JOIN qrels ON query = id WHERE grade > 0 GROUP BY id""",
        TOP,
    )
    return [ndcg(query.ranking, query.grades) for query in judged]


def main() -> None:
    parser = argparse.ArgumentParser("bench/relevance", description=__doc__)
    parser.add_argument(
        "collections",
        nargs="+",
        type=collection,
        metavar="FOLDER[=LANGUAGE]",
        help="the language is a text search configuration; default: english",
    )
    collections = parser.parse_args().collections
    server = Server()
    try:
        db = server.connect()
        db.run("CREATE EXTENSION sync_index")
        for folder, language in collections:
            load(db, folder, language)
            found = scores(db)
            mean = f"{statistics.mean(found):.4f}" if found else "undefined"
            print(f"{folder.name} ({language}): nDCG@{TOP} {mean} over {len(found)} queries")
            db.run("SELECT sync_index.drop_domain('docs')")
    finally:
        server.destroy()


if __name__ == "__main__":
    main()
