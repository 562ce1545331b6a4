"""Text as people write and type it, from the table to the hits."""

import os
import random
from pathlib import Path

import psycopg2.errors
import pytest


def build(db, documents, language="english"):
    """The keys count from 1."""
    db.run("CREATE TABLE notes (id serial PRIMARY KEY, body text)")
    db.run("INSERT INTO notes (body) SELECT unnest(%s)", documents)
    db.run("SELECT sync_index.create_domain('notes', language => %s)", language)
    db.run("SELECT sync_index.add_source('notes', 'notes', fields => '{body}')")
    db.run("SELECT sync_index.build('notes')")


def ranking(db, query):
    return db.column("SELECT key::int FROM sync_index.search('notes', %s, top => NULL)", query)


def assert_hits(db, cases):
    assert {query: sorted(ranking(db, query)) for query in cases} == cases


def test_no_typing_raises(db):
    build(db, ["Ann wrote from a@b.example", "the server is down", "server down"])
    nothing = dict.fromkeys(["(", '"', "-", "", "“”", "\\", "'", "^", "~", "body:"], [])
    assert_hits(
        db, {**nothing, "Ann <a@b.example>": [1], "a:": [1], "*": [1, 2, 3], "“server down”": [3]}
    )


def test_addresses_are_found_whole_and_by_their_parts(db):
    build(db, ["bob@acme.example", "see https://acme.example/x", "bob@other.example"])
    assert_hits(
        db,
        {
            "acme": [1, 2],
            "acme.example": [1, 2],
            "bob@acme.example": [1],
            "BOB@ACME.EXAMPLE": [1],
            "https://acme.example/x": [2],
            "https://acme.example/y": [],
        },
    )


def test_languages_and_versions_stay_apart(db):
    build(db, ["I like C++.", "I like C#.", "I like C.", "Fixed in v1.2.3.", "Fixed in v1.2.4"])
    assert_hits(
        db,
        {
            "C++": [1],
            "c#": [2],
            "C": [3],
            "like -C++": [2, 3],
            '"v1.2.3"': [4],
            "1.2.4": [5],
            "1.2": [],
        },
    )


def test_unspaced_scripts(db):
    build(db, ["私は東京に住んでいます", "東京タワーと黒猫", "京都の東", "我在北京大学读书", "서울에서 왔어요", "ฉันชอบภาษาไทยมาก"])
    assert_hits(
        db,
        {
            "東京": [1, 2],
            "京都": [3],
            "猫": [2],
            "ﾀﾜｰ": [2],
            '"東京に住んで"': [1],
            '"東京に住め"': [],
            "大学": [4],
            "서울": [5],
            "ไทย": [6],
        },
    )


def test_accents_need_not_be_typed(db):
    build(db, ["café", "cafe\u0301", "CAFE", "informações", "informação"], "portuguese")
    assert_hits(
        db, {"cafe": [1, 2, 3], "Café": [1, 2, 3], "informação": [4, 5], "informacoes": [4]}
    )


def test_hyphens_and_apostrophes(db):
    build(db, ["known to be well", "it is well-known", "email", "e-mail", "Ann’s", "Ann", "it's"])
    assert ranking(db, "well-known") == [2, 1]
    assert_hits(db, {"+well-known": [2], "e-mail": [3, 4], "Ann's": [5, 6], "ann": [5, 6]})


def test_long_documents_and_long_words(db):
    build(db, ["filler words here. " * 280_000 + "the last word", f"before {'x' * 100_000} after"])
    assert_hits(
        db,
        {
            "last": [1],
            '"here the last word"': [1],
            "after": [2],
            '"before after"': [],
            "x" * 100_000: [2],
            "xxx*": [2],
        },
    )


@pytest.mark.parametrize(
    "encoding, language, document, query",
    [
        ("LATIN1", "french", "Les élèves à 5 µm", '"eleve a 5 µm"'),
        ("KOI8R", "russian", "Книгами", "книга"),
        ("EUC_JP", "simple", "私は東京に", "東京"),
        ("SQL_ASCII", "german", "Häuser", "HAUS"),
    ],
)
def test_other_encodings(server, new_database, encoding, language, document, query):
    with new_database(server, f"ENCODING {encoding} LOCALE 'C' TEMPLATE template0") as db:
        build(db, [document, "other"], language)
        assert ranking(db, query) == [1]


@pytest.fixture
def synonyms(db):
    """A file in the tests' private installation, and a configuration `mine` that reads it."""
    shared = Path(db.value("SELECT setting FROM pg_config WHERE name = 'SHAREDIR'"))
    assert shared.is_relative_to(db.server.folder.parent.parent)
    file = shared / "tsearch_data" / f"test_{os.getpid()}.syn"
    file.write_text("tv televis\n")
    file.chmod(0o644)
    db.run(
        f"""CREATE TEXT SEARCH DICTIONARY same (TEMPLATE = synonym, SYNONYMS = {file.stem});
            CREATE TEXT SEARCH CONFIGURATION mine (COPY = english);
            ALTER TEXT SEARCH CONFIGURATION mine
                ALTER MAPPING FOR asciiword WITH same, english_stem"""
    )
    yield file
    file.unlink()


def test_an_edited_file_reaches_the_index_and_every_session(db, connect, synonyms):
    build(db, ["television", "telly"], "mine")
    with connect() as other:
        assert_hits(other, {"tv": [1], "telly": [2]})
        assert db.value("SELECT updated FROM sync_index.sync('notes')") == 0
        synonyms.write_text("tv televis\ntelly televis\n")
        db.run("SELECT sync_index.sync('notes')")
        assert_hits(other, {"tv": [1, 2], "telly": [1, 2]})
        assert_hits(db, {"tv": [1, 2], "telly": [1, 2]})


def test_a_changed_mapping_is_indexed_again(db, synonyms):
    build(db, ["printers", "printer"], "mine")
    db.run("ALTER TEXT SEARCH CONFIGURATION mine ALTER MAPPING FOR asciiword WITH simple")
    db.run("SELECT sync_index.sync('notes')")
    assert_hits(db, {"printers": [1], "printer": [2]})


@pytest.mark.parametrize("language", ["english", "french"])
def test_search_and_highlight_agree(db, language):
    """A document is a hit for a word, a prefix, a typo or a phrase just if one is marked in it."""
    rng = random.Random(language)
    words = """run running runner ran dying die the résumé resume aimées aimer été ete Straße C++ c
               v1.2 1.2 e-mail email l'été 東京 京都 東 タワー 서울 ไทย 🔥 книга""".split()

    def text(length):
        return "".join(rng.choice(words) + rng.choice(["", " ", " ", " "]) for _ in range(length))

    build(db, [text(8) for _ in range(150)], language)
    shapes = ["{}", "{}~", "{}~2", "{:.2}*", "{:.4}*", '"{} {}"', '"{}{}"', '"{} {:.2}*"', "{}{}"]
    queries = [rng.choice(shapes).format(*rng.choices(words, k=2)) for _ in range(400)]
    answers = db.run(
        """SELECT query,
                  ARRAY(SELECT key::int FROM sync_index.search('notes', query, NULL) ORDER BY 1),
                  ARRAY(SELECT id FROM notes
                        WHERE sync_index.highlight('notes', query, body) LIKE '%%<mark>%%'
                        ORDER BY 1)
           FROM unnest(%s) AS query""",
        queries,
    )
    for query, hits, marked in answers:
        assert hits == marked, query
    assert sum(bool(hits) for _, hits, _ in answers) > 250


def test_fields(db):
    db.run('CREATE TABLE notes (id int PRIMARY KEY, body text, "Body" text, "my née" text)')
    db.run("CREATE TABLE tags (id int PRIMARY KEY, note int REFERENCES notes, name text)")
    db.run("INSERT INTO notes VALUES (1, 'cat', 'dog', 'fish'), (2, 'dog', 'cat', 'title:cat')")
    db.run("INSERT INTO tags VALUES (1, 2, 'fish')")
    db.run("SELECT sync_index.create_domain('notes')")
    db.run("SELECT sync_index.add_source('notes', 'notes', ARRAY['body', 'Body', 'my née'])")
    db.run("SELECT sync_index.add_join('notes', 'notes', 'tags', '{name}')")
    db.run("SELECT sync_index.build('notes')")
    assert_hits(
        db,
        {
            "body:cat": [1],
            "Body:cat": [2],
            "my née:fish": [1],
            "tags.name:fish": [2],
            "TAGS.NAME:fis*": [2],
            "fish -tags.name:fish": [1],
            'body:(bird OR "dog")': [2],
            "title:cat": [2],
            ":cat": [1, 2],
        },
    )


def test_a_restored_configuration_needs_no_indexing(db, synonyms):
    build(db, ["television", "telly"], "mine")
    dump = db.server.run("pg_dump", db.database)
    db.run("CREATE DATABASE restored")
    db.server.run("psql", "-X", "-v", "ON_ERROR_STOP=1", "restored", stdin=dump)
    with db.server.connect("restored") as restored:
        assert restored.row("SELECT read, unchanged FROM sync_index.sync('notes')") == (2, 2)
        assert ranking(restored, "tv") == [1]


def test_a_configuration_with_another_parser_is_refused(db):
    db.run(
        """CREATE FUNCTION types(internal) RETURNS internal LANGUAGE internal AS 'prsd_lextype';
           CREATE TEXT SEARCH PARSER other
               (START = prsd_start, GETTOKEN = prsd_nexttoken, END = prsd_end, LEXTYPES = types);
           CREATE TEXT SEARCH CONFIGURATION mine (PARSER = other)"""
    )
    with pytest.raises(psycopg2.errors.FeatureNotSupported, match="mine has a parser of its own"):
        db.run("SELECT sync_index.create_domain('notes', language => 'mine')")
