"""Moving the slot is not transactional and the queue is, yet each change is read exactly once."""

import pytest
from domains import (
    NOTES,
    SYNC,
    assert_follows_the_wal,
    assert_in_step,
    build,
    changes,
    define,
    hits,
    index_notes,
    summary,
    sync,
)

ONE_UPDATE = dict(read=1, updated=1)


def write(db, key, body):
    db.run("UPDATE notes SET body = %s WHERE id = %s", body, key)


def test_a_slow_transaction_that_commits_after_a_newer_one(db, connect):
    index_notes(db)
    slow = connect()
    slow.run("BEGIN")
    write(slow, 1, "slow")
    write(db, 2, "quick")
    assert [sync(db) for _ in range(4)] == [ONE_UPDATE, {}, {}, {}]
    slow.run("COMMIT")
    assert sync(db) == ONE_UPDATE
    assert hits(db, "slow quick") == [1, 2]


@pytest.mark.parametrize("ending, expected", [("COMMIT", ONE_UPDATE), ("ROLLBACK", {})])
def test_a_prepared_transaction_counts_when_it_commits(db, ending, expected):
    index_notes(db)
    db.run("BEGIN; UPDATE notes SET body = 'late' WHERE id = 1; PREPARE TRANSACTION 'late'")
    assert [sync(db) for _ in range(3)] == [{}, {}, {}]
    db.run(f"{ending} PREPARED 'late'")
    assert sync(db) == expected
    assert_in_step(db)


@pytest.mark.parametrize("ending, expected", [("COMMIT", {}), ("ROLLBACK", ONE_UPDATE)])
def test_a_sync_in_a_prepared_transaction(db, ending, expected):
    index_notes(db)
    write(db, 1, "apricot")
    db.run(f"BEGIN; {SYNC}; PREPARE TRANSACTION 'run'")
    assert hits(db, "apricot") == []
    db.run(f"{ending} PREPARED 'run'")
    assert sync(db) == expected
    assert hits(db, "apricot") == [1]


@pytest.mark.parametrize("undoing", ["ROLLBACK", "ROLLBACK TO before; COMMIT"])
def test_syncs_that_are_rolled_back_lose_nothing(db, connect, undoing):
    index_notes(db)
    writer = connect()
    db.run("BEGIN; SAVEPOINT before")
    for key in [1, 2, 3]:
        write(writer, key, "changed")
        assert sync(db) == ONE_UPDATE
    db.run(undoing)
    assert hits(db, "changed") == []
    assert sync(db) == dict(read=3, updated=3)


def test_an_asynchronous_commit_is_found_at_once(db):
    index_notes(db)
    db.run("SET synchronous_commit = off")
    for number in range(20):
        write(db, 1, f"word{number}")
        assert sync(db) == ONE_UPDATE


def test_the_wal_may_end_anywhere_near_a_page_boundary(db):
    pad = "SELECT pg_logical_emit_message(false, 'pad', repeat('x', %s))"
    room = "SELECT (8192 - (pg_current_wal_insert_lsn() - '0/0') % 8192)::int"
    index_notes(db)
    for gap in range(0, 256, 8):
        write(db, 1, f"word{gap}")
        db.run(pad, db.value(room) + 8192 - 24 - 58 - gap)  # less a page's and a record's header
        assert sync(db) == ONE_UPDATE
    write(db, 1, "switched")
    db.run("SELECT pg_switch_wal()")
    assert sync(db) == ONE_UPDATE


@pytest.mark.parametrize("level", ["REPEATABLE READ", "SERIALIZABLE"])
def test_a_commit_that_the_snapshot_cannot_see_stays_queued(db, connect, level):
    index_notes(db)
    write(db, 1, "before")
    db.run(f"BEGIN ISOLATION LEVEL {level}; SELECT 1")
    write(connect(), 1, "later")
    write(connect(), 2, "later")
    assert sync(db) == ONE_UPDATE
    assert hits(db, "before") == [1]
    db.run("COMMIT")
    assert sync(db) == dict(read=2, updated=2)
    assert hits(db, "later") == [1, 2]


def test_a_snapshot_older_than_the_slot(db, connect):
    db.run(NOTES)
    define(db)
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    write(connect(), 1, "between")
    assert build(db)["inserted"] == 3
    db.run("COMMIT")
    assert changes(sync(db)) == dict(updated=1)
    assert hits(db, "between") == [1]


def test_a_snapshot_that_misses_another_domains_decoding(db, connect):
    index_notes(db)
    define(db, domain="other")
    build(db, "other")
    other = connect()
    write(db, 1, "apricot")
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    assert [sync(other, "other") for _ in range(3)] == [ONE_UPDATE, {}, {}]
    assert changes(sync(db)) == dict(updated=1)
    db.run("COMMIT")
    assert hits(db, "apricot") == [1]


def test_a_snapshot_that_misses_a_truncate_marker(db, connect):
    index_notes(db)
    writer = connect()
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    writer.run("TRUNCATE notes; INSERT INTO notes VALUES (4, 'damson')")
    sync(db)
    db.run("COMMIT")
    sync(db)
    assert hits(db, "apple damson") == [4]


class TestSynchronousStandbyIsAway:
    """A commit then reaches the WAL, and stays invisible until its wait is cancelled."""

    @pytest.fixture
    def db(self, new_server, new_database):
        server = new_server(synchronous_standby_names="away", synchronous_commit="local")
        return new_database(server)

    @pytest.fixture
    def commit_and_wait(self, connect):
        def commit(sql):
            writer = connect()
            writer.run("SET synchronous_commit = on")
            writer.send(sql)
            writer.wait_until_blocked("SyncRep")
            return writer

        return commit

    @pytest.mark.parametrize("level", ["READ COMMITTED", "REPEATABLE READ"])
    def test_a_decoded_commit_waits_in_the_queue(self, db, commit_and_wait, level):
        index_notes(db)
        writer = commit_and_wait("UPDATE notes SET body = 'waiting' WHERE id = 1")
        write(db, 2, "overtaking")
        assert [sync(db) for _ in range(3)] == [ONE_UPDATE, {}, {}]

        db.run(f"BEGIN ISOLATION LEVEL {level}; SELECT 1")
        writer.cancel()
        writer.result()
        first = sync(db)
        db.run("COMMIT")
        assert [first, sync(db)] == (
            [ONE_UPDATE, {}] if level == "READ COMMITTED" else [{}, ONE_UPDATE]
        )
        assert hits(db, "waiting overtaking") == [1, 2]

    def test_a_commit_that_waits_while_the_slot_is_made(self, db, commit_and_wait):
        db.run(NOTES)
        define(db)
        writer = commit_and_wait("UPDATE notes SET body = 'waiting' WHERE id = 1")
        assert build(db)["inserted"] == 3
        assert changes(sync(db)) == {}
        writer.cancel()
        writer.result()
        assert changes(sync(db)) == dict(updated=1)
        assert hits(db, "waiting") == [1]
        sync(db)
        assert_follows_the_wal(db)

    def test_a_waiting_commit_that_overflows_the_queue(self, db, commit_and_wait):
        index_notes(db)
        db.run("SET sync_index.max_queue_size = '64kB'")
        writer = commit_and_wait("INSERT INTO notes SELECT generate_series(4, 20003), 'many'")
        assert changes(sync(db)) == {}
        writer.cancel()
        writer.result()
        assert changes(sync(db)) == dict(inserted=20000)


@pytest.mark.parametrize(
    "own_write",
    [
        "UPDATE notes SET body = 'mine' WHERE id = 1",
        "SAVEPOINT s; UPDATE notes SET body = 'mine' WHERE id = 1; RELEASE s",
        "SAVEPOINT s; UPDATE notes SET body = 'mine' WHERE id = 1",
        "SET LOCAL track_counts = off; UPDATE notes SET body = 'mine' WHERE id = 1",
    ],
)
def test_the_callers_own_writes_are_synced(db, connect, own_write):
    index_notes(db)
    db.run(f"BEGIN; {own_write}")
    assert changes(sync(db)) == dict(updated=1)
    assert (hits(db, "mine"), hits(connect(), "mine")) == ([1], [])
    write(db, 2, "mine")
    db.run("COMMIT")
    assert changes(sync(db)) == dict(updated=1)
    assert hits(db, "mine") == [1, 2]


def test_writing_another_table_causes_no_rescan(db):
    index_notes(db)
    db.run("CREATE TABLE unrelated (n int)")
    write(db, 1, "apricot")
    db.run("BEGIN; INSERT INTO unrelated VALUES (1)")
    assert sync(db) == ONE_UPDATE


def test_a_sync_from_a_trigger_on_the_source(db):
    index_notes(db)
    db.run(
        """CREATE FUNCTION sync_now() RETURNS trigger LANGUAGE plpgsql
           AS $$ BEGIN PERFORM sync_index.sync('d'); RETURN NULL; END $$;
           CREATE TRIGGER sync_now AFTER UPDATE ON notes EXECUTE FUNCTION sync_now()"""
    )
    write(db, 1, "apricot")
    assert hits(db, "apricot") == [1]
    assert_in_step(db)


RETYPE = "ALTER TABLE notes DROP padding, ALTER id TYPE bigint"


@pytest.mark.parametrize(
    "setting",
    [f"{RETYPE}; COMMIT; BEGIN; DECLARE open CURSOR FOR TABLE notes; FETCH open", RETYPE],
    ids=["open in a cursor", "altered in this transaction"],
)
def test_old_wal_is_not_read_with_a_new_row_type(db, setting):
    db.run("CREATE TABLE notes (padding text, id int PRIMARY KEY, body text)")
    db.run("INSERT INTO notes VALUES ('x', 1, 'apple'), ('x', 2, 'banana')")
    define(db)
    define(db, domain="other")
    build(db)
    build(db, "other")
    db.run("UPDATE notes SET body = 'apricot' WHERE id = 1; DELETE FROM notes WHERE id = 2")

    db.run(f"BEGIN; {setting}")
    sync(db)
    db.run("COMMIT")
    sync(db, "other")
    for domain in ["d", "other"]:
        assert hits(db, "apricot banana", domain) == [1]
        assert_in_step(db, domain)


def test_decoding_under_an_alteration_that_is_rolled_back(db):
    index_notes(db)
    db.run("CREATE TABLE memos (padding int, id int PRIMARY KEY, body text)")
    define(db, "memos", domain="other")
    build(db, "other")
    db.run("INSERT INTO memos VALUES (0, 1, 'memo')")
    db.run("BEGIN; SAVEPOINT s; ALTER TABLE memos ALTER padding TYPE text")
    assert sync(db) == {}
    db.run("ROLLBACK TO s; COMMIT")
    assert changes(sync(db, "other")) == dict(inserted=1)


def test_a_sync_leaves_the_callers_cursors_and_snapshot_alone(db, connect):
    index_notes(db)
    write(db, 1, "apricot")
    db.run("BEGIN; DECLARE open CURSOR FOR SELECT id FROM notes ORDER BY id")
    assert db.value("FETCH open") == 1
    connect().run("DELETE FROM notes WHERE id = 2")
    assert changes(sync(db)) == dict(updated=1, deleted=1)
    assert db.column("FETCH ALL open") == [2, 3]


def test_a_sync_for_each_row_of_a_query(db):
    index_notes(db)
    define(db, domain="other")
    build(db, "other")
    write(db, 1, "apricot")
    runs = db.run("SELECT run.* FROM sync_index.domains, sync_index.sync(domain) AS run")
    assert [summary(run) for run in runs] == [ONE_UPDATE, ONE_UPDATE]


def test_rows_with_a_replication_origin_are_captured(db, connect):
    index_notes(db)
    applier = connect()
    applier.run("SELECT pg_replication_origin_create('elsewhere')")
    applier.run("SELECT pg_replication_origin_session_setup('elsewhere')")
    write(applier, 1, "applied")
    applier.run("SELECT pg_replication_origin_session_reset()")
    applier.run("SELECT pg_replication_origin_drop('elsewhere')")
    assert sync(db) == ONE_UPDATE


def test_a_sync_writes_nothing_to_the_log(db, server):
    index_notes(db)
    write(db, 1, "apricot")
    start = len(server.log())
    assert [sync(db) for _ in range(3)] == [ONE_UPDATE, {}, {}]
    assert f"[{db.pid}]" not in server.log()[start:]


def test_segments_are_hidden_from_decoding(db):
    db.run("CREATE TABLE notes AS SELECT id, md5(id::text) body FROM generate_series(1, 30000) id")
    define(db, key=["id"], track="checksum")
    db.run("SELECT pg_create_logical_replication_slot('watcher', 'test_decoding')")
    build(db)
    decoded = db.value(
        "SELECT sum(length(data)) FROM pg_logical_slot_get_changes('watcher', NULL, NULL)"
    )
    assert decoded < db.value("SELECT bytes FROM sync_index.domains") / 10


def test_a_queue_that_outgrows_its_bound_becomes_a_rescan(db):
    index_notes(db)
    define(db, domain="idle")
    build(db, "idle")
    db.run("SET sync_index.max_queue_size = '256kB'")
    for start in range(1000, 61000, 1000):
        db.run("INSERT INTO notes SELECT generate_series(%s, %s), 'many'", start, start + 999)
        assert changes(sync(db)) == dict(inserted=1000)

    queues = """SELECT oid::regclass::text FROM pg_class WHERE relname ~ '^queue_\\d+$'
                AND relnamespace = 'sync_index'::regnamespace"""
    sizes = [db.value("SELECT pg_table_size(%s)", queue) for queue in db.column(queues)]
    assert len(sizes) == 2 and min(sizes) <= 2 * 256 * 1024
    assert sync(db, "idle") == dict(read=60003, inserted=60000, unchanged=3, rescanned=["notes"])
    sync(db)
    assert_follows_the_wal(db, "idle")
