"""Rows that cannot be indexed are set aside, and stop no other row."""

import random

import pytest
from domains import build, call, define, hits, raises, sync

ITEMS = """
    CREATE TABLE notes (id int PRIMARY KEY, body text, n int, at timestamptz DEFAULT now());
    INSERT INTO notes SELECT n, 'apple', 1 FROM generate_series(1, 100) AS n
"""
FIELDS = ["body", "100 / n AS share"]
METHODS = [
    pytest.param(dict(track="logical"), id="logical"),
    pytest.param(dict(track="checksum"), id="checksum"),
    pytest.param(dict(timestamp_column="at"), id="timestamp"),
]
EVERYONE = list(range(1, 101))


def failing(db):
    return db.column("SELECT key::int FROM sync_index.errors ORDER BY 1")


def everyone_but(*keys):
    return [key for key in EVERYONE if key not in keys]


@pytest.mark.parametrize("options", METHODS)
def test_a_row_is_set_aside_until_it_changes(db, options):
    db.run(ITEMS + "; UPDATE notes SET n = 0 WHERE id = 7")
    define(db, fields=FIELDS, **options)
    assert build(db) == dict(read=100, inserted=99, failed=1, rescanned=["notes"])
    error = db.row("SELECT source, key, message, sqlstate FROM sync_index.errors")
    assert error == ("notes", "7", "division by zero", "22012")
    assert call(db, "verify", "d") == [("notes", "7", "failed: division by zero")]
    assert db.row("SELECT health, errors FROM sync_index.status") == ("row errors", 1)

    db.run("UPDATE notes SET n = 0, at = now() WHERE id = 8")
    assert sync(db)["deleted"] == 1
    assert (failing(db), hits(db, "apple")) == ([7, 8], everyone_but(7, 8))

    db.run("UPDATE notes SET n = 2, at = now() WHERE id = 7; DELETE FROM notes WHERE id = 8")
    assert sync(db)["inserted"] == 1
    assert (failing(db), hits(db, "apple")) == ([], everyone_but(8))
    assert db.value("SELECT health FROM sync_index.status") == "ok"


@pytest.mark.parametrize("options", METHODS)
def test_a_condition_that_raises_blames_only_its_own_row(db, options):
    db.run(ITEMS)
    define(db, where_clause="100 / n > 1", **options)
    build(db)
    db.run("SET enable_indexscan = off; SET enable_bitmapscan = off")
    db.run("UPDATE notes SET n = CASE id WHEN 3 THEN 0 ELSE 100 END, at = now() WHERE id IN (3, 4)")
    assert sync(db)["failed"] == 1
    db.run("UPDATE notes SET body = 'pear', at = now() WHERE id = 5")
    sync(db)
    assert (failing(db), hits(db, "apple"), hits(db, "pear")) == ([3], everyone_but(3, 4, 5), [5])


@pytest.mark.parametrize(
    "expression, bad",
    [
        ("body::tsquery", "two words"),
        ("body::hstore", "no pair"),
        ("body::required", None),
        ("body::required", ""),
    ],
)
def test_bad_input_is_a_row_error_whatever_its_code(db, expression, bad):
    db.run("CREATE EXTENSION hstore; CREATE DOMAIN required AS text NOT NULL CHECK (VALUE <> '')")
    db.run("CREATE TABLE notes (id int PRIMARY KEY, body text)")
    db.run("INSERT INTO notes VALUES (1, 'apple=>red'), (2, %s)", bad)
    define(db, fields=[f"{expression} AS body"])
    assert build(db)["inserted"] == 1
    assert failing(db) == [2]


def test_a_function_that_is_broken_for_every_row_fails_the_run(db):
    db.run(ITEMS + "; CREATE TABLE rates AS SELECT 1 AS n")
    db.run("CREATE FUNCTION rate() RETURNS int LANGUAGE sql AS 'SELECT n FROM rates'")
    define(db, fields=["body", "rate() AS rate"])
    build(db)
    db.run("DROP TABLE rates")
    with raises("42P01"):
        sync(db)
    assert hits(db, "apple") == EVERYONE


def test_a_joined_row_fails_its_own_document(db):
    db.run(ITEMS)
    db.run("CREATE TABLE tags (id int PRIMARY KEY, note int REFERENCES notes, n int)")
    db.run("INSERT INTO tags SELECT id, id, 1 FROM notes")
    define(db)
    call(db, "add_join", "d", "notes", "tags", ["10 / n AS tenth"], where_clause="5 / (n - 2) < 9")
    build(db)
    db.run("UPDATE tags SET n = id - 20 WHERE id IN (20, 21, 22)")
    assert sync(db) == dict(read=3, unchanged=1, failed=2, deleted=2)
    assert (failing(db), hits(db, "apple")) == ([20, 22], everyone_but(20, 22))
    db.run("DELETE FROM tags WHERE id = 20")
    assert sync(db) == dict(read=2, inserted=1, failed=1)
    assert failing(db) == [22]


@pytest.mark.parametrize("method", METHODS)
def test_a_join_condition_that_raises_stops_no_other_row(db, method):
    db.run(ITEMS + "; UPDATE notes SET n = 0 WHERE id = 7")
    db.run("CREATE TABLE tags (id int PRIMARY KEY, name text, at timestamptz DEFAULT now())")
    define(db, **method)
    call(db, "add_join", "d", "notes", "tags", ["name"], join_on="tags.id = 1 / notes.n", **method)
    db.run("INSERT INTO tags VALUES (2, 'unused')")
    build(db)
    for change, word in [
        ("INSERT INTO tags VALUES (1, %s)", "red"),
        ("UPDATE tags SET name = %s", "blue"),
    ]:
        db.run(change, word)
        sync(db)
        assert (failing(db), hits(db, word)) == ([7], everyone_but(7))


def test_a_rescan_tries_again(db):
    db.run(ITEMS + "; CREATE TABLE switch AS SELECT 0 AS n")
    db.run(
        """CREATE FUNCTION risky(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql
           AS 'BEGIN RETURN CASE id WHEN 9 THEN 1 / (SELECT n FROM switch) END; END'"""
    )
    define(db, fields=["body", "risky(id) AS risk"])
    assert build(db)["failed"] == 1
    db.run("UPDATE switch SET n = 1")
    assert (sync(db), failing(db)) == ({}, [9])
    assert (sync(db, rescan=True)["inserted"], failing(db)) == (1, [])


@pytest.mark.parametrize("has_join", [False, True])
@pytest.mark.parametrize("divisor", [0, 1])
@pytest.mark.parametrize("options", METHODS)
def test_a_null_key_fails_the_run_whatever_else_is_wrong(db, options, divisor, has_join):
    db.run(ITEMS + "; ALTER TABLE notes DROP CONSTRAINT notes_pkey, REPLICA IDENTITY FULL")
    db.run("ALTER TABLE notes ALTER id DROP NOT NULL; CREATE TABLE tags (id int PRIMARY KEY)")
    define(db, fields=FIELDS, key=["id"], where_clause="body <> 'draft'", **options)
    if has_join:
        call(db, "add_join", "d", "notes", "tags", ["id"], join_on="tags.id = notes.n")
    build(db)
    db.run("UPDATE notes SET n = %s, at = now() WHERE id = 7", divisor)
    db.run("INSERT INTO notes VALUES (NULL, 'draft', 1)")
    sync(db)
    assert failing(db) == ([] if divisor else [7])
    db.run("UPDATE notes SET body = 'apple', at = now() WHERE id IS NULL")
    with raises("23502", "null in its key"):
        sync(db)


def test_a_key_over_the_limit(db):
    db.run("CREATE TABLE notes (id text, body text)")
    db.run("INSERT INTO notes VALUES ('a', 'apple'), (repeat('k', 9000), 'apple')")
    define(db, key=["id"])
    assert build(db)["failed"] == 1
    assert "the limit is 8192" in db.value("SELECT message FROM sync_index.errors")
    assert hits(db, "apple") == ["a"]


def test_a_change_table_fails_the_run_and_keeps_its_rows(db):
    db.run(ITEMS + "; UPDATE notes SET n = 0 WHERE id = 7")
    define(db, fields=FIELDS, post_sql="DELETE FROM notes")
    with raises("22012"):
        sync(db)
    assert db.value("SELECT count(*) FROM notes") == 100


def test_a_hook_that_raises_once_is_no_row_error(db):
    db.run(ITEMS + "; CREATE SEQUENCE calls")
    db.run(
        """CREATE FUNCTION once(text, text, text) RETURNS bigint LANGUAGE sql
           AS $$ SELECT 1 / (nextval('calls') - 1) $$"""
    )
    define(db)
    call(db, "alter_domain", "d", on_change="once")
    with raises("22012"):
        build(db)


@pytest.mark.parametrize("options", METHODS)
def test_random_failures(db, options):
    rng = random.Random(6)
    db.run(ITEMS)
    define(db, fields=FIELDS, where_clause="10 / (n - 1) <> 5 OR n = 3 - id % 2", **options)
    for _ in range(25):
        for key in rng.sample(EVERYONE, 8):
            db.run("UPDATE notes SET n = %s, at = now() WHERE id = %s", rng.randrange(6), key)
        sync(db)
        assert failing(db) == db.column("SELECT id FROM notes WHERE n < 2 ORDER BY 1")
        assert hits(db, "apple") == db.column(
            "SELECT id FROM notes WHERE n > 1 AND (n <> 3 OR id % 2 = 0) ORDER BY 1"
        )
