"""Each kind of write reaches the index, and a sync reads no more than it must."""

import pytest
from domains import (
    BUILD,
    NOTES,
    Gate,
    assert_follows_the_wal,
    assert_in_step,
    build,
    call,
    changes,
    define,
    hits,
    index_notes,
    raises,
    summary,
    sync,
    tracking,
)

either_tracking = pytest.mark.parametrize("track", ["logical", "checksum"])
LONG_TEXT = "(SELECT string_agg(md5(n::text), ' ') FROM generate_series(1, 3100) AS n)"


def test_a_sync_reads_only_the_rows_that_changed(db):
    index_notes(db)
    assert tracking(db) == "logical"
    assert sync(db) == {}
    db.run("INSERT INTO notes VALUES (4, 'damson')")
    db.run("UPDATE notes SET body = 'apricot' WHERE id = 1")
    db.run("DELETE FROM notes WHERE id = 2")
    assert hits(db, "apple banana") == [1, 2]

    assert sync(db) == dict(read=2, inserted=1, updated=1, deleted=1)
    assert hits(db, "apple banana") == []
    assert hits(db, "apricot cherry damson") == [1, 3, 4]
    assert sync(db) == {}


def test_checksum_tracking_reads_every_row_and_indexes_only_changes(db):
    index_notes(db, track="checksum")
    db.run("UPDATE notes SET body = 'apricot' WHERE id = 1; DELETE FROM notes WHERE id = 2")
    assert sync(db) == dict(read=2, updated=1, unchanged=1, deleted=1, rescanned=["notes"])
    assert hits(db, "apple apricot banana") == [1]


def test_a_rescan_can_be_asked_for(db):
    index_notes(db)
    db.run("UPDATE notes SET body = 'apricot' WHERE id = 1")
    assert sync(db, rescan=True) == dict(read=3, updated=1, unchanged=2, rescanned=["notes"])
    assert sync(db) == {}


def test_a_row_written_many_times_is_read_once(db):
    index_notes(db)
    for word in ["one", "two", "three"]:
        db.run("UPDATE notes SET body = %s WHERE id = 1", word)
    db.run("DELETE FROM notes WHERE id = 2")
    db.run("INSERT INTO notes VALUES (2, 'banana'), (9, 'fleeting')")
    db.run("DELETE FROM notes WHERE id = 9")
    assert sync(db) == dict(read=2, updated=1, unchanged=1)
    assert hits(db, "one two fleeting") == []
    assert hits(db, "three banana") == [1, 2]


@either_tracking
def test_a_changed_key_moves_its_document(db, track):
    index_notes(db, track=track)
    db.run("UPDATE notes SET id = 10 WHERE id = 1")
    assert changes(sync(db)) == dict(inserted=1, deleted=1)
    assert hits(db, "apple") == [10]


@either_tracking
def test_truncate_and_its_cascade(db, track):
    index_notes(db, track=track)
    db.run("CREATE TABLE replies (id int PRIMARY KEY REFERENCES notes, body text)")
    db.run("INSERT INTO replies VALUES (2, 'reply')")
    define(db, "replies", track=track)
    assert changes(sync(db)) == dict(inserted=1)

    db.run("TRUNCATE notes CASCADE; INSERT INTO notes VALUES (3, 'cherry'), (4, 'damson')")
    assert changes(sync(db)) == dict(inserted=1, deleted=3)
    assert hits(db, "apple banana cherry damson reply") == [3, 4]


def test_rolled_back_writes_are_never_read(db):
    index_notes(db)
    db.run("BEGIN; UPDATE notes SET body = 'lost'; ROLLBACK")
    db.run(
        """BEGIN;
           SAVEPOINT kept; INSERT INTO notes VALUES (4, 'kept'); RELEASE kept;
           SAVEPOINT lost; DELETE FROM notes; INSERT INTO notes VALUES (5, 'lost');
           ROLLBACK TO lost;
           COMMIT"""
    )
    assert sync(db) == dict(read=1, inserted=1)
    assert hits(db, "apple kept lost") == [1, 4]


def test_an_update_beside_a_long_body_indexes_nothing(db):
    index_notes(db)
    db.run(f"UPDATE notes SET body = {LONG_TEXT} || ' needle' WHERE id = 1")
    assert db.value("SELECT length(body) FROM notes WHERE id = 1") > 100_000
    assert sync(db) == dict(read=1, updated=1)

    db.run("UPDATE notes SET status = 'closed' WHERE id = 1")
    assert sync(db) == dict(read=1, unchanged=1)
    assert hits(db, "needle") == [1]


@pytest.mark.parametrize("storage", ["EXTERNAL", "EXTENDED"])
def test_a_toasted_key(db, storage):
    key = "k" * 2500
    db.run("CREATE TABLE notes (id text PRIMARY KEY, body text)")
    db.run(f"ALTER TABLE notes ALTER id SET STORAGE {storage}")
    define(db)
    build(db)

    db.run("INSERT INTO notes VALUES (%s, 'apple')", key)
    assert sync(db) == dict(read=1, inserted=1)
    db.run("UPDATE notes SET body = 'banana'")
    assert sync(db) == dict(read=1, updated=1)
    assert hits(db, "banana") == [key]
    db.run("UPDATE notes SET id = id || 'x'")
    assert sync(db) == dict(read=1, inserted=1, deleted=1)
    db.run("DELETE FROM notes")
    db.run("VACUUM notes")
    assert sync(db) == dict(deleted=1)


@either_tracking
def test_a_row_leaves_the_where_clause_and_comes_back(db, track):
    index_notes(db, track=track, where_clause="status <> 'deleted'")
    db.run("UPDATE notes SET status = 'deleted' WHERE id = 2")
    assert changes(sync(db)) == dict(deleted=1)
    assert hits(db, "banana") == []

    db.run("UPDATE notes SET status = 'open' WHERE id = 2")
    assert changes(sync(db)) == dict(inserted=1)
    assert hits(db, "banana") == [2]


def test_rows_that_share_part_of_a_key(db):
    db.run("CREATE TABLE notes (tenant_id int, id int, body text, PRIMARY KEY (tenant_id, id))")
    db.run("INSERT INTO notes VALUES (1, 7, 'apple'), (2, 7, 'apple')")
    define(db)
    build(db)

    db.run("UPDATE notes SET body = 'banana' WHERE tenant_id = 1")
    assert sync(db) == dict(read=1, updated=1)
    assert (hits(db, "banana"), hits(db, "apple")) == (["(1,7)"], ["(2,7)"])
    db.run("DELETE FROM notes WHERE tenant_id = 2")
    assert sync(db) == dict(deleted=1)
    assert hits(db, "apple banana") == ["(1,7)"]


@pytest.mark.parametrize(
    "key_type, value, shown",
    [
        ("bigint", "-9223372036854775808", None),
        ("text", 'it\'s "a", (key) \\ é', None),
        ("text", "", None),
        ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", None),
        ("numeric", "1.50", None),
        ("float8", "0.30000000000000004", None),
        ("bytea", "\\x00ff", None),
        ("date", "2026-03-04", None),
        ("timestamptz", "2026-03-04 06:00:00+01", "2026-03-04 05:00:00+00"),
        ("interval", "-1 days +02:00:00", None),
        ("int[]", "{1,2}", None),
        ("inet", "192.0.2.1", None),
        ("mood", "glad", None),
    ],
)
def test_a_key_reads_the_same_under_any_settings(db, key_type, value, shown):
    db.run("CREATE TYPE mood AS ENUM ('glad')")
    db.run(f"CREATE TABLE notes (id {key_type} PRIMARY KEY, body text)")
    define(db)
    build(db)
    db.run("INSERT INTO notes VALUES (%s, 'apple')", value)
    assert sync(db) == dict(read=1, inserted=1)

    db.run(
        """SET DateStyle = 'SQL, DMY'; SET TimeZone = 'Asia/Tokyo'; SET extra_float_digits = -3;
           SET IntervalStyle = sql_standard; SET bytea_output = escape"""
    )
    db.run("UPDATE notes SET body = 'banana'")
    assert sync(db) == dict(read=1, updated=1)
    assert sync(db, rescan=True) == dict(read=1, unchanged=1, rescanned=["notes"])
    assert hits(db, "banana") == [shown or value]
    db.run("DELETE FROM notes")
    assert sync(db) == dict(deleted=1)


@either_tracking
def test_a_key_that_changes_to_an_equal_value(db, track):
    db.run("CREATE TABLE notes (id numeric PRIMARY KEY, body text)")
    db.run("INSERT INTO notes VALUES (1.0, 'apple')")
    define(db, track=track)
    build(db)
    db.run("UPDATE notes SET id = 1.00")
    sync(db)
    assert hits(db, "apple") == ["1.00"]
    assert_in_step(db)


def test_a_key_other_than_the_primary_key(db):
    db.run(NOTES + "; ALTER TABLE notes ADD code text UNIQUE; UPDATE notes SET code = 'c' || id")
    define(db, key=["code"])
    build(db)
    db.run("UPDATE notes SET code = 'new' WHERE id = 1; DELETE FROM notes WHERE id = 2")
    assert changes(sync(db)) == dict(inserted=1, deleted=2)
    assert hits(db, "apple banana cherry") == ["c3", "new"]


def test_a_key_that_stops_being_unique_fails_the_run(db):
    db.run("CREATE TABLE notes (id int, body text); ALTER TABLE notes REPLICA IDENTITY FULL")
    db.run("INSERT INTO notes VALUES (1, 'apple')")
    define(db, key=["id"])
    build(db)
    db.run("INSERT INTO notes VALUES (1, 'twin')")
    with raises("23505"):
        sync(db)
    db.run("DELETE FROM notes WHERE body = 'apple'")
    assert changes(sync(db)) == dict(updated=1)
    assert hits(db, "twin") == [1]


@either_tracking
def test_rows_updated_during_a_build_are_current_after_the_next_sync(db, connect, track):
    gate = Gate(db)
    db.run("CREATE TABLE notes (id int PRIMARY KEY, body text)")
    db.run(
        """INSERT INTO notes SELECT n, CASE n WHEN 5000 THEN 'gate' ELSE 'old' END
           FROM generate_series(1, 10000) AS n"""
    )
    define(db, fields=[gate.FIELD], track=track)
    builder = connect()
    with gate.holding(builder, BUILD):
        db.run("UPDATE notes SET body = 'new' WHERE id IN (1, 9999)")
        db.run("DELETE FROM notes WHERE id IN (2, 10000); INSERT INTO notes VALUES (10001, 'new')")
    assert summary(*builder.result())["inserted"] == 10000

    counts = sync(db)
    assert changes(counts) == dict(inserted=1, updated=2, deleted=2)
    assert counts["read"] == (3 if track == "logical" else 9999)
    assert hits(db, "new") == [1, 9999, 10001]
    assert_in_step(db)


def test_each_domain_on_a_table_gets_every_change(db):
    index_notes(db)
    define(db, domain="other", fields=["status"])
    build(db, "other")

    db.run("UPDATE notes SET body = 'apricot' WHERE id = 1")
    assert sync(db) == dict(read=1, updated=1)
    db.run("UPDATE notes SET status = 'closed' WHERE id = 2")
    assert sync(db) == dict(read=1, unchanged=1)
    assert sync(db) == {}
    assert sync(db, "other") == dict(read=2, updated=1, unchanged=1)
    assert hits(db, "closed", "other") == [2]


def test_only_a_new_or_changed_source_is_rescanned(db):
    index_notes(db)
    db.run("CREATE TABLE memos (id int PRIMARY KEY, body text); INSERT INTO memos VALUES (1, 'm')")
    define(db, "memos")
    assert sync(db) == dict(read=1, inserted=1, rescanned=["memos"])

    define(db, "memos", replace=True, where_clause="id > 1")
    assert sync(db) == dict(deleted=1, rescanned=["memos"])
    assert_follows_the_wal(db)


def test_a_dropped_source_leaves_the_index(db):
    index_notes(db)
    define(db, name="statuses", fields=["status"])
    assert changes(sync(db)) == dict(inserted=3)
    call(db, "drop_source", "d", "statuses")
    sync(db)
    assert hits(db, "open apple") == [1]
    assert db.value("SELECT documents FROM sync_index.domains") == 3


def test_drop_data_empties_the_index_until_the_next_sync(db):
    index_notes(db)
    call(db, "drop_data", "d")
    assert hits(db, "apple") == []
    assert sync(db) == dict(read=3, inserted=3, rescanned=["notes"])
    assert_follows_the_wal(db)


def test_optimize_and_verify_lose_no_pending_change(db):
    index_notes(db)
    db.run("INSERT INTO notes VALUES (4, 'damson')")
    sync(db)
    db.run("UPDATE notes SET body = 'apricot' WHERE id = 1; DELETE FROM notes WHERE id = 2")
    db.run("INSERT INTO notes VALUES (5, 'elder')")
    call(db, "optimize", "d")
    assert db.value("SELECT segments FROM sync_index.domains") == 1
    assert sorted(problem.key for problem in call(db, "verify", "d")) == ["1", "2", "5"]
    assert sync(db) == dict(read=2, inserted=1, updated=1, deleted=1)
    assert_in_step(db)


def test_small_syncs_are_merged(db):
    index_notes(db)
    for number in range(4, 154):
        db.run("INSERT INTO notes VALUES (%s, 'more')", number)
        assert sync(db) == dict(read=1, inserted=1)
    assert db.value("SELECT segments FROM sync_index.domains") <= 30
    assert hits(db, "more") == list(range(4, 154))


def test_a_database_that_is_not_utf8(server, new_database):
    db = new_database(server, "ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    db.run("CREATE TABLE notes (id text PRIMARY KEY, body text)")
    define(db)
    build(db)
    db.run("INSERT INTO notes VALUES ('clé', 'Un café crème')")
    assert sync(db) == dict(read=1, inserted=1)
    assert hits(db, "cafe") == hits(db, "CRÈME") == ["clé"]
