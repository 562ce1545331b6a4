"""The log of runs, notifications, status, pending and the report."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import pytest
from domains import BUILD, NOTES, Gate, build, call, define, index_notes, raises, sync
from throwaway import wait_until


def health(db):
    return db.value("SELECT health FROM sync_index.status")


def test_counts_reconcile_for_each_source(db):
    index_notes(db)
    define(db, name="some", where_clause="id > 1")
    sync(db)
    db.run("DELETE FROM notes WHERE id = 1; UPDATE notes SET body = 'date' WHERE id = 2")
    (run,) = call(db, "sync", "d")
    nothing = dict(read=0, inserted=0, updated=0, unchanged=0, failed=0, deleted=0)
    assert run.sources == {
        "notes": {**nothing, "read": 1, "updated": 1, "deleted": 1, "documents": 2},
        "some": {**nothing, "read": 1, "updated": 1, "documents": 2},
    }
    assert (run.read, run.deleted, run.documents) == (2, 1, 4)
    assert db.row("SELECT * FROM sync_index.runs WHERE id = %s", run.id) == run


def test_counts_stay_exact_under_concurrent_runs(db, connect):
    db.run("CREATE TABLE notes (id serial PRIMARY KEY, body text)")
    domains = ["a", "b", "c", "e"]
    for domain in domains:
        define(db, domain=domain)
        build(db, domain)

    def work(domain):
        session = connect()
        for _ in range(25):
            session.run("INSERT INTO notes (body) VALUES ('x'), ('y')")
            sync(session, domain)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, domains))
    db.run("CALL sync_index.refresh()")
    totals = "SELECT sum(inserted), sum(updated + deleted) FROM sync_index.runs GROUP BY domain"
    assert db.run(totals) == [(200, 0)] * 4


def test_a_mismatch_is_recorded_and_heals(db):
    index_notes(db)
    db.run("UPDATE sync_index.source_state SET documents = 5")
    (run,) = call(db, "sync", "d")
    assert (run.state, health(db)) == ("mismatch", "mismatch")
    assert "add up to 5 documents, and the index has 3" in run.error
    assert sync(db) == dict(read=3, unchanged=3, rescanned=["notes"])
    assert health(db) == "ok"


def test_idle_runs_do_not_flood_the_log(db):
    index_notes(db)
    ids = [call(db, "sync", "d")[0].id for _ in range(20)]
    assert db.column("SELECT id FROM sync_index.runs ORDER BY id") == [1, ids[-1]]


def test_the_log_is_bounded_and_can_be_archived(db):
    index_notes(db)
    db.run("SELECT sync_index.optimize('d') FROM generate_series(1, 1100)")
    assert db.row("SELECT count(*), min(id) FROM sync_index.runs") == (1000, 102)
    assert call(db, "purge_runs", "1 day") == []
    db.run("CREATE TABLE archive AS SELECT * FROM sync_index.purge_runs('0')")
    assert db.value("SELECT count(DISTINCT id) FROM archive") == 1000
    assert db.run("SELECT * FROM sync_index.runs") == []
    assert sync(db) == {}


def test_purging_passes_over_a_domain_that_is_being_dropped(db, connect):
    index_notes(db)
    purger = connect()
    db.run("BEGIN; SELECT sync_index.drop_domain('d')")
    purger.send("SELECT * FROM sync_index.purge_runs('0')")
    purger.wait_until_blocked()
    db.run("COMMIT")
    assert purger.result() == []


def test_a_run_that_changed_something_notifies_at_commit(db, connect):
    index_notes(db)
    listener = connect()
    listener.run("LISTEN sync_index")
    sync(db)
    db.run("BEGIN; SAVEPOINT s; DELETE FROM notes; SELECT sync_index.sync('d'); ROLLBACK TO s")
    db.run("UPDATE notes SET body = 'date'")
    (run,) = call(db, "sync", "d")
    db.run("COMMIT")
    received = listener._connection.notifies
    wait_until(lambda: listener.run("SELECT 1") and received, "it is notified")
    assert [message.payload for message in received] == [str(run.id)]


def test_pending_consumes_nothing(db):
    db.run(NOTES)
    define(db)
    assert call(db, "pending", "d") == [("notes", None, None)]
    assert health(db) == "not built"
    build(db)
    define(db, domain="other")
    db.run("UPDATE notes SET body = 'queued' WHERE id = 1")
    build(db, "other")
    db.run("UPDATE notes SET body = 'in the WAL' WHERE id < 3")
    for _ in range(2):
        assert call(db, "pending", "d") == [("notes", None, "1"), ("notes", None, "2")]
    status = db.row("SELECT * FROM sync_index.status WHERE domain = 'd'")
    assert (status.health, status.pending, status.documents) == ("ok", 2, 3)
    assert status.retained_wal > 0 and status.bytes > 0
    assert sync(db) == dict(read=2, updated=2)
    assert call(db, "pending", "d") == []
    db.run("TRUNCATE notes")
    assert call(db, "pending", "d") == [("notes", None, None)]


def test_status_names_a_broken_definition(db):
    index_notes(db)
    db.run("ALTER TABLE notes DROP body")
    status = db.row("SELECT health, problem FROM sync_index.status")
    assert status.health == "broken" and "notes.body" in status.problem


def test_status_names_a_language_that_is_gone(db):
    db.run("CREATE TEXT SEARCH CONFIGURATION mine (COPY = english)")
    call(db, "create_domain", "d", language="mine")
    index_notes(db)
    db.run("DROP TEXT SEARCH CONFIGURATION mine")
    status = db.row("SELECT health, problem FROM sync_index.status")
    assert status.health == "broken" and "public.mine" in status.problem


def test_the_views_do_not_wait_for_a_locked_table(db, connect):
    index_notes(db)
    migration = connect()
    migration.run("BEGIN; LOCK notes")
    assert health(db) == "ok"
    assert "locked" in db.value("SELECT reason FROM sync_index.sources")


def test_status_warns_before_the_slot_is_lost(new_server, new_database):
    db = new_database(new_server(max_slot_wal_keep_size="40MB"))
    index_notes(db)
    db.run("CREATE TABLE other AS SELECT repeat('x', 1000) FROM generate_series(1, 24000)")
    assert health(db) == "behind"
    wait_until(lambda: sync(db) == {} and health(db) == "ok", "the WAL is given up")


def test_status_is_for_the_owner(db, connect):
    index_notes(db)
    db.run("CREATE ROLE alice LOGIN")
    alice = connect("alice")
    for view in ["status", "errors", "runs"]:
        assert alice.run(f"SELECT * FROM sync_index.{view}") == []
    assert call(alice, "purge_runs", "0") == []
    assert ">d</td>" in db.value("SELECT sync_index.report()")
    assert ">d</td>" not in alice.value("SELECT sync_index.report()")
    with raises("42501"):
        call(alice, "pending", "d")


def test_a_long_run_shows_its_progress(db, connect):
    db.run(NOTES + "; ANALYZE notes")
    db.run("UPDATE notes SET body = 'gate' WHERE id = 1")
    gate = Gate(db)
    define(db, fields=[Gate.FIELD])
    runner = connect()
    with gate.holding(runner, BUILD):
        shown = db.row("SELECT running_pid, rows_expected FROM sync_index.status")
        assert shown == (runner.pid, 3)
        old_enough = "SELECT running_since < now() - interval '2.2 s' FROM sync_index.status"
        wait_until(lambda: db.value(old_enough), "it has run for a while")
    runner.result()
    assert 'domain "d": 3 rows read of about 3' in runner.notices[0]
    assert db.value("SELECT running_pid FROM sync_index.status") is None


HOSTILE = "<script>document.title='x'</script><img src=x>\"'&amp;"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def report(db):
    db.run("CREATE TABLE notes (id text PRIMARY KEY, body text)")
    db.run("INSERT INTO notes VALUES (%s, %s), ('fine', '1')", HOSTILE, HOSTILE)
    define(db, domain=HOSTILE, name=HOSTILE, fields=["body::int AS number"])
    build(db, HOSTILE)
    return db.value("SELECT sync_index.report()")


def assert_shows_text(html):
    page = Page(html)
    assert {"table", "svg", "rect"} <= page.tags
    assert not {"script", "img", "link"} & page.tags
    assert page.texts.count(HOSTILE) == 5  # three times the domain, the source and the key
    assert "row errors" in page.texts


def test_the_report_keeps_text_as_text(report):
    assert_shows_text(report)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_in_a_browser(report, tmp_path):
    (tmp_path / "report.html").write_text(report)
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
               --disable-background-networking --disable-component-update""".split()
    flags += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={tmp_path}/profile"]
    command = ["chromium", *flags, (tmp_path / "report.html").as_uri()]
    assert_shows_text(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
