"""Prints the SQL that loads the Free On-line Dictionary of Computing, from Debian's dict-foldoc."""

import re
import sys
from pathlib import Path

from make_corpus import copy_field, entries

SCHEMA = """
CREATE TABLE entries (id int PRIMARY KEY, title text, body text, views int DEFAULT 0);
CREATE TABLE subjects (id int PRIMARY KEY, name text);
CREATE TABLE entry_subjects (
    entry_id int REFERENCES entries ON DELETE CASCADE,
    subject_id int REFERENCES subjects,
    PRIMARY KEY (entry_id, subject_id)
);
CREATE INDEX ON entry_subjects (subject_id);
"""
SUBJECTS = re.compile(r"^\s+(?:\d+\. )?<([a-z, ]+)>", re.MULTILINE)


def copy(table: str, rows: list[tuple[object, ...]]) -> None:
    print(f"COPY {table} FROM STDIN;")
    for row in rows:
        print(*(copy_field(str(value)) for value in row), sep="\t")
    print("\\.")


def main() -> None:
    rows: list[tuple[object, ...]] = []
    links: list[tuple[object, ...]] = []
    subjects: dict[str, int] = {}
    for number, (_, text) in enumerate(entries(Path("/"), "foldoc"), 1):
        titles, _, body = text.partition("\n\n")
        names = {name.strip() for found in SUBJECTS.findall(body) for name in found.split(",")}
        links += [(number, subjects.setdefault(name, len(subjects) + 1)) for name in sorted(names)]
        rows.append((number, titles.split("\n")[0], re.sub("[{}]", "", SUBJECTS.sub("", body))))
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[attr-defined]
    print("SET client_encoding = 'UTF8';", SCHEMA)
    copy("entries (id, title, body)", rows)
    copy("subjects", [(number, name) for name, number in subjects.items()])
    copy("entry_subjects", links)
    print("VACUUM ANALYZE;")


if __name__ == "__main__":
    main()
