"""Timestamp tracking reads few rows, and loses none to slow commits, ties or time zones."""

import pytest
from domains import (
    assert_in_step,
    build,
    call,
    changes,
    define,
    hits,
    slots,
    sync,
    tracking,
)

# Longer than the margin that a watermark allows itself, so that the margin cannot hide a fault.
OUTLAST_MARGIN = "SELECT pg_sleep(0.3)"


def index_stamped(db, stamp_type="timestamptz", **options):
    db.run(f"CREATE TABLE notes (id int PRIMARY KEY, body text, stamp {stamp_type} DEFAULT now())")
    db.run("INSERT INTO notes SELECT n, 'old', '2020-01-01' FROM generate_series(1, 100) AS n")
    if "where_clause" not in options:
        options["timestamp_column"] = "stamp"
    define(db, **{"overlap": "0", **options})
    assert build(db)["inserted"] == 100


def touch(db, key, body):
    db.run("UPDATE notes SET body = %s, stamp = now() WHERE id = %s", body, key)


@pytest.mark.parametrize("stamp_type", ["timestamptz", "timestamp", "date"])
def test_a_sync_reads_only_newly_stamped_rows(db, stamp_type):
    index_stamped(db, stamp_type)
    assert (tracking(db), slots(db)) == ("timestamp", [])
    assert sync(db) == {}
    touch(db, 1, "new")
    db.run("INSERT INTO notes VALUES (101, 'new'); DELETE FROM notes WHERE id = 2")
    assert sync(db) == dict(read=2, inserted=1, updated=1, deleted=1)
    assert hits(db, "new") == [1, 101]
    assert_in_step(db)


def test_the_window_moves_on(db):
    index_stamped(db)
    touch(db, 1, "new")
    db.run(OUTLAST_MARGIN)
    assert sync(db) == dict(read=1, updated=1)
    assert sync(db) == {}


def test_the_window_uses_an_index(db):
    index_stamped(db, deleted_query="SELECT 0 AS id WHERE false")
    db.run("INSERT INTO notes SELECT n, 'old', '2020-01-01' FROM generate_series(101, 20000) AS n")
    db.run("CREATE INDEX ON notes (stamp); ANALYZE notes")
    build(db)
    touch(db, 1, "new")
    scans = "SELECT pg_stat_get_xact_numscans('notes'::regclass)"
    db.run("BEGIN")
    before = db.value(scans)
    assert sync(db) == dict(read=1, updated=1)
    assert db.value(scans) == before


@pytest.mark.parametrize(
    "options", [{}, dict(where_clause="stamp >= sync_index.last_build_time()")]
)
@pytest.mark.parametrize("writer_is", ["open", "prepared", "untracked", "in one long statement"])
def test_a_slow_transaction_commits_after_a_newer_one_was_synced(db, connect, writer_is, options):
    db.run("CREATE ROLE alice LOGIN")  # SQL would hide the writer's activity from her
    db.run(f"ALTER DATABASE {db.database} OWNER TO alice")
    alice, slow = connect("alice"), connect()
    index_stamped(alice, **options)
    if writer_is == "untracked":
        slow.run("SET track_activities = off")
    if writer_is == "in one long statement":
        db.run("SELECT pg_advisory_lock(1)")
        slow.send("INSERT INTO notes SELECT 101, 'slow' FROM pg_advisory_lock(1)")
        slow.wait_until_blocked()
    else:
        slow.run("BEGIN; INSERT INTO notes VALUES (101, 'slow')")
    if writer_is == "prepared":
        slow.run("PREPARE TRANSACTION 'slow'")

    db.run(OUTLAST_MARGIN)
    touch(db, 1, "quick")
    assert [changes(sync(alice)) for _ in range(2)] == [dict(updated=1), {}]
    if writer_is == "in one long statement":
        db.run("SELECT pg_advisory_unlock(1)")
        slow.result()
    else:
        slow.run("COMMIT PREPARED 'slow'" if writer_is == "prepared" else "COMMIT")
    counts = sync(alice)
    assert changes(counts) == dict(inserted=1) and counts["read"] <= 2
    assert hits(db, "slow quick") == [1, 101]


def test_a_transaction_that_began_early_and_writes_late(db, connect):
    index_stamped(db)
    slow = connect()
    slow.run("BEGIN; SELECT now()")
    db.run(OUTLAST_MARGIN)
    assert sync(db) == {}
    touch(slow, 1, "slow")
    slow.run("COMMIT")
    assert sync(db) == dict(read=1, updated=1)


def test_a_run_under_repeatable_read_keeps_what_it_could_not_see(db, connect):
    index_stamped(db)
    slow = connect()
    slow.run("BEGIN")
    touch(slow, 1, "slow")
    db.run(OUTLAST_MARGIN)
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    slow.run("COMMIT")
    assert sync(db) == {}
    db.run("COMMIT")
    assert sync(db) == dict(read=1, updated=1)


@pytest.mark.parametrize("track", ["timestamp", "logical"])
@pytest.mark.parametrize(
    "migration, keys",
    [
        ("ALTER TABLE notes ALTER body TYPE text USING body || ''", [1]),
        ("TRUNCATE notes; INSERT INTO notes VALUES (2, 'apple', '2020-01-01')", [2]),
        (
            """CREATE TABLE loaded AS SELECT id + 2 AS id, body, stamp FROM notes;
               ALTER TABLE loaded ADD PRIMARY KEY (id);
               ALTER TABLE notes ATTACH PARTITION loaded DEFAULT""",
            [1, 3],
        ),
    ],
    ids=["rewrite", "reload", "attach"],
)
def test_a_snapshot_older_than_a_migration_loses_nothing(db, connect, track, migration, keys):
    db.run(
        """CREATE TABLE notes (id int PRIMARY KEY, body text, stamp date) PARTITION BY LIST (id);
           CREATE TABLE first PARTITION OF notes FOR VALUES IN (1, 2);
           INSERT INTO notes VALUES (1, 'apple', '2020-01-01')"""
    )
    define(db, timestamp_column="stamp", track=track)
    build(db)
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    connect().run(migration)
    sync(db)
    db.run("COMMIT")
    sync(db)
    assert hits(db, "apple") == keys


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM notes WHERE stamp >= (SELECT last_build_time())",
        "SELECT notes.* FROM notes, last_build_time() AS since WHERE stamp >= since",
        "WITH run (t) AS (SELECT last_build_time()) SELECT * FROM notes, run WHERE stamp >= t",
    ],
)
def test_a_stamp_from_another_zone_is_in_a_window_however_that_is_written(db, query):
    db.run("CREATE TABLE notes (id int, body text, stamp timestamp)")
    call(db, "create_domain", "d")
    call(db, "add_query_source", "d", "notes", query, ["id"], ["body"])
    build(db)
    db.run("SET TimeZone = 'Etc/GMT+12'; INSERT INTO notes VALUES (1, 'apple', now())")
    assert sync(db) == dict(read=1, inserted=1)


def test_the_caller_writes_after_its_own_sync(db):
    index_stamped(db)
    db.run(f"BEGIN; {OUTLAST_MARGIN}")
    touch(db, 1, "mine")
    assert changes(sync(db)) == dict(updated=1)
    touch(db, 2, "mine")
    db.run("COMMIT")
    assert changes(sync(db)) == dict(updated=1)


def test_the_watermark_moves_only_when_the_run_commits(db):
    index_stamped(db)
    touch(db, 1, "new")
    db.run(OUTLAST_MARGIN)
    db.run("BEGIN")
    assert sync(db) == dict(read=1, updated=1)
    db.run("ROLLBACK")
    assert sync(db) == dict(read=1, updated=1)


@pytest.mark.parametrize("stamp_type", ["timestamptz(0)", "timestamp(0)", "date"])
def test_many_rows_share_the_watermarks_stamp(db, stamp_type):
    """A coarse column stamps a row with a time before the run that came before it."""
    index_stamped(db, stamp_type)
    for batch in range(1, 31):
        db.run("INSERT INTO notes SELECT %s * 1000 + n, 'tie' FROM generate_series(1, 50) n", batch)
        assert changes(sync(db)) == dict(inserted=50)
        db.run("SELECT pg_sleep(0.03)")


def test_overlap_allows_for_an_applications_slow_clock(db):
    index_stamped(db, overlap=None, deleted_query="SELECT 0 AS id WHERE false")
    db.run("UPDATE notes SET body = 'new', stamp = now() - interval '30 s' WHERE id = 1")
    db.run("UPDATE notes SET body = 'new', stamp = now() - interval '1 h' WHERE id = 2")
    assert sync(db) == dict(read=1, updated=1)
    assert [problem.key for problem in call(db, "verify", "d")] == ["2"]
    assert changes(sync(db, rescan=True)) == dict(updated=1)


def test_an_overlap_longer_than_the_calendar(db):
    index_stamped(db, overlap="1000000 years")
    db.run("UPDATE notes SET body = 'new', stamp = '1980-01-01' WHERE id = 1")
    assert changes(sync(db)) == dict(updated=1)


@pytest.mark.parametrize("stamp_type", ["timestamptz", "timestamp", "date"])
def test_time_zones_and_date_styles_change_between_runs(db, connect, stamp_type):
    db.run(
        f"CREATE TABLE notes (day date PRIMARY KEY, body text, stamp {stamp_type} DEFAULT now())"
    )
    db.run("INSERT INTO notes VALUES ('2026-03-04', 'first'), ('2026-04-03', 'other')")
    define(db, timestamp_column="stamp", overlap="0")
    build(db)
    writer = connect()
    zones = ["Pacific/Kiritimati", "Etc/GMT+12", "UTC", "Etc/GMT+12", "Pacific/Kiritimati"]
    for number, (zone, style) in enumerate(zip(zones, ["SQL, DMY", "German", "SQL, MDY"] * 2)):
        db.run("SET TimeZone = %s; SET DateStyle = %s", zone, style)
        writer.run("SET TimeZone = %s", zones[number - 3])
        writer.run("UPDATE notes SET body = %s, stamp = now() WHERE day = '2026-03-04'", number)
        assert changes(sync(db)) == dict(updated=1)
        assert hits(db, str(number)) == ["2026-03-04"]
    assert_in_step(db)


def test_a_row_with_no_stamp_is_indexed(db):
    index_stamped(db, deleted_query="SELECT 0 AS id WHERE false")
    db.run("INSERT INTO notes VALUES (101, 'unstamped', NULL)")
    assert sync(db) == dict(read=1, inserted=1)
    db.run("UPDATE notes SET body = 'changed' WHERE id = 101")
    assert sync(db) == dict(read=1, updated=1)


@pytest.mark.parametrize("options", [{}, dict(deleted_query="SELECT 0 AS id WHERE false")])
def test_a_stamped_row_leaves_the_where_clause(db, options):
    index_stamped(db, timestamp_column="stamp", where_clause="body <> 'hidden'", **options)
    touch(db, 1, "hidden")
    assert changes(sync(db)) == dict(deleted=1)
    touch(db, 1, "back")
    assert changes(sync(db)) == dict(inserted=1)


def test_deleted_query_names_the_keys_to_look_at(db):
    db.run("CREATE TABLE graves (at timestamptz DEFAULT now(), id int)")
    index_stamped(db, deleted_query="SELECT * FROM graves WHERE at >= sync_index.last_build_time()")
    db.run(
        "DELETE FROM notes WHERE id IN (1, 2); INSERT INTO graves (id) VALUES (1), (1), (3), (0)"
    )
    assert changes(sync(db)) == dict(deleted=1)
    assert hits(db, "old")[:2] == [2, 3]  # 2 was not reported, and 3 is still there
    assert changes(sync(db, rescan=True)) == dict(deleted=1)


@pytest.mark.parametrize("track", ["timestamp", "checksum", "logical"])
def test_detect_deletes_off_keeps_documents_until_a_build(db, track):
    index_stamped(db, track=track, detect_deletes=False)
    db.run("DELETE FROM notes WHERE id > 1")
    assert changes(sync(db)) == changes(sync(db, rescan=True)) == {}
    assert len(hits(db, "old")) == 100
    build(db)
    assert hits(db, "old") == [1]


def test_an_append_only_domain(db):
    index_stamped(db, detect_deletes=False)
    call(db, "alter_domain", "d", drop_before_build=False)
    db.run("DELETE FROM notes WHERE id > 2; INSERT INTO notes VALUES (101, 'new')")
    touch(db, 1, "new")
    assert changes(build(db)) == dict(inserted=1, updated=1)
    assert (len(hits(db, "old")), hits(db, "new")) == (99, [1, 101])

    call(db, "drop_data", "d")
    assert changes(sync(db)) == dict(inserted=3)  # so the last build time was forgotten
