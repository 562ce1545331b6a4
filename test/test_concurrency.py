"""Runs, searches, writers and DDL at the same time."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from domains import (
    BUILD,
    SYNC,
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
)
from psycopg2.errors import QueryCanceled


@pytest.fixture
def gate(db):
    """The domain on notes, with a pending change at which a run can be held."""
    gate = Gate(db)
    index_notes(db, fields=[gate.FIELD])
    db.run("UPDATE notes SET body = 'gate' WHERE id = 1")
    return gate


@pytest.mark.parametrize("run", [BUILD, SYNC], ids=["build", "sync"])
def test_searches_and_writers_do_not_wait_for_a_run(db, connect, gate, run):
    runner = connect()
    with gate.holding(runner, run):
        assert hits(db, "apple banana cherry") == [1, 2, 3]
        db.run("UPDATE notes SET status = 'closed'")
        locks = "SELECT DISTINCT mode FROM pg_locks WHERE pid = %s AND relation = 'notes'::regclass"
        assert db.column(locks, runner.pid) == ["AccessShareLock"]
    runner.result()
    assert hits(db, "gate") == [1]
    assert db.value("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'notes'::regclass") == 0
    assert db.value("SELECT count(*) FROM pg_index WHERE indrelid = 'notes'::regclass") == 1


def test_a_search_writes_nothing(db):
    index_notes(db)
    db.run("BEGIN READ ONLY")
    assert hits(db, "apple") == [1]
    assert db.value("SELECT pg_current_xact_id_if_assigned()") is None
    with raises("25006"):
        sync(db)


def test_an_old_snapshot_searches_the_index_as_it_was(db, connect):
    index_notes(db)
    reader = connect()
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.run("UPDATE notes SET body = 'apricot' WHERE id = 1")
    sync(db)
    call(db, "optimize", "d")
    build(db)
    db.run("VACUUM")
    assert (hits(reader, "apple"), hits(reader, "apricot")) == ([1], [])
    reader.run("COMMIT")
    assert (hits(reader, "apple"), hits(reader, "apricot")) == ([], [1])


@pytest.mark.parametrize("ending, updated", [("COMMIT", 1), ("ROLLBACK", 2)])
def test_runs_of_one_domain_wait_for_each_other(db, connect, gate, ending, updated):
    second = connect()
    db.run(f"BEGIN; {SYNC}")
    connect().run("UPDATE notes SET body = 'later' WHERE id = 2")
    second.send(SYNC)
    second.wait_until_blocked()
    db.run(ending)
    assert summary(*second.result()) == dict(read=updated, updated=updated)
    assert hits(db, "gate later") == [1, 2]


@pytest.mark.parametrize("first", ["sync", "build", "optimize", "drop_data"])
@pytest.mark.parametrize("second", ["sync", "build", "optimize"])
def test_a_snapshot_older_than_the_last_run_fails_to_serialize(db, connect, gate, first, second):
    late = connect()
    late.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    call(db, first, "d")
    with raises("40001"):
        call(late, second, "d")
    late.run("ROLLBACK")
    sync(late)
    assert_in_step(late)


@pytest.mark.parametrize("run", [BUILD, SYNC], ids=["build", "sync"])
@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_a_long_run_does_not_hold_up_another_domain(db, connect, gate, run, ending):
    define(db, domain="other")
    build(db, "other")
    runner = connect()
    runner.run("BEGIN")
    with gate.holding(runner, run):
        for word in ["first", "second", "third"]:
            db.run("UPDATE notes SET body = %s WHERE id = 2", word)
            assert sync(db, "other") == dict(read=1, updated=1)
        define(db, domain="new")
        assert build(db, "new")["inserted"] == 3
        call(db, "drop_domain", "new")
    runner.result()
    runner.run(ending)

    updated = 1 if ending == "COMMIT" else 2
    assert sync(db) == dict(read=updated, updated=updated)
    assert changes(sync(db, "other")) == {}
    assert hits(db, "gate third") == hits(db, "gate third", "other") == [1, 2]


def test_a_source_added_while_another_domain_decodes(db, connect, gate):
    db.run("CREATE TABLE memos (id int PRIMARY KEY, body text)")
    definer = connect()
    definer.run("BEGIN")
    define(definer, "memos", domain="other")
    build(definer, "other")
    db.run("INSERT INTO memos VALUES (1, 'memo')")
    for _ in range(3):
        sync(db)  # decodes past the insert, knowing nothing of the new source
    definer.run("COMMIT")
    assert changes(sync(db, "other")) == dict(inserted=1)


def test_a_domain_is_dropped_after_its_run_ends(db, connect, gate):
    runner, dropper = connect(), connect()
    with gate.holding(runner, SYNC):
        dropper.send("SELECT sync_index.drop_domain('d')")
        dropper.wait_until_blocked()
    runner.result()
    dropper.result()
    assert db.run("SELECT * FROM sync_index.domains") == []


def test_a_run_that_waited_for_a_dropped_domain(db, connect, gate):
    runner = connect()
    db.run("BEGIN; SELECT sync_index.drop_domain('d')")
    runner.send(SYNC)
    runner.wait_until_blocked()
    db.run("COMMIT")
    with raises("42704", '"d"'):
        runner.result()


@pytest.mark.parametrize("run", [BUILD, SYNC], ids=["build", "sync"])
def test_a_cancelled_run_changes_nothing_and_leaks_nothing(db, gate, run):
    def cancel_once():
        with gate.holding(db, run), raises("57014"):
            db.cancel()
            db.result()

    cancel_once()
    memory = memory_in_use(db)
    for _ in range(10):
        cancel_once()
    assert memory_in_use(db) < memory + 100_000
    assert db.run("SELECT * FROM pg_replication_slots WHERE active") == []
    assert hits(db, "apple") == [1]
    assert sync(db) == dict(read=1, updated=1)


def memory_in_use(db):
    return db.value("SELECT sum(used_bytes) FROM pg_backend_memory_contexts")


def index_many_notes(db, rows):
    db.run("CREATE TABLE notes (id int PRIMARY KEY, body text)")
    define(db)
    build(db)
    db.run("INSERT INTO notes SELECT n, 'common ' || n FROM generate_series(1, %s) AS n", rows)


def test_a_sync_can_be_cancelled_at_any_point(db):
    index_many_notes(db, 100_000)
    timeout = 1
    while True:
        try:
            counts = summary(db.row(f"SET LOCAL statement_timeout = {timeout}; {SYNC}"))
            break
        except QueryCanceled:
            timeout += 1 + timeout // 3
    assert timeout > 1 and changes(counts) == dict(inserted=100_000)
    assert_follows_the_wal(db)


def test_searches_that_are_cancelled_or_rolled_back_leak_nothing(db):
    index_many_notes(db, 20_000)
    sync(db)
    endless = """SELECT count(*) FROM generate_series(1, 100000) AS n,
                     sync_index.search('d', 'common ' || n % 3, top => NULL)"""

    def abandon_searches():
        db.run("SAVEPOINT s; DECLARE open CURSOR FOR SELECT sync_index.search('d', 'common')")
        db.run("FETCH open; ROLLBACK TO s")
        with raises("57014"):
            db.run(f"SET LOCAL statement_timeout = 5; {endless}")
        db.run("ROLLBACK TO s; RELEASE s")

    # The caches of words and pages must be full, however far a cancelled statement gets.
    assert len(hits(db, "common 0 1 2")) == 20_000
    db.run("BEGIN")
    abandon_searches()
    memory = memory_in_use(db)
    for _ in range(30):
        abandon_searches()
    assert memory_in_use(db) < memory + 100_000
    assert hits(db, "77") == [77]
    db.run("COMMIT")


def test_a_segment_that_was_rolled_back_is_forgotten(db):
    index_notes(db)
    for word in ["first", "second"]:
        db.run("BEGIN; SAVEPOINT s; UPDATE notes SET body = %s", word)
        build(db)
        assert hits(db, word) == [1, 2, 3]
        db.run("ROLLBACK TO s")
        assert hits(db, "first second apple") == [1]
        db.run("COMMIT")


def test_writers_runs_and_searches_all_at_once(db, connect):
    """Each write moves the word "token" between two rows, so any one state of the index has two."""
    domains = ["d", "e", "f"]
    db.run("CREATE TABLE notes (id int PRIMARY KEY, body text)")
    db.run("INSERT INTO notes SELECT n, 'plain' FROM generate_series(0, 199) AS n")
    db.run("UPDATE notes SET body = 'token' WHERE id IN (0, 100)")
    for domain in domains:
        define(db, domain=domain)
        build(db, domain)

    def write(session, base):
        rng, holder = random.Random(base), base
        while not all(run.done() for run in runs):
            session.run("BEGIN; UPDATE notes SET body = 'plain' WHERE id = %s", holder)
            holder = base + rng.randrange(100)
            session.run("UPDATE notes SET body = 'token' WHERE id = %s; COMMIT", holder)

    def run(session, domain):
        for number in range(60):
            assert "rescanned" not in sync(session, domain)
            assert len(hits(session, "token", domains[number % 3])) == 2
            if number % 20 == 10:
                call(session, "optimize", domain)

    with ThreadPoolExecutor(6) as pool:
        runs = [pool.submit(run, connect(), domain) for domain in [*domains, "d"]]
        writers = [pool.submit(write, connect(), base) for base in [0, 100]]
    for task in runs + writers:
        task.result()
    for domain in domains:
        sync(db, domain)
        assert_in_step(db, domain)
