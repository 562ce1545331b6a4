"""Crashes, restarts, dumps, standbys and subscribers: search goes on, and the next sync heals."""

import subprocess

import pytest
from domains import (
    BUILD,
    CHANGE,
    HEALED,
    NOTES,
    Gate,
    assert_follows_the_wal,
    assert_in_step,
    build,
    call,
    catch_up,
    changes,
    define,
    hits,
    index_notes,
    raises,
    slots,
    sync,
)
from psycopg2 import Error, OperationalError
from throwaway import wait_until

MANY_NOTES = "INSERT INTO notes SELECT n, 'word' || n % 97 FROM generate_series(4, 20000) AS n"


def ranking(db):
    return call(db, "search", "d", "apple apricot word1 word2", top=50)


def test_a_clean_restart_needs_no_rescan(new_server, new_database):
    server = new_server()
    db = new_database(server)
    index_notes(db)
    assert_follows_the_wal(db)
    db.run(CHANGE)
    server.restart()
    assert sync(server.connect(db.database)) == dict(read=1, updated=1)


def test_a_crash_that_empties_a_queue(new_server, new_database):
    server = new_server()
    db = new_database(server)
    index_notes(db)
    define(db, domain="other")
    build(db, "other")
    db.run(CHANGE)
    for _ in range(3):
        sync(db, "other")  # queues the change for both, and moves the slot past it
    db.run("CHECKPOINT")
    server.crash()

    db = server.connect(db.database)
    assert (hits(db, "apple"), hits(db, "apricot", "other")) == ([1], [1])
    assert changes(sync(db, "other")) == {}
    assert sync(db) == HEALED
    assert_follows_the_wal(db)


def test_a_crash_after_syncs_that_were_never_flushed(new_server, new_database):
    server = new_server(wal_writer_delay="10s")
    db = new_database(server)
    index_notes(db)
    db.run(CHANGE)
    db.run("SET synchronous_commit = off")
    sync(db)
    sync(db)
    server.crash()

    db = server.connect(db.database)
    sync(db)
    assert hits(db, "apricot") == [1]
    assert_follows_the_wal(db)


def test_a_crash_during_a_build(new_server, new_database):
    server = new_server()
    db = new_database(server)
    gate = Gate(db)
    index_notes(db, fields=[gate.FIELD])
    db.run(MANY_NOTES + "; INSERT INTO notes VALUES (20001, 'gate')")
    with pytest.raises(OperationalError), gate.holding(db, BUILD):
        server.crash()

    db = server.connect(db.database)
    assert hits(db, "apple word1") == [1]
    assert changes(sync(db)) == dict(inserted=19998)
    assert_follows_the_wal(db)


@pytest.mark.parametrize("command", ["VACUUM FULL", "VACUUM FREEZE"])
def test_the_extensions_tables_can_be_vacuumed(db, connect, command):
    index_notes(db)
    db.run(MANY_NOTES)
    build(db)
    build(db)  # leaves dead rows before the live ones, so that those move
    reader = connect()
    before = ranking(reader)
    db.run(CHANGE)
    db.run(command)
    assert ranking(reader) == ranking(db) == before
    assert changes(sync(db)) == dict(updated=1)
    assert_follows_the_wal(db)


@pytest.fixture
def restore(server, tmp_path):
    """Dumps a session's database, restores it into a new one, and returns a session there."""

    def restore(db, *options, dump_options=()):
        server.run(
            "pg_dump", "--format=custom", "-f", tmp_path / "dump", *dump_options, db.database
        )
        server.run("createdb", "restored")
        server.run("pg_restore", "--exit-on-error", "-d", "restored", *options, tmp_path / "dump")
        return server.connect("restored")

    return restore


@pytest.mark.parametrize("option", ["--jobs=1", "--jobs=4", "--single-transaction"])
def test_a_restored_database_searches_at_once_and_then_heals(db, restore, option):
    db.run("CREATE TABLE notes (gone int, id int PRIMARY KEY, body text, status text)")
    db.run("ALTER TABLE notes DROP gone")  # so that the columns' numbers differ once restored
    db.run("INSERT INTO notes VALUES (1, 'apple'), (2, 'banana'), (3, 'cherry');" + MANY_NOTES)
    define(db, fields=["body", "upper(status) AS state"], where_clause="body <> 'hidden'")
    build(db)
    db.run("DELETE FROM notes WHERE id = 98")
    sync(db)
    db.run(CHANGE)

    restored = restore(db, option)
    assert slots(restored) == []
    assert ranking(restored) == ranking(db)
    restored.run("INSERT INTO notes VALUES (0, 'zucchini')")
    assert sync(restored) == dict(
        read=20000, inserted=1, updated=1, unchanged=19998, rescanned=["notes"]
    )
    assert hits(restored, "zucchini apricot") == [0, 1]
    assert_follows_the_wal(restored)

    define(restored, domain="new")  # takes an id that no restored domain has
    assert build(restored, "new")["inserted"] == 20000
    assert sync(db) == dict(read=1, updated=1)


def test_a_materialized_view_that_is_restored_after_the_definitions(db, restore):
    db.run(NOTES + "; CREATE MATERIALIZED VIEW late AS SELECT id, body FROM notes GROUP BY id")
    define(db, "late", key=["id"])
    build(db)
    restored = restore(db)
    assert sync(restored) == dict(read=3, unchanged=3, rescanned=["late"])
    restored.run("ALTER MATERIALIZED VIEW late RENAME TO later")
    assert sync(restored)["unchanged"] == 3
    assert hits(restored, "apple") == [1]


def test_a_dump_by_a_role_that_can_only_read(db, restore):
    index_notes(db)
    db.run("CREATE ROLE backup LOGIN IN ROLE pg_read_all_data")
    assert hits(restore(db, dump_options=["--username=backup"]), "apple") == [1]


def test_definition_fills_what_a_schema_only_dump_lacks(db, restore):
    index_notes(db, where_clause="id < 3 OR body = 'cherry'")
    define(db, domain="other")
    restored = restore(db, dump_options=["--schema-only"])
    assert restored.run("SELECT * FROM sync_index.domains") == []
    for sql in db.column("SELECT sync_index.definition(domain) FROM sync_index.domains"):
        restored.run(sql)
    restored.run("INSERT INTO notes VALUES (1, 'apple'), (3, 'apple')")
    restored.run("CALL sync_index.refresh()")
    assert (hits(restored, "apple"), hits(restored, "apple", "other")) == ([1], [1, 3])


def test_a_dump_of_chosen_schemas_and_the_extension(db, restore):
    db.run("CREATE SCHEMA app; SET search_path = app")
    index_notes(db)
    chosen = ["--schema=app", "--schema=sync_index", "--extension=sync_index"]
    restored = restore(db, dump_options=chosen)
    restored.run("SET search_path = app")
    assert hits(restored, "apple") == [1]
    restored.run(CHANGE)
    assert sync(restored) == HEALED


def test_a_restore_where_the_owner_is_missing(db, server, tmp_path):
    db.run(NOTES + "; CREATE ROLE alice; GRANT SELECT ON notes TO alice")
    db.run(f"ALTER DATABASE {db.database} OWNER TO alice; SET ROLE alice")
    define(db)
    build(db)
    server.run("pg_dump", "--no-owner", "--no-acl", "-f", tmp_path / "dump", db.database)
    admin = server.connect()
    admin.run(f"DROP DATABASE {db.database} WITH (FORCE)")
    admin.run("DROP ROLE alice")
    admin.run("CREATE DATABASE restored")
    server.run("psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", tmp_path / "dump", "restored")

    restored = server.connect("restored")
    assert hits(restored, "apple") == [1]
    call(restored, "alter_domain", "d", owner="postgres")
    restored.run(CHANGE)
    assert sync(restored) == HEALED


def test_a_standby_gives_the_same_answers_and_heals_once_promoted(new_server, new_database):
    primary = new_server()
    db = new_database(primary)
    standby = new_server("--standby-of", primary.name)
    reader = standby.connect(db.database)

    index_notes(db)
    for step in [MANY_NOTES, "DELETE FROM notes WHERE id > 10000", "VACUUM"]:
        db.run(step)
        for run in ["sync", "optimize", "build"]:
            call(db, run, "d")
            catch_up(db, reader)
            assert ranking(reader) == ranking(db) != []
    assert reader.value("SELECT documents FROM sync_index.domains") == 10000
    assert reader.column("SELECT source FROM sync_index.sources") == ["notes"]
    assert_in_step(reader)
    with raises("25006"):
        sync(reader)

    db.run(CHANGE)
    catch_up(db, reader)
    primary.stop("immediate")
    standby.promote()
    assert sync(reader) == dict(read=10000, updated=1, unchanged=9999, rescanned=["notes"])
    assert_follows_the_wal(reader)


def test_recovery_to_a_point_in_time(new_server, new_database):
    primary = new_server()
    db = new_database(primary)
    index_notes(db)
    recovered = new_server(
        "--standby-of", primary.name, recovery_target_name="point", recovery_target_action="promote"
    )
    db.run("UPDATE notes SET body = 'blueberry' WHERE id = 2")
    sync(db)
    db.run(CHANGE)
    db.run("SELECT pg_create_restore_point('point')")
    db.run("DELETE FROM notes")
    sync(db)

    db = recovered.connect(db.database)
    wait_until(lambda: not db.value("SELECT pg_is_in_recovery()"), "recovery ends")
    assert hits(db, "apple blueberry") == [1, 2]
    assert sync(db) == HEALED
    assert_follows_the_wal(db)


def test_a_run_that_cannot_grow_a_file_loses_nothing(db, connect):
    """A limit on the size of one backend's files fails its writes as a full disk would."""
    index_notes(db)
    words = "SELECT string_agg(md5(n || '/' || i), ' ') FROM generate_series(1, 100) AS i"
    db.run(f"INSERT INTO notes SELECT n, ({words}) FROM generate_series(4, 6003) AS n")
    db.run("CHECKPOINT")
    limited, wal_segment = connect(), 16 << 20
    limit = ["prlimit", f"--pid={limited.pid}", f"--fsize={wal_segment}"]
    owner = db.server.folder.stat()
    subprocess.run(limit, check=True, user=owner.st_uid, group=owner.st_gid)
    with pytest.raises(Error, match="File too large"):
        sync(limited)
    assert hits(limited, "apple") == [1]
    assert changes(sync(db)) == dict(inserted=6000)
    assert_follows_the_wal(db)


def test_a_run_that_has_no_room_for_temporary_files_loses_nothing(db):
    index_notes(db)
    db.run(MANY_NOTES)
    db.run("INSERT INTO notes SELECT n, 'more' FROM generate_series(20001, 100000) AS n")
    db.run("SET temp_file_limit = 0; SET maintenance_work_mem = '1MB'")
    with raises("53"):
        sync(db)
    assert hits(db, "apple word1") == [1]
    db.run("RESET temp_file_limit")
    assert changes(sync(db)) == dict(inserted=99997)
    assert_follows_the_wal(db)


def test_a_publication_of_all_tables_breaks_no_run(db):
    db.run("CREATE PUBLICATION everything FOR ALL TABLES")
    index_notes(db)
    assert_follows_the_wal(db)
    for run in ["optimize", "build", "drop_data", "sync", "drop_domain"]:
        call(db, run, "d")
    assert db.run("SELECT * FROM sync_index.domains") == []


@pytest.mark.parametrize("binary", [False, True])
def test_a_subscriber_gathers_two_primaries(db, server, new_server, new_database, binary):
    """One of them has a domain of the same name, and publishes the extension's tables too."""
    index_notes(db)
    db.run("CREATE PUBLICATION feed FOR ALL TABLES")
    second = new_database(server)
    second.run(NOTES + "; UPDATE notes SET id = id + 10; CREATE PUBLICATION feed FOR TABLE notes")

    gatherer = new_database(new_server())
    gatherer.run(NOTES + "; TRUNCATE notes")
    define(gatherer)
    build(gatherer)
    for primary in [db, second]:
        gatherer.run(
            f"CREATE SUBSCRIPTION {primary.database} CONNECTION %s PUBLICATION feed"
            " WITH (binary = %s)",
            f"host={server.folder} port=5432 user=postgres dbname={primary.database}",
            binary,
        )
    copying = "SELECT count(*) FROM pg_subscription_rel WHERE srsubstate NOT IN ('r', 's')"
    wait_until(lambda: gatherer.value(copying) == 0 or "ERROR" in gatherer.server.log(), "copied")
    assert "ERROR" not in gatherer.server.log()
    assert sync(gatherer) == dict(read=6, inserted=6)

    assert_follows_the_wal(db)
    define(db, domain="later", readers=["postgres"])
    build(db, "later")
    build(db)
    db.run(CHANGE)
    applied = "SELECT body = 'apricot' FROM notes WHERE id = 1"
    wait_until(lambda: gatherer.value(applied) or "ERROR" in gatherer.server.log(), "applied")
    assert "ERROR" not in gatherer.server.log()
    assert sync(gatherer) == dict(read=1, updated=1)
    assert hits(gatherer, "apple apricot") == [1, 11]
    assert gatherer.column("SELECT documents FROM sync_index.domains") == [6]
