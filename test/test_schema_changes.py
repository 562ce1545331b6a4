"""DDL never fails because of a domain, and never leaves its index silently stale."""

import pytest
from domains import (
    NOTES,
    SYNC,
    assert_follows_the_wal,
    assert_in_step,
    build,
    call,
    changes,
    copy_by_dump,
    define,
    hits,
    index_notes,
    raises,
    sync,
    tracking,
)

PENDING = "UPDATE notes SET body = 'apricot' WHERE id = 1; DELETE FROM notes WHERE id = 2"


@pytest.mark.parametrize("track", ["logical", "checksum"])
@pytest.mark.parametrize(
    "ddl",
    [
        "ALTER TABLE notes RENAME body TO text",
        "ALTER TABLE notes RENAME id TO number",
        "ALTER TABLE notes RENAME status TO state",
        "ALTER TABLE notes RENAME TO memos; CREATE TABLE notes (id int PRIMARY KEY, body text)",
        "ALTER SCHEMA public RENAME TO private",
        "CREATE SCHEMA other; ALTER TABLE notes SET SCHEMA other",
        """ALTER TABLE notes RENAME body TO spare; ALTER TABLE notes RENAME status TO body;
           ALTER TABLE notes RENAME spare TO status""",
        "ALTER TABLE notes ALTER body TYPE varchar(50)",
        "ALTER TABLE notes ALTER id TYPE bigint",
        "ALTER TABLE notes ALTER id TYPE text",
        "ALTER TABLE notes ALTER status TYPE varchar",
        "ALTER TABLE notes ADD extra float8 DEFAULT random()",
        "ALTER TABLE notes DROP CONSTRAINT notes_pkey",
        "ALTER TABLE notes SET UNLOGGED",
        "VACUUM FULL notes",
        "CLUSTER notes USING notes_pkey",
    ],
)
def test_a_migration_with_changes_pending_needs_nothing_from_the_user(db, ddl, track):
    index_notes(
        db, where_clause="status <> 'hidden'", track="auto" if track == "logical" else track
    )
    db.run(PENDING)
    db.run(ddl)
    assert changes(sync(db)) == dict(updated=1, deleted=1)
    assert hits(db, "apricot banana cherry") == [1, 3]
    assert_in_step(db)


@pytest.mark.parametrize(
    "ddl",
    [
        "ALTER TABLE notes ALTER body TYPE text USING 'changed'",
        """ALTER TABLE notes SET UNLOGGED; UPDATE notes SET body = 'changed';
           ALTER TABLE notes SET LOGGED""",
        """ALTER TABLE notes REPLICA IDENTITY NOTHING; UPDATE notes SET body = 'changed';
           ALTER TABLE notes REPLICA IDENTITY DEFAULT""",
    ],
)
def test_values_that_change_with_no_ordinary_write(db, ddl):
    index_notes(db)
    db.run(ddl)
    assert changes(sync(db)) == dict(updated=3)
    assert hits(db, "changed") == [1, 2, 3]
    assert_follows_the_wal(db)


@pytest.mark.parametrize(
    "condition",
    [
        "status = 'open'",
        "status IN ('open', 'on, \"hold\"')",
        "status NOT IN ('hidden', 'NULL')",
        "status = ANY ('{open}')",
        "status IS DISTINCT FROM 'hidden'",
        "coalesce(status, 'open') <> 'hidden'",
        "nullif(status, 'hidden') IS NOT NULL",
        "CASE status WHEN 'hidden' THEN false ELSE true END",
    ],
)
def test_literals_follow_a_column_to_its_new_type(db, condition):
    index_notes(db, where_clause=condition)
    db.run("ALTER TABLE notes ALTER status DROP DEFAULT")
    db.run("UPDATE notes SET status = 'hidden' WHERE id = 2")
    for kind in ["first", "second"]:
        db.run(f"""CREATE TYPE {kind} AS ENUM ('open', 'on, "hold"', 'hidden', 'NULL')""")
        db.run(f"ALTER TABLE notes ALTER status TYPE {kind} USING status::text::{kind}")
        sync(db)
        assert hits(db, "*") == [1, 3]
    db.run("ALTER TYPE second RENAME VALUE 'hidden' TO 'gone'")
    db.run("ALTER TYPE second RENAME VALUE 'open' TO 'new'")
    db.run("ALTER TABLE notes ALTER status TYPE text; DROP TYPE first, second")
    assert sync(db) == dict(read=2, unchanged=2, rescanned=["notes"])


def test_an_enum_label_is_renamed(db):
    db.run("CREATE TYPE mood AS ENUM ('glad'); CREATE TABLE notes (id int PRIMARY KEY, body mood)")
    db.run("INSERT INTO notes VALUES (1, 'glad')")
    define(db)
    build(db)
    db.run("ALTER TYPE mood RENAME VALUE 'glad' TO 'happy'")
    assert changes(sync(db)) == dict(updated=1)
    assert hits(db, "happy") == [1]


def test_a_function_that_a_field_calls_is_replaced(db):
    function = "CREATE OR REPLACE FUNCTION tag(text) RETURNS text IMMUTABLE RETURN $1 || ' {}'"
    db.run(function.format("before"))
    index_notes(db, fields=["tag(body) AS body"])
    db.run(function.format("later"))
    assert changes(sync(db)) == dict(updated=3)


def test_new_names_reach_the_definition_and_a_dump(db):
    index_notes(db, fields=["body", "upper(status) AS state"], where_clause="status <> 'hidden'")
    db.run(
        """ALTER TABLE notes RENAME body TO "The Text"; ALTER TABLE notes RENAME status TO phase;
           ALTER TABLE notes RENAME TO memos; ALTER SCHEMA public RENAME TO private"""
    )
    definition = db.value("SELECT sync_index.definition('d')")
    assert "private.memos" in definition and "The Text" in definition and "status" not in definition

    restored = copy_by_dump(db)
    restored.run("""UPDATE private.memos SET "The Text" = 'apricot' WHERE id = 1""")
    assert changes(sync(restored)) == dict(updated=1)

    call(db, "drop_domain", "d")
    db.run(definition)
    assert build(db)["inserted"] == 3


@pytest.mark.parametrize(
    "query",
    [
        "SELECT DISTINCT id FROM graves ORDER BY id",
        "SELECT id FROM graves UNION SELECT 0 EXCEPT SELECT 1 ORDER BY id",
        "(TABLE graves UNION SELECT 0 LIMIT 9) UNION ALL SELECT 0",
    ],
)
def test_deleted_query_follows_a_renamed_key(db, query):
    db.run("CREATE TABLE graves AS SELECT 2 AS id")
    index_notes(db, deleted_query=query, detect_deletes=False)
    db.run(PENDING + "; ALTER TABLE notes RENAME id TO number")
    assert changes(sync(db)) == dict(updated=1, deleted=1)


@pytest.mark.parametrize("column", ["body", "id", "status"])
def test_a_dropped_column_is_named(db, column):
    index_notes(db, where_clause="status <> 'hidden'")
    db.run(PENDING)
    db.run(f"ALTER TABLE notes DROP {column}")
    with raises("42703", column, "HINT"):
        sync(db)
    assert column in db.value("SELECT sources::text FROM sync_index.sources")


@pytest.mark.parametrize("column", ["size", "stamp", "since"])
def test_a_type_that_cannot_be_used_is_named(db, column):
    db.run("CREATE TABLE notes (id int PRIMARY KEY, body text, size int, stamp date, since date)")
    define(
        db,
        attributes=["size"],
        timestamp_column="stamp",
        valid_time=["since", "NULL::date AS until"],
    )
    build(db)
    db.run(f"ALTER TABLE notes ALTER {column} TYPE jsonb USING NULL")
    with raises("42804", f'"{column}"', 'source "notes"', "jsonb"):
        sync(db)
    status = db.row("SELECT health, problem FROM sync_index.status")
    assert status.health == "broken" and column in status.problem


def test_a_column_is_dropped_and_added_again(db):
    index_notes(db)
    db.run(PENDING)
    db.run("ALTER TABLE notes DROP body; ALTER TABLE notes ADD body text DEFAULT 'constant'")
    assert changes(sync(db)) == dict(updated=2, deleted=1)
    assert hits(db, "constant") == [1, 3]
    assert_follows_the_wal(db)


def test_a_sync_that_waits_behind_a_rename_uses_the_new_names(db, connect):
    index_notes(db)
    runner = connect()
    db.run(PENDING)
    db.run("BEGIN; ALTER TABLE notes RENAME body TO words; ALTER TABLE notes RENAME TO memos")
    runner.send(SYNC)
    runner.wait_until_blocked()
    db.run("COMMIT")
    runner.result()
    assert hits(db, "apricot banana") == [1]


def test_an_attributes_type_is_dropped_before_the_next_run(db, connect):
    db.run(NOTES + "; CREATE TYPE state AS ENUM ('open')")
    db.run("ALTER TABLE notes ALTER status DROP DEFAULT, ALTER status TYPE state USING 'open'")
    define(db, attributes=["status"])
    build(db)
    only_open = '{"status": "open"}'
    assert hits(db, "apple", filter=only_open) == [1]
    db.run("ALTER TABLE notes ALTER status TYPE text; DROP TYPE state")
    for session in [db, connect()]:
        assert hits(session, "apple") == [1]
        with raises("55000", "status", "Sync"):
            hits(session, "apple", filter=only_open)
    sync(db)
    assert hits(db, "apple", filter=only_open) == [1]


def test_a_dropped_table_is_named_and_no_longer_found(db):
    index_notes(db)
    db.run(
        "CREATE TABLE memos (id int PRIMARY KEY, body text); INSERT INTO memos VALUES (9, 'apple')"
    )
    define(db, "memos")
    define(db, "memos", domain="other")
    sync(db)
    build(db, "other")
    db.run(PENDING + "; UPDATE memos SET body = 'apple pie'; DROP TABLE notes")

    assert hits(db, "apple") == [9]
    with raises("42P01", "notes", "drop_source"):
        sync(db)
    assert sync(db, "other") == dict(read=1, updated=1)
    call(db, "drop_source", "d", "notes")
    sync(db)
    assert hits(db, "pie") == [9]


@pytest.mark.parametrize(
    "identity",
    [
        "ALTER TABLE notes REPLICA IDENTITY FULL",
        "ALTER TABLE notes REPLICA IDENTITY NOTHING",
        """ALTER TABLE notes ADD code serial UNIQUE;
           ALTER TABLE notes REPLICA IDENTITY USING INDEX notes_code_key""",
        """ALTER TABLE notes ADD code serial, ADD UNIQUE (code, id);
           ALTER TABLE notes REPLICA IDENTITY USING INDEX notes_code_id_key""",
        "ALTER TABLE notes DROP CONSTRAINT notes_pkey, ADD PRIMARY KEY (id) DEFERRABLE",
    ],
)
@pytest.mark.parametrize("when", ["before", "after"])
def test_every_replica_identity(db, identity, when):
    db.run(NOTES)
    db.run(identity if when == "before" else "SELECT")
    define(db)
    build(db)
    db.run(identity if when == "after" else "SELECT")
    db.run(PENDING + "; UPDATE notes SET id = 30 WHERE id = 3")
    assert changes(sync(db)) == dict(inserted=1, updated=1, deleted=2)
    db.run("DELETE FROM notes WHERE id = 30")
    assert changes(sync(db)) == dict(deleted=1)
    assert_in_step(db)


@pytest.mark.parametrize("kind", ["STORED", "VIRTUAL"])
@pytest.mark.parametrize("key", ["id", "double"])
def test_generated_columns(db, kind, key):
    if kind == "VIRTUAL" and db.value("SELECT current_setting('server_version_num')::int") < 180000:
        pytest.skip("virtual columns came in PostgreSQL 18")
    db.run(NOTES)
    db.run(
        f"""ALTER TABLE notes ADD double int GENERATED ALWAYS AS (id * 2) {kind},
                ADD tagged text GENERATED ALWAYS AS (body || ' tag') {kind},
                REPLICA IDENTITY FULL"""
    )
    define(db, fields=["tagged"], key=[key])
    build(db)
    db.run(PENDING)
    assert changes(sync(db)) == dict(updated=1, deleted=1)
    assert hits(db, "+apricot +tag") == [1 if key == "id" else 2]
    if db.value("SELECT current_setting('server_version_num')::int") >= 170000:
        db.run("ALTER TABLE notes ALTER tagged SET EXPRESSION AS (body || ' label')")
        assert changes(sync(db)) == dict(updated=2)


@pytest.mark.parametrize("manner", ["", "CONCURRENTLY"])
def test_a_materialized_view_is_refreshed(db, manner):
    db.run(NOTES + "; CREATE MATERIALIZED VIEW shown AS TABLE notes")
    db.run("CREATE UNIQUE INDEX ON shown (id)")
    define(db, "shown", key=["id"])
    build(db)
    db.run(PENDING)
    assert changes(sync(db)) == {}
    db.run(f"REFRESH MATERIALIZED VIEW {manner} shown")
    assert changes(sync(db)) == dict(updated=1, deleted=1)


def test_inheritance_children_come_and_go(db):
    index_notes(db)
    db.run("CREATE TABLE child (extra int, status text, body text, id int NOT NULL)")
    db.run("INSERT INTO child VALUES (0, '', 'young', 4), (0, '', 'young', 5)")
    for statement, expected in [
        ("ALTER TABLE child INHERIT notes", dict(inserted=2)),
        ("UPDATE notes SET id = 6 WHERE id = 5", dict(inserted=1, deleted=1)),
        ("DELETE FROM child WHERE id = 4", dict(deleted=1)),
        ("ALTER TABLE child NO INHERIT notes", dict(deleted=1)),
    ]:
        db.run(statement)
        assert changes(sync(db)) == expected
    assert_follows_the_wal(db)


class TestPartitions:
    @pytest.fixture(autouse=True)
    def partitioned_notes(self, db):
        db.run(
            """CREATE TABLE notes (id int PRIMARY KEY, body text) PARTITION BY RANGE (id);
               CREATE TABLE low PARTITION OF notes FOR VALUES FROM (0) TO (10);
               CREATE TABLE middle PARTITION OF notes FOR VALUES FROM (10) TO (20)
                   PARTITION BY HASH (id);
               CREATE TABLE deep (gone int, body text, id int NOT NULL);
               ALTER TABLE deep DROP gone;
               ALTER TABLE middle ATTACH PARTITION deep FOR VALUES WITH (MODULUS 1, REMAINDER 0);
               INSERT INTO notes VALUES (1, 'apple'), (2, 'banana'), (11, 'apple')"""
        )
        define(db)
        build(db)

    def test_writes_to_leaves_with_their_own_column_order(self, db):
        assert tracking(db) == "logical"
        assert len({hit.score for hit in call(db, "search", "d", "apple")}) == 1
        db.run("INSERT INTO deep VALUES ('cherry', 12); UPDATE notes SET id = 13 WHERE id = 2")
        assert sync(db) == dict(read=2, inserted=2, deleted=1)
        db.run("DELETE FROM notes WHERE id = 11")
        assert sync(db) == dict(deleted=1)
        db.run("BEGIN; UPDATE deep SET body = 'mine'")
        assert changes(sync(db)) == dict(updated=2)
        db.run("COMMIT; TRUNCATE deep")
        assert changes(sync(db)) == dict(deleted=2)

    def test_attach_detach_and_drop(self, db):
        attach = "ALTER TABLE notes ATTACH PARTITION high FOR VALUES FROM (20) TO (30)"
        detach = "ALTER TABLE notes DETACH PARTITION high"
        db.run("CREATE TABLE high (LIKE notes); INSERT INTO high VALUES (21, 'x'), (22, 'y')")
        for statement, expected in [
            (attach, dict(inserted=2)),
            (f"{detach}; UPDATE high SET body = 'z' WHERE id = 21; {attach}", dict(updated=1)),
            (f"{detach} CONCURRENTLY", dict(deleted=2)),
            ("UPDATE high SET body = 'unseen'", {}),
            ("UPDATE notes SET body = 'last' WHERE id = 11; DROP TABLE middle", dict(deleted=1)),
        ]:
            db.run(statement)
            assert changes(sync(db)) == expected
            assert_in_step(db)
        assert_follows_the_wal(db)

    def test_a_partition_made_and_written_while_another_domain_decodes(self, db):
        define(db, domain="other")
        build(db, "other")
        db.run("CREATE TABLE high PARTITION OF notes FOR VALUES FROM (20) TO (30)")
        db.run("INSERT INTO notes VALUES (21, 'new')")
        for domain in ["other", "d"]:
            assert changes(sync(db, domain)) == dict(inserted=1)

    def test_a_thousand_partitions(self, db):
        for low in range(100, 1100):
            db.run(f"CREATE TABLE p{low} PARTITION OF notes FOR VALUES FROM ({low}) TO ({low + 1})")
        db.run("INSERT INTO notes SELECT generate_series(100, 1099), 'many'")
        assert changes(sync(db)) == dict(inserted=1000)
        db.run("UPDATE notes SET body = 'one' WHERE id = 777")
        assert sync(db) == dict(read=1, updated=1)
        assert hits(db, "one") == [777]
