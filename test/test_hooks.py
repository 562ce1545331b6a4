"""alter_domain, and the functions that a run calls."""

import pytest
from domains import (
    CHANGE,
    NOTES,
    assert_follows_the_wal,
    build,
    call,
    changes,
    define,
    hits,
    index_notes,
    raises,
    sync,
)

RUN_HOOKS = ["before_build", "after_build", "after_drop_data"]


def set_hook(db, hook, body):
    arguments = "source text, key text, action text"
    if hook in RUN_HOOKS:
        arguments = "domain text, run sync_index.run"
    db.run(
        f"""CREATE OR REPLACE FUNCTION {hook}({arguments}) RETURNS void LANGUAGE plpgsql
            AS $$ BEGIN {body}; END $$"""
    )
    call(db, "alter_domain", "d", **{hook: hook})


@pytest.fixture
def calls(db):
    """The domain on notes, and a function that returns and empties the table `calls`."""
    index_notes(db)
    db.run("CREATE TABLE calls (n serial, said text)")
    return lambda: db.column(
        "WITH taken AS (DELETE FROM calls RETURNING *) SELECT said FROM taken ORDER BY n"
    )


def say(*values):
    return f"INSERT INTO calls (said) VALUES (concat_ws(' ', {', '.join(values)}))"


def test_hooks_are_given_the_domain_and_the_run(db, calls):
    set_hook(db, "before_build", say("'before'", "domain", "run.kind"))
    set_hook(db, "after_build", say("'after'", "run.kind", "run.inserted", "run.updated"))
    set_hook(db, "after_drop_data", say("'dropped'", "domain", "run.deleted"))
    build(db)
    assert calls() == ["before d build", "after build 3 0"]
    db.run(CHANGE)
    assert sync(db) == dict(read=1, updated=1)
    assert calls() == ["before d sync", "after sync 0 1"]
    call(db, "verify", "d")
    call(db, "drop_data", "d")
    assert calls() == ["dropped d 3"]

    call(db, "alter_domain", "d", reset=RUN_HOOKS)
    sync(db)
    assert calls() == []


def test_on_change_is_given_each_changed_document(db, calls):
    set_hook(db, "on_change", say("source", "key", "action"))
    db.run(CHANGE + "; DELETE FROM notes WHERE id = 2; INSERT INTO notes VALUES (4, 'damson')")
    db.run("UPDATE notes SET status = 'closed' WHERE id = 3")
    sync(db)
    assert sorted(calls()) == ["notes 1 updated", "notes 2 deleted", "notes 4 inserted"]
    db.run("TRUNCATE notes")
    sync(db)
    assert sorted(calls()) == ["notes 1 deleted", "notes 3 deleted", "notes 4 deleted"]


def test_what_before_build_writes_is_indexed_and_after_build_can_search_it(db, calls):
    set_hook(db, "before_build", CHANGE)
    set_hook(db, "after_build", say("(SELECT key FROM sync_index.search('d', 'apricot'))"))
    assert changes(sync(db)) == dict(updated=1)
    assert calls() == ["1"]


@pytest.mark.parametrize("hook", ["after_build", "on_change"])
def test_a_hooks_write_to_the_source_is_found_by_the_next_sync(db, calls, hook):
    set_hook(db, hook, "UPDATE notes SET body = 'hooked' WHERE id = 3")
    db.run(CHANGE)
    sync(db)
    sync(db)
    assert hits(db, "hooked") == [3]


@pytest.mark.parametrize("hook", ["before_build", "after_build", "on_change"])
@pytest.mark.parametrize(
    "body, sqlstate, words",
    [
        ("RAISE 'no thanks'", "P0001", "no thanks"),
        ("PERFORM sync_index.sync('d')", "55", '"d"'),
        ("PERFORM sync_index.drop_domain('d')", "55", '"d"'),
    ],
    ids=["raises", "syncs", "drops"],
)
def test_a_hook_that_fails_fails_the_run_and_loses_nothing(db, calls, hook, body, sqlstate, words):
    set_hook(db, hook, body)
    db.run(CHANGE)
    with raises(sqlstate, words):
        sync(db)
    assert hits(db, "apple") == [1]
    call(db, "alter_domain", "d", reset=[hook])
    assert sync(db) == dict(read=1, updated=1)


@pytest.mark.parametrize("hook", ["before_build", "after_build", "on_change"])
def test_a_hook_may_sync_another_domain(db, calls, hook):
    define(db, domain="other")
    build(db, "other")
    set_hook(db, hook, "PERFORM sync_index.sync('other')")
    db.run(CHANGE)
    assert changes(sync(db)) == dict(updated=1)
    assert hits(db, "apricot") == hits(db, "apricot", "other") == [1]
    assert_follows_the_wal(db)


def test_a_hook_that_catches_an_error(db, calls):
    set_hook(db, "on_change", f"PERFORM 1 / 0; EXCEPTION WHEN OTHERS THEN {say('key')}")
    db.run("INSERT INTO notes SELECT n, md5(n::text) FROM generate_series(4, 3003) AS n")
    assert sync(db) == dict(read=3000, inserted=3000)
    assert len(calls()) == 3000


@pytest.mark.parametrize("has_join", [False, True])
@pytest.mark.parametrize(
    "change", ["id TYPE text", "body TYPE int USING 7", "status TYPE int USING 7"]
)
def test_a_hook_that_changes_a_type_fails_the_run(db, calls, change, has_join):
    db.run("ALTER TABLE notes ALTER status DROP DEFAULT")
    define(db, attributes=["status"], replace=True)
    if has_join:
        call(db, "add_join", "d", "notes", "calls", [], key=["n"], join_on="calls.n = 0")
    set_hook(db, "before_build", f"ALTER TABLE notes ALTER {change}")
    with raises("55006", change.split()[0], "changed during the run"):
        sync(db)


def test_a_hook_creates_tables_in_public(db, calls):
    set_hook(db, "after_build", "CREATE TABLE last_run AS SELECT run.kind")
    sync(db)
    assert db.value("SELECT kind FROM public.last_run") == "sync"


def test_a_hook_must_be_a_function_that_fits(db, calls):
    for name in ["missing", "lower"]:
        with raises("42883", name, "after_build"):
            call(db, "alter_domain", "d", after_build=name)
    with raises("22023", "nonsense"):
        call(db, "alter_domain", "d", reset=["nonsense"])


def test_giving_a_domain_away(db, connect, calls):
    db.run("CREATE ROLE alice LOGIN; CREATE ROLE bob; GRANT ALL ON notes, calls TO alice, bob")
    db.run("GRANT ALL ON calls_n_seq TO alice, bob")
    set_hook(db, "after_build", say("current_user"))
    call(db, "alter_domain", "d", owner="alice")
    sync(db)
    alice = connect("alice")
    with raises("42501", "bob"):
        call(alice, "alter_domain", "d", owner="bob")
    db.run("GRANT bob TO alice")
    call(alice, "alter_domain", "d", owner="bob")
    sync(alice)
    assert calls() == ["alice", "bob"]


def test_a_new_language_takes_effect_at_the_next_run(db):
    db.run(NOTES)
    define(db)
    build(db)
    call(db, "alter_domain", "d", language="simple")
    assert hits(db, "apples") == [1]
    assert changes(sync(db)) == dict(updated=3)
    assert (hits(db, "apples"), hits(db, "apple")) == ([], [1])
    call(db, "alter_domain", "d", reset=["language"])
    sync(db)
    assert hits(db, "apples") == [1]
