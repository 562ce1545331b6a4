"""Who may define, run and search a domain, and as whom its SQL runs."""

import pytest
from domains import (
    NOTES,
    assert_follows_the_wal,
    build,
    call,
    changes,
    define,
    hits,
    raises,
    slots,
    sync,
)

DENIED = "42501"


@pytest.fixture
def alice(db, connect):
    """The owner of the database and of a built domain. She may only read and update notes."""
    db.run(NOTES + "; CREATE ROLE alice LOGIN; GRANT SELECT, UPDATE ON notes TO alice")
    db.run(f"ALTER DATABASE {db.database} OWNER TO alice")
    session = connect("alice")
    define(session, fields=["body", "status"])
    build(session)
    return session


@pytest.fixture
def bob(db, connect):
    db.run("CREATE ROLE bob LOGIN")
    return connect("bob")


def test_an_owner_needs_no_replication_right(db, alice):
    assert_follows_the_wal(alice)
    call(alice, "drop_domain", "d")
    assert slots(db) == []


def test_creating_a_domain_needs_a_grant(db, bob):
    with raises(DENIED):
        call(bob, "create_domain", "mine")
    db.run("GRANT EXECUTE ON FUNCTION sync_index.create_domain TO bob")
    call(bob, "create_domain", "mine")
    assert bob.value("SELECT owner::text FROM sync_index.domains") == "bob"


def test_all_but_searching_is_for_members_of_the_owner(db, alice, bob):
    db.run("GRANT SELECT ON notes TO bob")
    assert hits(bob, "apple") == [1]
    for function in ["build", "sync", "optimize", "drop_data", "verify", "drop_domain"]:
        with raises(DENIED):
            call(bob, function, "d")
    with raises(DENIED):
        call(bob, "add_source", "d", "notes", ["body"], name="more")
    with raises(DENIED):
        call(bob, "drop_source", "d", "notes")
    for view in ["domains", "sources", "runs"]:
        assert bob.run(f"SELECT * FROM sync_index.{view}") == []

    db.run("GRANT alice TO bob")
    assert sync(bob) == {}
    assert bob.column("SELECT domain FROM sync_index.domains") == ["d"]


def test_the_extensions_tables_are_closed(db, alice):
    tables = db.column(
        """SELECT oid::regclass::text FROM pg_class
           WHERE relnamespace = 'sync_index'::regnamespace AND relkind = 'r'"""
    )
    assert any("queue_" in table for table in tables)
    any_right = "SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER"
    for table in tables:
        assert not alice.value("SELECT has_table_privilege(%s, %s)", table, any_right), table


def test_the_queue_bound_is_for_superusers(alice):
    with raises(DENIED):
        alice.run("SET sync_index.max_queue_size = '1GB'")


def test_a_search_covers_only_the_columns_that_the_caller_may_read(db, alice, bob):
    with raises(DENIED):
        hits(bob, "apple")
    db.run("GRANT SELECT (status) ON notes TO bob")
    with raises(DENIED):  # hits would show the key
        hits(bob, "open")
    db.run("GRANT SELECT (id) ON notes TO bob")
    assert hits(bob, "apple") == []
    assert hits(bob, "open -apple") == [1, 2, 3]
    db.run("REVOKE SELECT (id, status) ON notes FROM bob")
    with raises(DENIED):
        hits(bob, "open")


def test_a_where_clause_does_not_reveal_a_hidden_column(db, alice, bob):
    define(alice, where_clause="status = 'open'", replace=True)
    sync(alice)
    db.run("GRANT SELECT (id, body) ON notes TO bob")
    with raises(DENIED):
        hits(bob, "apple")


def test_a_run_has_the_owners_rights_whoever_calls_it(db, alice):
    db.run("REVOKE SELECT ON notes FROM alice; UPDATE notes SET body = 'secret' WHERE id = 1")
    with raises(DENIED, "notes"):
        sync(db)
    db.run("GRANT SELECT ON notes TO alice")
    assert changes(sync(db)) == dict(updated=1)


def test_source_sql_runs_as_the_owner(db, alice):
    define(alice, fields=["current_user::text AS who"], replace=True)
    sync(db)
    assert (hits(db, "alice"), hits(db, "postgres")) == ([1, 2, 3], [])
    assert db.value("SELECT current_user") == "postgres"


def test_source_sql_cannot_take_the_callers_role(db, alice):
    define(alice, fields=["set_config('role', 'postgres', false) AS who"], replace=True)
    with raises(DENIED):
        sync(db)


def test_a_callers_search_path_and_temporary_objects_change_nothing(db, alice):
    alice.run("CREATE FUNCTION shout(text) RETURNS text IMMUTABLE RETURN $1 || ' loud'")
    define(alice, fields=["shout(body) AS body"], where_clause="id > 1", replace=True)
    db.run(
        """CREATE SCHEMA other;
           CREATE FUNCTION other.shout(text) RETURNS text RETURN 'wrong';
           CREATE FUNCTION other.never(int, int) RETURNS bool RETURN false;
           CREATE OPERATOR other.> (LEFTARG = int, RIGHTARG = int, FUNCTION = other.never);
           CREATE TEMP TABLE notes AS SELECT 9 AS id, 'wrong' AS body;
           SET search_path = pg_temp, other, pg_catalog"""
    )
    sync(db)
    assert (hits(db, "loud"), hits(db, "wrong")) == ([2, 3], [])
    assert db.value("SHOW search_path") == "pg_temp, other, pg_catalog"


def test_a_callers_custom_settings_change_nothing(db, alice):
    define(
        alice, where_clause="current_setting('app.hide', true) IS DISTINCT FROM body", replace=True
    )
    db.run("SET app.hide = 'apple'")
    sync(db)
    assert hits(db, "apple") == [1]
    assert db.value("SHOW app.hide") == "apple"


def test_a_setting_that_only_the_caller_has_is_null(db, alice, connect):
    db.run(
        """CREATE VIEW mine AS SELECT * FROM notes
           WHERE body = coalesce(current_setting('app.word', true), body);
           GRANT SELECT ON mine TO alice"""
    )
    define(alice, "mine", domain="view", key=["id"])
    for statement in ["SET app.word = 'apple'", "RESET app.word"]:
        db.run(statement)
        assert build(db, "view")["inserted"] == 3
    db.run(f"ALTER DATABASE {db.database} SET app.word = 'banana'")
    caller = connect()
    caller.run("SET app.word = 'apple'")
    sync(caller, "view")
    assert hits(caller, "*", "view") == [2]


def test_a_build_that_a_policy_would_cut_short_is_an_error(db, alice):
    db.run("ALTER TABLE notes ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON notes USING (id = 1)")
    with raises(DENIED, "BYPASSRLS"):
        build(alice)
    db.run("ALTER ROLE alice BYPASSRLS")
    assert build(alice)["inserted"] == 3
