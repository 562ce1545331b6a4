"""Parallel workers give the same index as one process, and are used only where that holds."""

import random

import pytest
from domains import BUILD, assert_in_step, build, call, define, hits, raises, sync

ROWS = 6000
WORDS = "'w' || n % 7 || ' w' || n % 101 || repeat(' pad', n % 5)"


@pytest.fixture
def db(db):
    db.run("SET min_parallel_table_scan_size = 0; SET client_min_messages = debug1")
    return db


def with_workers(db, run, *arguments, **options):
    """Returns the run's counts, and whether it used workers."""
    db.notices.clear()
    counts = run(db, *arguments, **options)
    return counts, any("parallel workers" in notice for notice in db.notices)


def fill(db, shape="(id int PRIMARY KEY, body text)"):
    db.run(f"CREATE TABLE notes {shape}")
    if "PARTITION" in shape:
        db.run("CREATE TABLE low PARTITION OF notes FOR VALUES FROM (MINVALUE) TO (1000)")
        db.run("CREATE TABLE high PARTITION OF notes DEFAULT")
    db.run(f"INSERT INTO notes SELECT n, {WORDS} FROM generate_series(1, {ROWS}) AS n")


def answers(db, domain):
    call(db, "optimize", domain)
    queries = ["w1", "w3 w50", '"w2 w9"', "+w4 -pad", "tag5"]
    return [call(db, "search", domain, query, top=None) for query in queries]


@pytest.mark.parametrize("joined", [False, True], ids=["alone", "joined"])
@pytest.mark.parametrize(
    "shape",
    [
        "(id int PRIMARY KEY, body text)",
        "(id int PRIMARY KEY, body text) PARTITION BY RANGE (id)",
        "(id int, body text, day date DEFAULT '2026-01-31', PRIMARY KEY (day, id))",
    ],
    ids=["plain", "partitioned", "composite"],
)
def test_builds_syncs_and_rescans_match_one_process(db, connect, shape, joined):
    fill(db, shape)
    db.run("CREATE TABLE tags AS SELECT id, 'tag' || id % 9 AS tag FROM notes WHERE id % 3 = 0")
    db.run("ALTER TABLE tags ADD PRIMARY KEY (id)")
    alone = connect()
    alone.run("SET max_parallel_maintenance_workers = 0")
    for domain in "de":
        define(db, domain=domain, where_clause="id % 10 <> param('skip')::int")
        if joined:
            call(db, "add_join", domain, "notes", "tags", ["tag"], join_on="tags.id = notes.id")

    def both(run, **options):
        assert with_workers(db, run, **options) == (run(alone, "e", **options), True)
        assert answers(db, "d") == answers(alone, "e")
        assert_in_step(db)

    both(build, params='{"skip": 0}')
    rng = random.Random(8)
    for round, options in enumerate([{}, dict(rescan=True), dict(params='{"skip": 1}')]):
        db.run(f"UPDATE notes SET body = body || ' w1' WHERE id % 3 = {rng.randrange(3)}")
        db.run(f"DELETE FROM notes WHERE id % 17 = {round}")
        db.run(f"UPDATE notes SET id = id + {ROWS << round} WHERE id % 19 = {round}")
        both(sync, **options)
    both(build)


def test_workers_see_the_transaction_and_roll_back_with_it(db):
    fill(db)
    define(db)
    build(db)
    db.run("BEGIN; UPDATE notes SET body = 'mine' WHERE id = 5")
    counts, used_workers = with_workers(db, sync)
    assert (counts["updated"], used_workers, hits(db, "mine")) == (1, True, [5])
    db.run("ROLLBACK")
    assert (hits(db, "mine"), sync(db)) == ([], {})


def test_a_key_that_changes_its_spelling_is_indexed_once(db):
    fill(db, "(id numeric PRIMARY KEY, body text)")
    define(db)
    build(db)
    db.run("UPDATE notes SET id = id * 1.0")
    assert with_workers(db, sync) == (dict(read=ROWS, inserted=ROWS, deleted=ROWS), True)
    assert_in_step(db)


def test_sql_that_is_not_parallel_safe_is_left_to_one_process(db):
    fill(db)
    db.run("CREATE FUNCTION same(text) RETURNS text IMMUTABLE LANGUAGE sql RETURN $1")
    define(db, fields=["same(body) AS body"])
    assert with_workers(db, build)[1] is False
    db.run("ALTER FUNCTION same PARALLEL SAFE")
    assert with_workers(db, build)[1] is True


def test_with_no_worker_to_be_had_one_process_does_it_all(db):
    fill(db)
    define(db)
    db.run("SET max_parallel_workers = 0")
    assert build(db)["inserted"] == ROWS
    db.run("UPDATE notes SET body = 'changed'")
    assert with_workers(db, sync) == (dict(read=ROWS, updated=ROWS), False)


def test_a_row_that_fails_in_a_worker_is_set_aside(db):
    fill(db)
    define(db, fields=["body", "1 / (id - 4000) AS risk"])
    assert build(db) == dict(read=ROWS, inserted=ROWS - 1, failed=1, rescanned=["notes"])


def test_a_parallel_build_can_be_cancelled(db):
    fill(db)
    define(db, fields=["body || pg_sleep(1) AS slow"])
    db.send(BUILD)
    db.wait_until_blocked("Extension")
    db.cancel()
    with raises("57014"):
        db.result()
    assert db.value("SELECT count(*) FROM sync_index.chunks") == 0
