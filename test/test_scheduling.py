"""refresh, pg_cron and the background worker."""

import re
from pathlib import Path

import pytest
from domains import BUILD, CHANGE, NOTES, Gate, build, call, define, hits, index_notes, raises, sync
from throwaway import wait_until

REFRESH = "CALL sync_index.refresh()"
FAILING_HOOK = """
    CREATE TABLE switch AS SELECT 0 AS n;
    CREATE FUNCTION hook(text, bigint) RETURNS int LANGUAGE sql AS 'SELECT 1 / n FROM switch'
"""
WORKERS = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'sync_index worker'"


def states(db, domain="d"):
    return db.column("SELECT state FROM sync_index.runs WHERE domain = %s ORDER BY id", domain)


def status(db, domain="d"):
    return db.row("SELECT * FROM sync_index.status WHERE domain = %s", domain)


def becomes_searchable(db, word, key=1):
    db.run("UPDATE notes SET body = %s WHERE id = %s", word, key)
    wait_until(lambda: hits(db, word) == [key], f"{word} is found")


def test_refresh_records_a_failure_and_goes_on(db):
    db.run(NOTES + ";" + FAILING_HOOK)
    for domain in "def":
        define(db, domain=domain)
    call(db, "alter_domain", "e", after_build="hook")
    for _ in range(3):
        with raises("22012", 'domain "e"'):
            db.run(REFRESH)
    assert [hits(db, "apple", domain) for domain in "def"] == [[1], [], [1]]
    assert states(db, "e") == ["failed"]
    assert (status(db, "e").health, status(db, "e").last_error) == ("failing", "division by zero")
    db.run("UPDATE switch SET n = 1")
    db.run("CALL sync_index.refresh('e')")
    assert (states(db, "e"), status(db, "e").health) == (["failed", "succeeded"], "ok")


def test_refresh_records_a_cancellation(db, connect):
    db.run(NOTES + "; UPDATE notes SET body = 'gate'")
    gate, runner = Gate(db), connect()
    define(db, fields=[Gate.FIELD])
    with gate.holding(runner, REFRESH):
        runner.cancel()
        with raises("57014"):
            runner.result()
    assert states(db) == ["failed"]


def test_refresh_skips_a_busy_domain_and_other_roles(db, connect):
    index_notes(db)
    define(db, domain="e")
    db.run("CREATE ROLE alice LOGIN")
    connect("alice").run(REFRESH)
    with raises("42501"):
        connect("alice").run("CALL sync_index.refresh('d')")
    assert states(db, "e") == []
    holder = connect()
    holder.run("BEGIN; " + BUILD)
    db.run(REFRESH)
    assert (states(db), states(db, "e")) == (["succeeded"], ["succeeded"])


def test_refresh_commits_a_long_queue_in_parts(db):
    index_notes(db)
    db.run("INSERT INTO notes SELECT n, 'many' FROM generate_series(10, 70009) AS n")
    db.run("CALL sync_index.refresh('d', max_time => '0')")
    first = len(hits(db, "many"))
    assert 0 < first < 70000 and status(db).pending == 70000 - first
    db.run(REFRESH)
    parts = db.column("SELECT read FROM sync_index.runs WHERE kind = 'sync'")
    assert len(parts) > 2 and sum(parts) == len(hits(db, "many")) == 70000


def test_refresh_inside_a_transaction_is_part_of_it(db):
    index_notes(db)
    db.run("BEGIN; DELETE FROM notes")
    db.run(REFRESH)
    assert hits(db, "apple") == []
    db.run("ROLLBACK")
    assert hits(db, "apple") == [1]


def test_refresh_gives_way_to_ddl(db, connect):
    db.run(NOTES + "; UPDATE notes SET body = 'gate'")
    gate, runner = Gate(db), connect()
    define(db, fields=[Gate.FIELD])
    with gate.holding(runner, REFRESH):
        db.run("ALTER TABLE notes ADD extra int")
        runner.result()
    assert (states(db), status(db).last_error) == (["gave way"], None)
    db.run(REFRESH)
    assert hits(db, "gate") == [1, 2, 3]


def test_refresh_gives_way_while_it_is_still_taking_its_locks(db, connect):
    index_notes(db)
    db.run("CREATE TABLE memos (LIKE notes INCLUDING ALL)")
    define(db, "memos")
    runner = connect()
    runner.run("SET deadlock_timeout = '1 h'")
    db.run("SET deadlock_timeout = '1 h'; BEGIN; ALTER TABLE memos ADD extra int")
    runner.send(REFRESH)
    runner.wait_until_blocked()
    db.run("ALTER TABLE notes ADD extra int; COMMIT")
    runner.result()
    assert states(db) == ["succeeded", "gave way"]


def test_without_pg_cron_the_error_says_what_to_run(db):
    index_notes(db)
    with raises("55000", "shared_preload_libraries = pg_cron;", "CREATE EXTENSION pg_cron"):
        call(db, "schedule", "d", "* * * * *")
    assert call(db, "unschedule", "d") == [(False,)]


@pytest.fixture
def cron_server(db, new_server):
    if not db.value("SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_cron'"):
        pytest.skip("this PostgreSQL has no pg_cron")

    def make(in_workers="on"):
        server = new_server(
            shared_preload_libraries="pg_cron", **{"cron.use_background_workers": in_workers}
        )
        server.configure(**{"cron.host": server.folder})
        server.restart()
        server.connect().run("CREATE EXTENSION pg_cron; CREATE EXTENSION sync_index")
        return server

    return make


def test_pg_cron_runs_the_job_in_both_its_modes(cron_server, new_database):
    """pg_cron starts jobs once a minute, so all the cases wait for it together."""
    sessions = [cron_server(in_workers).connect() for in_workers in ["on", "off"]]
    for db in sessions:
        index_notes(db)
        call(db, "schedule", "d", "* * * * *")
    elsewhere = new_database(sessions[0].server)
    index_notes(elsewhere)
    with pytest.raises(Exception) as refusal:
        call(elsewhere, "schedule", "d", "* * * * *")
    sessions[0].run(re.search(r"SELECT cron\.schedule_in_database.*", str(refusal.value))[0])
    elsewhere.run(re.search(r"SELECT sync_index\.alter_domain.*", str(refusal.value))[0])
    assert elsewhere.value("SELECT max_lag::text FROM sync_index.domains") == "00:03:00"

    for db in [*sessions, elsewhere]:
        db.run("UPDATE notes SET body = 'scheduled'")
    for db in [*sessions, elsewhere]:
        wait_until(lambda: hits(db, "scheduled") == [1, 2, 3], "the job has run")


def test_a_domain_has_one_job(cron_server):
    server = cron_server()
    db = server.connect()
    db.run("CREATE ROLE alice LOGIN; GRANT USAGE ON SCHEMA cron TO alice")
    index_notes(db)
    db.run("GRANT SELECT ON notes TO alice")
    call(db, "alter_domain", "d", owner="alice")
    alice = server.connect(user="alice")
    jobs = "SELECT username, schedule, command FROM cron.job"

    call(db, "schedule", "d", "0 3 1 1 *")
    call(alice, "schedule", "d", "0 4 1 1 *")
    with raises("22023", "invalid schedule"):
        call(alice, "schedule", "d", "now and then")
    assert db.run(jobs) == [("alice", "0 4 1 1 *", "CALL sync_index.refresh('d')")]
    assert "schedule => '0 4 1 1 *'" in db.value("SELECT sync_index.definition('d')")
    assert (call(db, "unschedule", "d"), db.run(jobs)) == ([(True,)], [])
    call(db, "schedule", "d", "0 3 1 1 *")
    call(alice, "drop_domain", "d")
    assert db.run(jobs) == []


@pytest.mark.parametrize("drop", ["DROP EXTENSION sync_index", "DROP SCHEMA sync_index CASCADE"])
def test_the_jobs_go_with_the_extension(cron_server, drop):
    db = cron_server().connect()
    index_notes(db)
    call(db, "schedule", "d", "0 3 1 1 *")
    db.run("SELECT cron.schedule('unrelated', '0 3 1 1 *', 'SELECT 1')")
    db.run(f"BEGIN; SAVEPOINT s; {drop}; ROLLBACK TO s; COMMIT")
    db.run(f"BEGIN; {drop}; ROLLBACK")
    db.run("CREATE SCHEMA other; DROP SCHEMA other")
    assert db.value("SELECT count(*) FROM cron.job") == 2
    db.run(drop)
    assert db.column("SELECT jobname FROM cron.job") == ["unrelated"]


def pretend_last_run_was(db, ago):
    db.run("UPDATE sync_index.domain_state SET synced_at = now() - %s::interval", ago)
    db.run("UPDATE sync_index.domain_definition SET scheduled_at = now() - %s::interval", ago)


def test_status_notices_a_scheduler_that_has_stopped(cron_server):
    db = cron_server().connect()
    index_notes(db)
    db.run("UPDATE cron.job SET active = false")
    for schedule, on_time, late in [
        ("*/5 * * * *", "9 min", "11 min"),
        ("30 * * * *", "2 h", "3 h"),
        ("0 3 * * *", "2 days", "3 days"),
        ("0 3 * * 1", "14 days", "15 days"),
    ]:
        db.run("BEGIN")  # pg_cron never sees the job
        call(db, "schedule", "d", schedule)
        pretend_last_run_was(db, on_time)
        assert status(db).health == "ok"
        pretend_last_run_was(db, late)
        assert status(db).health == "stalled"
        db.run("ROLLBACK")
    call(db, "schedule", "d", "0 3 1 1 *")
    db.run("UPDATE cron.job SET active = false")
    assert (status(db).health, status(db).problem) == (
        "stalled",
        "its pg_cron job is missing or not active",
    )


def test_status_notices_a_run_that_is_stuck_behind_a_lock(cron_server):
    server = cron_server()
    db, migration, job = server.connect(), server.connect(), server.connect()
    index_notes(db)
    call(db, "schedule", "d", "0 0 30 2 *")  # a day that never comes
    migration.run("BEGIN; LOCK notes")
    job.send(REFRESH)
    job.wait_until_blocked()
    assert (status(db).health, status(db).running_pid) == ("ok", job.pid)
    pretend_last_run_was(db, "3 years")
    assert status(db)[1:3] == ("stalled", "its run is waiting for a lock")
    job.cancel()


def test_max_lag_notices_any_other_scheduler_that_has_stopped(db):
    index_notes(db)
    with raises("22023", "positive"):
        call(db, "alter_domain", "d", max_lag="-1 min")
    call(db, "alter_domain", "d", max_lag="10 min")
    assert "max_lag => " in db.value("SELECT sync_index.definition('d')")
    for ago, health in [("9 min", "ok"), ("11 min", "stalled")]:
        pretend_last_run_was(db, ago)
        assert status(db).health == health
    db.run(REFRESH)
    assert status(db).health == "ok"
    pretend_last_run_was(db, "1 year")
    call(db, "alter_domain", "d", reset=["max_lag"])
    assert status(db).health == "ok"


def test_sync_every_without_the_worker(db):
    index_notes(db)
    with raises("22023", "positive"):
        call(db, "alter_domain", "d", sync_every="0")
    call(db, "alter_domain", "d", sync_every="1 s")
    assert "shared_preload_libraries" in db.notices[-1]
    assert status(db).health == "stalled"
    call(db, "alter_domain", "d", reset=["sync_every"])
    assert status(db).health == "ok"


@pytest.fixture
def worker_server(new_server):
    return new_server(shared_preload_libraries="sync_index", max_worker_processes=4)


def test_the_worker_serves_every_database_and_wakes_on_commits(worker_server, new_database):
    """There are more databases than free worker processes."""
    sessions = [new_database(worker_server) for _ in range(4)]
    for db in sessions:
        db.run(NOTES)
        define(db)
        call(db, "alter_domain", "d", sync_every="1 hour")
    for db in sessions:
        wait_until(lambda: hits(db, "apple") == [1], "it is built")
        sync(db)
        becomes_searchable(db, "first")
    wait_until(lambda: db.value(WORKERS) == 0, "the idle workers have left")
    becomes_searchable(db, "second")
    worker_server.restart()
    becomes_searchable(worker_server.connect(db.database), "third")
    assert "ERROR" not in worker_server.log() and "WARNING" not in worker_server.log()


def test_commit_prepared_wakes_the_worker(worker_server, new_database):
    db = new_database(worker_server)
    index_notes(db)
    call(db, "alter_domain", "d", sync_every="1 hour")
    db.run(f"BEGIN; {CHANGE}; PREPARE TRANSACTION 'change'")
    becomes_searchable(db, "first", 2)
    wait_until(lambda: db.value(WORKERS) == 0, "the idle worker has left")
    db.run("COMMIT PREPARED 'change'")
    wait_until(lambda: hits(db, "apricot") == [1], "the change is found")


def test_the_worker_takes_over_on_a_promoted_standby(worker_server, new_server, new_database):
    db = new_database(worker_server)
    index_notes(db)
    call(db, "alter_domain", "d", sync_every="1 hour")
    standby = new_server("--standby-of", worker_server.name)
    reader = standby.connect(db.database)
    assert (status(reader).health, status(reader).documents) == ("ok", 3)
    assert ">d</td>" in reader.value("SELECT sync_index.report()")
    worker_server.stop("immediate")
    standby.promote()
    becomes_searchable(reader, "promoted")


def test_the_worker_polls_other_sources_and_backs_off(worker_server, new_database):
    db = new_database(worker_server)
    db.run(NOTES + ";" + FAILING_HOOK)
    define(db, track="checksum")
    call(db, "alter_domain", "d", sync_every="50 ms", before_build="hook")
    failures = "SELECT failures, extract(epoch FROM failed_at) FROM sync_index.domain_state"
    times = {}
    wait_until(lambda: times.update([db.row(failures)]) or 2 in times, "it has failed twice")
    assert 1 not in times or times[2] - times[1] >= 1
    assert status(db).health == "failing"
    db.run("UPDATE switch SET n = 1")
    becomes_searchable(db, "polled")
    assert status(db).health == "ok"


def start_endless_build(server, new_database):
    db = new_database(server)
    db.run(NOTES)
    define(db, fields=["body || pg_sleep(1000) AS slow"])
    call(db, "alter_domain", "d", sync_every="1 s")
    sleeping = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    wait_until(lambda: db.run(sleeping), "the worker is reading the table")
    return db


def test_the_worker_keeps_nothing_waiting(worker_server, new_database):
    db = start_endless_build(worker_server, new_database)
    db.run("ALTER TABLE notes ADD extra int")
    wait_until(lambda: "gave way" in states(db) and status(db).running_pid, "it has begun again")
    db.close()
    worker_server.connect().run(f"DROP DATABASE {db.database}")
    assert worker_server.connect().run("SELECT * FROM pg_replication_slots") == []

    pid = status(start_endless_build(worker_server, new_database)).running_pid
    worker_server.stop()
    assert not Path(f"/proc/{pid}").exists()


def test_a_worker_that_is_never_idle_lets_its_database_be_copied(worker_server, new_database):
    db = new_database(worker_server)
    db.run(NOTES)
    define(db, track="checksum")
    call(db, "alter_domain", "d", sync_every="100 ms")
    wait_until(lambda: hits(db, "apple") == [1], "it is built")
    db.close()
    admin = worker_server.connect()
    admin.run(f"CREATE DATABASE copy TEMPLATE {db.database}")
    wait_until(lambda: admin.value(f"{WORKERS} AND datname = %s", db.database), "it is back")
    admin.run(f"ALTER DATABASE {db.database} RENAME TO renamed")
    becomes_searchable(worker_server.connect("renamed"), "later")


def test_the_worker_gives_up_wal_that_other_databases_write(worker_server, new_database):
    db = new_database(worker_server)
    db.run(NOTES)
    define(db)
    build(db)
    call(db, "alter_domain", "d", sync_every="1 s")
    worker_server.connect().run("CREATE TABLE other AS SELECT generate_series(1, 200000)")
    assert status(db).retained_wal > 5e6
    wait_until(lambda: status(db).retained_wal < 1e6, "the slot has moved")
