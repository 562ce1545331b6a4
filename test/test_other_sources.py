"""Views, queries and foreign tables as sources, and the method that `auto` takes for each."""

import pytest
from domains import (
    NOTES,
    assert_in_step,
    build,
    call,
    changes,
    define,
    hits,
    raises,
    sync,
    tracking,
)

STAMPED_NOTES = NOTES + "; ALTER TABLE notes ADD stamp timestamptz DEFAULT '2020-01-01'"


@pytest.fixture(params=["view", "query", "postgres_fdw"])
def define_other(db, request):
    """Defines a source that shows the rows of notes, and is not a table."""
    db.run(STAMPED_NOTES)
    if request.param == "view":
        db.run("CREATE VIEW shown AS TABLE notes")
    elif request.param == "postgres_fdw":
        db.run(
            """CREATE EXTENSION postgres_fdw;
               CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw
                   OPTIONS (host %s, port '5432', dbname %s);
               CREATE USER MAPPING FOR postgres SERVER here OPTIONS (user 'postgres');
               CREATE FOREIGN TABLE shown (id int, body text, stamp timestamptz)
                   SERVER here OPTIONS (table_name 'notes')""",
            str(db.server.folder),
            db.database,
        )

    def define_other(**options):
        if request.param == "query":
            call(db, "create_domain", "d", if_not_exists=True)
            call(db, "add_query_source", "d", "shown", "TABLE notes", ["id"], ["body"], **options)
        else:
            define(db, "shown", key=["id"], **options)

    return define_other


@pytest.mark.parametrize("track, read", [("checksum", 3), ("timestamp", 2)])
def test_changes_are_found(db, define_other, track, read):
    define_other(track=track, timestamp_column="stamp")
    assert build(db)["inserted"] == 3
    db.run("UPDATE notes SET body = 'apricot', stamp = now() WHERE id = 1")
    db.run("DELETE FROM notes WHERE id = 2; INSERT INTO notes VALUES (4, 'damson', '', now())")
    counts = sync(db)
    assert (changes(counts), counts["read"]) == (dict(inserted=1, updated=1, deleted=1), read)
    assert hits(db, "apricot banana damson") == [1, 4]
    assert_in_step(db)


def test_logical_tracking_is_refused(db, define_other):
    with raises("55000", "logical"):
        define_other(track="logical")


def test_only_the_owner_and_readers_may_search(db, connect, define_other):
    db.run("CREATE ROLE bob LOGIN; CREATE ROLE staff")
    db.run("GRANT SELECT ON ALL TABLES IN SCHEMA public TO bob")
    define_other(readers=["staff"])
    build(db)
    bob = connect("bob")
    with raises("42501"):
        hits(bob, "apple")
    db.run("GRANT staff TO bob")
    assert hits(bob, "apple") == [1]


def test_a_name_means_its_latest_expression_beside_documents_that_are_kept(db):
    db.run("CREATE TABLE notes AS SELECT 1 AS id, 'apple' AS body, 'pear' AS spare")
    for column, is_kept in [("body", False), ("spare", True), ("body", False)]:
        named = [f"{column} AS fruit"]
        define(db, fields=named, attributes=named, key=["id"], detect_deletes=False, replace=True)
        sync(db)
        if is_kept:
            db.run("UPDATE notes SET id = 2")
    assert (hits(db, "pear"), hits(db, "fruit:apple")) == ([1], [2])
    assert hits(db, "*", filter='{"fruit": "apple"}') == [2]


def test_a_file(db):
    path = db.server.folder / "notes.csv"
    path.write_text("1,apple\n2,banana\n")
    path.chmod(0o644)
    db.run("CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw")
    db.run(
        """CREATE FOREIGN TABLE notes (id int, body text)
           SERVER files OPTIONS (filename %s, format 'csv')""",
        str(path),
    )
    define(db, key=["id"])
    build(db)
    path.write_text("1,apricot\n3,cherry\n")
    assert changes(sync(db)) == dict(inserted=1, updated=1, deleted=1)

    path.unlink()
    with raises("58P01"):
        sync(db)
    assert hits(db, "apricot cherry") == [1, 3]


STAMP = dict(timestamp_column="stamp")
SUBQUERY = dict(where_clause="id IN (SELECT id FROM notes)")


@pytest.mark.parametrize(
    "relation, options, expected",
    [
        ("notes", dict(where_clause="stamp > last_build_time() AND random() < 2"), "timestamp"),
        ("notes", dict(post_sql="DELETE FROM notes"), "timestamp"),
        ("notes", dict(where_clause="stamp < now()", **STAMP), "checksum"),
        ("notes", dict(where_clause="stamp < build_time()"), "checksum"),
        ("notes", dict(fields=["stamp::date::text AS day"]), "checksum"),
        ("notes", dict(**SUBQUERY, **STAMP), "checksum"),
        ("notes", dict(fields=["id::regclass AS name"]), "checksum"),
        ("notes", STAMP, "timestamp"),
        ("snapshot", STAMP, "checksum"),
        ("notes", dict(where_clause="lower(body) <> 'x'"), "logical"),
        ("unlogged", {}, "checksum"),
        ("shown", {}, "checksum"),
    ],
)
def test_the_rules_of_auto(db, relation, options, expected):
    db.run(STAMPED_NOTES)
    db.run(
        """CREATE MATERIALIZED VIEW snapshot AS TABLE notes; CREATE VIEW shown AS TABLE notes;
           CREATE UNLOGGED TABLE unlogged (LIKE notes INCLUDING ALL)"""
    )
    define(db, relation, key=["id"], **options)
    build(db)
    assert tracking(db) == expected
    assert db.value("SELECT reason FROM sync_index.sources")


def test_a_subquerys_table_changes_the_answer(db):
    db.run(NOTES + "; CREATE TABLE banned (id int)")
    define(db, where_clause="id NOT IN (SELECT id FROM banned)")
    build(db)
    db.run("INSERT INTO banned VALUES (1)")
    assert changes(sync(db)) == dict(deleted=1)


@pytest.mark.parametrize("track", ["logical", "timestamp"])
def test_a_method_that_auto_would_pass_over_gets_a_warning(db, track):
    db.run(STAMPED_NOTES)
    define(db, track=track, **SUBQUERY, **STAMP)
    assert [notice for notice in db.notices if notice.startswith("WARNING")]
    build(db)
    assert tracking(db) == track
