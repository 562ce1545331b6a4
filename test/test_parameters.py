"""The user's own windows, run parameters, and change tables."""

import json

import pytest
from domains import (
    SYNC,
    Gate,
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
from throwaway import wait_until

EPOCH = "extract(epoch FROM stamp)"


def params(**values):
    return json.dumps(values)


@pytest.mark.parametrize(
    "window",
    [
        "stamp >= sync_index.last_build_time()",
        "stamp >= last_build_time() AND stamp <= build_time()",
        f"floor({EPOCH}) BETWEEN %%LAST_SCAN_TIMESTAMP%% AND %%TIMESTAMP%%",
        f"floor({EPOCH} * 1000) BETWEEN %%LAST_SCAN_TIMESTAMP_MS%% AND %%TIMESTAMP_MS%%",
    ],
)
@pytest.mark.parametrize("given_as", ["where_clause", "query"])
def test_absence_from_a_window_deletes_nothing(db, window, given_as):
    db.run("CREATE TABLE notes (id int PRIMARY KEY, body text, stamp timestamptz DEFAULT now())")
    db.run("INSERT INTO notes SELECT n, 'old', '2020-01-01' FROM generate_series(1, 3) AS n")
    if given_as == "query":
        call(db, "create_domain", "d")
        query = f"SELECT id, body FROM notes WHERE {window}"
        call(db, "add_query_source", "d", "notes", query, ["id"], ["body"])
    else:
        define(db, where_clause=window)
    assert build(db)["inserted"] == 3
    assert tracking(db) == "timestamp"

    db.run("INSERT INTO notes VALUES (4, 'new'); DELETE FROM notes WHERE id = 1")
    assert sync(db) == dict(read=1, inserted=1, deleted=1)
    assert hits(db, "old new") == [2, 3, 4]
    assert sync(db, rescan=True) == dict(read=3, unchanged=3, rescanned=["notes"])
    assert_in_step(db)


def test_the_two_times(db):
    db.run("CREATE TABLE seen (n serial, last timestamptz, last_ms bigint, this timestamptz)")
    record = """INSERT INTO seen (last, last_ms, this)
                VALUES (last_build_time(), %%LAST_SCAN_TIMESTAMP_MS%%, build_time())"""
    index_notes(db, pre_sql=record, where_clause="now() >= last_build_time()", overlap="1 hour")
    sync(db)
    build(db)
    first, second, third = db.run(
        """SELECT last = '-infinity' AS is_open, last_ms, this, CASE WHEN isfinite(last) THEN
               extract(epoch FROM lag(this) OVER (ORDER BY n) - last) END AS seconds_behind
           FROM seen ORDER BY n"""
    )
    assert (first.is_open, first.last_ms, second.is_open, third.is_open) == (True, 0, False, True)
    assert 3599 < second.seconds_behind < 3700
    started = db.column("SELECT started_at FROM sync_index.runs ORDER BY id")
    assert (first.this, third.this) == (started[0], started[-1])


def test_a_marker_in_a_string_or_a_comment_stays_as_it_is(db):
    index_notes(
        db,
        where_clause="""length('%%TIMESTAMP%%' || $$%%TIMESTAMP%%$$ || E'\\'%%TIMESTAMP%%') = 40
                        /* %%LAST_SCAN_TIMESTAMP%% */ -- %%LAST_SCAN_TIMESTAMP%%""",
    )
    assert tracking(db) == "logical"


def test_a_param_lasts_until_it_changes_which_rescans(db):
    db.run("CREATE TABLE notes (id int PRIMARY KEY, body text, tenant text)")
    db.run("INSERT INTO notes VALUES (1, 'apple', 'a'), (2, 'apple', 'b')")
    define(db, where_clause="tenant = param('tenant')")
    with raises("42P02", "tenant"):
        build(db)
    assert db.run("SELECT * FROM sync_index.runs") == []

    build(db, params=params(tenant="a"))
    assert (tracking(db), hits(db, "apple")) == ("logical", [1])
    db.run("INSERT INTO notes VALUES (3, 'apple', 'a'), (4, 'apple', 'b')")
    assert sync(db) == dict(read=1, inserted=1)
    assert sync(db, params=params(tenant="a")) == {}
    assert_in_step(db)
    assert sync(db, params=params(tenant="b")) == dict(
        read=2, inserted=2, deleted=2, rescanned=["notes"]
    )

    db.run("BEGIN")
    sync(db, params=params(tenant="a"))
    db.run("ROLLBACK")
    build(db)
    assert hits(db, "apple") == [2, 4]


def test_a_params_value_stays_text(db):
    value = "x' OR true --"
    db.run("CREATE TABLE notes (id int PRIMARY KEY, body text, tenant text)")
    db.run("INSERT INTO notes VALUES (1, 'apple', 'x'), (2, 'apple', %s)", value)
    define(db, where_clause="tenant = param('tenant')")
    build(db, params=params(tenant=value))
    assert hits(db, "apple") == [2]


def test_the_last_build_time_cannot_hide_in_a_view(db):
    db.run("CREATE TABLE notes AS SELECT 1 AS id, 'apple' AS body, now() AS stamp")
    db.run("CREATE VIEW recent AS SELECT * FROM notes WHERE stamp >= sync_index.last_build_time()")
    with raises("55000", "last_build_time"):
        define(db, "recent", key=["id"])
        build(db)


class TestChangeTable:
    TABLE = "CREATE TABLE feed (n serial PRIMARY KEY, id int, body text, gone bool DEFAULT false)"
    OPTIONS = dict(
        key=["id"],
        timestamp_column="n",
        where_clause="NOT gone",
        deleted_query="SELECT id FROM feed WHERE gone",
        post_sql="DELETE FROM feed",
    )

    @pytest.fixture
    def gate(self, db):
        gate = Gate(db)
        db.run(self.TABLE)
        define(db, "feed", [gate.FIELD], **self.OPTIONS)
        self.feed(db, (1, "apple"), (2, "banana"))
        assert changes(build(db)) == dict(inserted=2)
        return gate

    def feed(self, db, *entries):
        """An entry with no body says that its key is gone."""
        for key, body in entries:
            db.run("INSERT INTO feed (id, body, gone) VALUES (%s, %s, %s)", key, body, not body)

    def test_documents_outlive_their_rows(self, db, gate):
        assert db.value("SELECT count(*) FROM feed") == 0
        assert [changes(sync(db)), changes(sync(db, rescan=True)), changes(build(db))] == [{}] * 3
        call(db, "alter_domain", "d", language="simple")
        sync(db)
        assert hits(db, "banana") == [2]
        assert_in_step(db)
        call(db, "drop_data", "d")
        assert hits(db, "banana") == []

    def test_the_latest_entry_of_a_key_wins(self, db, gate):
        self.feed(db, (1, "first"), (1, "second"), (2, None), (2, "reborn"))
        self.feed(db, (3, "fleeting"), (3, None))
        assert changes(sync(db)) == dict(updated=2)
        assert (hits(db, "second reborn"), hits(db, "first fleeting")) == ([1, 2], [])
        self.feed(db, (1, "third"), (1, None))
        assert changes(sync(db)) == dict(deleted=1)

    def test_a_row_that_commits_during_a_run_is_not_cleaned_up_unread(self, db, connect, gate):
        runner, slow = connect(), connect()
        slow.run("BEGIN")
        self.feed(slow, (3, "slow"))
        self.feed(db, (4, "gate"))
        with gate.holding(runner, SYNC):
            slow.run("COMMIT")
            self.feed(db, (1, None))
        assert changes(summary(*runner.result())) == dict(inserted=1)
        assert db.column("SELECT id FROM feed ORDER BY id") == [1, 3]
        assert changes(sync(db)) == dict(inserted=1, deleted=1)

    def test_what_pre_sql_writes_is_read(self, db, gate):
        pre_sql = "INSERT INTO feed (id, body) VALUES (5, 'staged')"
        define(db, "feed", [gate.FIELD], replace=True, pre_sql=pre_sql, **self.OPTIONS)
        assert changes(sync(db)) == dict(inserted=1)
        assert hits(db, "staged apple") == [1, 5]
        assert db.value("SELECT count(*) FROM feed") == 0

    def test_verify_consumes_nothing(self, db, gate):
        self.feed(db, (3, "cherry"))
        call(db, "verify", "d")
        assert changes(sync(db)) == dict(inserted=1)

    def test_a_row_that_fails_fails_the_run(self, db):
        db.run(self.TABLE)
        define(db, "feed", ["(body::int + 1)::text AS body"], **self.OPTIONS)
        self.feed(db, (1, "41"), (2, "not a number"))
        with raises("22P02"):
            sync(db)
        assert db.value("SELECT count(*) FROM feed") == 2

    def test_a_key_that_comes_twice_needs_an_order(self, db):
        db.run(self.TABLE)
        define(db, "feed", key=["id"], post_sql="DELETE FROM feed")
        self.feed(db, (1, "first"), (1, "second"))
        with raises("23505"):
            sync(db)

    def test_rules_act_on_post_sql(self, db, connect):
        db.run(self.TABLE + "; CREATE TABLE archive (body text)")
        db.run(
            """CREATE RULE tell AS ON DELETE TO feed
               DO ALSO (INSERT INTO archive VALUES (old.body); NOTIFY emptied)"""
        )
        listener = connect()
        listener.run("LISTEN emptied")
        define(db, "feed", **self.OPTIONS)
        self.feed(db, (1, "apple"))
        assert changes(sync(db)) == dict(inserted=1)
        assert db.column("TABLE archive") == ["apple"]
        received = listener._connection.notifies
        wait_until(lambda: listener.run("SELECT 1") and received, "it is notified")
        assert len(received) == 1
