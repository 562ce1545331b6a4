"""A source's SQL and joins are checked when they are given, and can be read back."""

import pytest
from domains import build, call, copy_by_dump, define, raises

SCHEMA = """
    CREATE TABLE people (id int PRIMARY KEY, name text);
    CREATE TABLE notes (id int PRIMARY KEY, body text, stamp timestamptz, until date,
                        known tstzrange, author int REFERENCES people,
                        editor int REFERENCES people);
    CREATE TABLE replies (id int PRIMARY KEY, note_id int REFERENCES notes, body text,
                          stamp timestamptz, known tstzrange);
    CREATE TABLE votes (id int PRIMARY KEY, reply_id int REFERENCES replies, body text);
    CREATE TABLE graves (id int, stamp timestamptz);
    CREATE TABLE feed (n int, id int, body text);
    INSERT INTO notes VALUES (1, 'apple', '2020-01-01', NULL, '(,)')
"""


@pytest.fixture(autouse=True)
def schema(db):
    db.run(SCHEMA)
    call(db, "create_domain", "d")


def definition(db):
    return db.value("SELECT sync_index.definition('d')")


def join(db, relation, fields=("body",), **options):
    call(db, "add_join", "d", "notes", relation, list(fields), **options)


def test_bad_sql_is_refused_with_its_cause(db):
    before = definition(db)
    for options, sqlstate, *words in [
        (dict(where_clause="id >"), "42601", "where_clause"),
        (dict(where_clause="true; DROP TABLE graves"), "42601", "where_clause"),
        (dict(where_clause="true) OR (true"), "42601", "where_clause"),
        (dict(where_clause="true UNION SELECT true"), "42601", "where_clause"),
        (dict(where_clause="true ORDER BY 1"), "42601", "where_clause"),
        (dict(where_clause="*"), "42601", "where_clause"),
        (dict(fields=["*"]), "42601", "fields"),
        (dict(key=["*"]), "42601", "key"),
        (dict(timestamp_column="*"), "42601", "timestamp_column"),
        (dict(valid_time=["known"], valid_at="*"), "42601", "valid_at"),
        (dict(where_clause="body"), "42804", "boolean"),
        (dict(where_clause="count(*) > 0"), "42803", "aggregate"),
        (dict(where_clause="missing > 0"), "42703", "missing"),
        (dict(where_clause="id = $1"), "42P02", "$1"),
        (dict(where_clause="id > %%NONSENSE%%"), "42", "where_clause"),
        (dict(where_clause="body = param(body)"), "0A000", "constant"),
        (dict(timestamp_column="body"), "42804", "body", "timestamptz"),
        (dict(timestamp_column="missing"), "42703", "missing"),
        (dict(timestamp_column="stamp", overlap="-1 s"), "22023", "overlap"),
        (dict(track="timestamp"), "22023", "timestamp_column"),
        (dict(deleted_query="SELECT stamp FROM graves"), "42703", "deleted_query", '"id"'),
        (dict(deleted_query="SELECT stamp AS id FROM graves"), "42", "timestamp"),
        (dict(deleted_query="DELETE FROM graves RETURNING id"), "0A000", "deleted_query"),
        (dict(deleted_query="TABLE graves; DROP TABLE graves"), "42601", "deleted_query"),
        (dict(pre_sql="SELECT 1; DROP TABLE graves"), "42601", "pre_sql"),
        (dict(post_sql="COMMIT"), "0A000", "post_sql"),
        (dict(post_sql="DELETE FROM missing"), "42P01", "missing"),
        (dict(post_sql="DELETE FROM notes", valid_time=["known"]), "0A000", "post_sql"),
        (dict(valid_time=["stamp"]), "42804", "valid_time"),
        (dict(valid_time=["stamp", "until", "stamp"]), "22023", "valid_time"),
        (dict(valid_time=["known"], valid_at="42"), "42804", "valid_at"),
        (dict(known_at="now()"), "22023", "transaction_time"),
        (dict(readers=["nobody_here"]), "42704", "nobody_here"),
    ]:
        with raises(sqlstate, *words):
            define(db, **options)
    for query, sqlstate, word in [
        ("SELEC 1", "42601", "SELEC"),
        ("TABLE notes; DROP TABLE graves", "42601", "one statement"),
        ("WITH gone AS (DELETE FROM notes RETURNING *) TABLE gone", "0A000", "query"),
        ("SELECT * FROM notes FOR UPDATE", "0A000", "query"),
        ("SELECT * INTO copy FROM notes", "0A000", "query"),
        ("SELECT body FROM notes", "42703", "id"),
    ]:
        with raises(sqlstate, word):
            call(db, "add_query_source", "d", "q", query, ["id"], ["body"])
    assert definition(db) == before
    assert db.run("TABLE graves") == []


def test_an_error_points_into_the_clause_and_not_into_its_caller(db):
    db.run(
        """CREATE FUNCTION migrate() RETURNS void LANGUAGE sql
           AS $$ SELECT sync_index.add_source('d', 'notes', '{body}', where_clause => 'gone') $$"""
    )
    with raises("42703", "LINE 1: gone"):
        db.run("SELECT migrate()")


def test_bad_joins_are_refused_with_their_cause(db):
    define(db)
    join(db, "replies")
    join(db, "votes", parent="replies")
    before = definition(db)
    for relation, options, sqlstate, *words in [
        ("feed", dict(key=["n"]), "42830", "no foreign key", "join_on"),
        ("people", dict(fields=["name"]), "42830", "author", "editor", "join_on"),
        ("replies", {}, "42710", "replies"),
        ("replies", dict(name="notes"), "42710", "notes"),
        ("votes", dict(name="more", parent="missing"), "42704", "missing"),
        ("replies", dict(replace=True, parent="votes"), "42P19", "replies"),
        ("replies", dict(name="more", join_on="true; SELECT 1"), "42601", "join_on"),
        ("replies", dict(name="more", join_on="more.missing = notes.id"), "42703", "missing"),
    ]:
        with raises(sqlstate, *words):
            join(db, relation, **options)
    with raises("2BP01", "votes"):
        call(db, "drop_join", "d", "notes", "replies")
    with raises("0A000", "post_sql"):
        define(db, replace=True, post_sql="DELETE FROM notes")
    assert definition(db) == before


def test_a_join_column_with_no_index_gets_the_statement_that_makes_one(db):
    define(db)
    db.notices.clear()
    join(db, "replies")
    (notice,) = db.notices
    db.run(notice.split("HINT:")[1])
    db.notices.clear()
    join(db, "replies", replace=True)
    assert db.notices == []


def test_no_index_is_advised_that_the_join_could_not_use(db):
    db.run("CREATE TABLE posts (id int PRIMARY KEY, body text, note_ids int[], extra jsonb)")
    define(db, "posts")
    db.notices.clear()
    for condition in ["notes.id = ANY (note_ids)", "notes.id = (extra ->> 'note')::int"]:
        call(db, "add_join", "d", "posts", "notes", ["body"], join_on=condition, replace=True)
    assert db.notices == []


def define_with_every_option(db):
    db.run(
        """CREATE ROLE "The Readers";
           CREATE FUNCTION hook(text, bigint) RETURNS int RETURN 0;
           CREATE FUNCTION hook(text, text, text) RETURNS int RETURN 0"""
    )
    hooks = dict.fromkeys(["before_build", "after_build", "after_drop_data", "on_change"], "hook")
    call(db, "alter_domain", "d", language="german", drop_before_build=False, **hooks)
    tracked = dict(
        track="timestamp",
        timestamp_column="stamp",
        overlap="5 min",
        deleted_query="SELECT id FROM graves WHERE stamp > to_timestamp(%%LAST_SCAN_TIMESTAMP%%)",
        transaction_time=["known"],
        known_at="'2021-01-01'",
        weights='{"body": 2.5}',
        attributes=["stamp", "id * 2 AS double"],
    )
    define(
        db,
        fields=["body", "body || 'it''s \\' AS \"Odd, name\""],
        where_clause="body <> param('skip')",
        valid_time=["stamp", "until"],
        valid_at="param('day')::date",
        detect_deletes=False,
        **tracked,
    )
    join(db, "replies", where_clause="body <> ''", **tracked)
    join(db, "votes", parent="replies", key=["id", "reply_id"])
    join(db, "people", ["name"], name="By Whom", join_on='"By Whom".id = notes.author')
    call(
        db, "add_query_source", "d", "q", "TABLE notes", ["id"], ["body"], readers=['"The Readers"']
    )
    define(
        db, "feed", key=["id"], timestamp_column="n", pre_sql="TABLE feed", post_sql="TABLE feed"
    )


def stored(db):
    """Every column of the definition but the random ids."""
    return db.column(
        """SELECT to_jsonb(d) - 'id' FROM sync_index.domain_definition d UNION ALL
           SELECT to_jsonb(s) - 'domain_id' FROM sync_index.source_definition s ORDER BY 1"""
    )


def test_definition_and_a_dump_keep_every_option(db):
    define_with_every_option(db)
    script, before = definition(db), stored(db)
    assert definition(copy_by_dump(db)) == script

    call(db, "drop_domain", "d")
    db.run("SET search_path = ''; SET DateStyle = 'SQL, DMY'; SET TimeZone = 'Asia/Tokyo'")
    db.run(script)
    assert (definition(db), stored(db)) == (script, before)
    assert build(db, params='{"skip": "x", "day": "2022-01-01"}')["inserted"] == 2


def test_the_query_of_a_sync_is_ready_for_explain(db):
    define_with_every_option(db)
    build(db, params='{"skip": "x", "day": "2022-01-01"}')
    for query in db.column(
        "SELECT query FROM sync_index.sources UNION ALL SELECT query FROM sync_index.joins"
    ):
        assert db.run(f"EXPLAIN {query}")
