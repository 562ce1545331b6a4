"""The life of the replication slot. Whatever makes it doubtful leads to a rescan."""

import re

import pytest
from domains import (
    CHANGE,
    HEALED,
    NOTES,
    assert_follows_the_wal,
    build,
    call,
    define,
    hits,
    index_notes,
    raises,
    slot_name,
    slots,
    sync,
    tracking,
)


def write_unrelated_wal(db, segments):
    db.run("CREATE TABLE IF NOT EXISTS unrelated (n int)")
    for _ in range(segments):
        db.run("INSERT INTO unrelated VALUES (1)")
        db.run("SELECT pg_switch_wal()")


def test_the_first_run_makes_one_slot_for_the_database(db):
    db.run(NOTES)
    define(db)
    define(db, domain="other")
    assert slots(db) == []
    build(db)
    build(db, "other")
    assert slots(db) == [slot_name(db)]
    assert db.column("SELECT active FROM pg_replication_slots") == [False]


@pytest.mark.parametrize("ending", ["ROLLBACK", "COMMIT"])
def test_a_migration_defines_and_builds_in_one_transaction(db, ending):
    db.run("BEGIN")
    index_notes(db)
    assert hits(db, "apple") == [1]
    db.run(ending)
    assert slots(db) == []
    if ending == "ROLLBACK":
        assert db.run("SELECT * FROM sync_index.domains") == []
    else:
        db.run(CHANGE)
        assert sync(db) == HEALED
        assert_follows_the_wal(db)


def test_a_slot_that_outlives_its_rolled_back_run(db):
    db.run(NOTES)
    define(db)
    db.run("BEGIN")
    build(db)
    db.run("ROLLBACK")
    db.run(CHANGE)
    assert sync(db) == dict(read=3, inserted=3, rescanned=["notes"])
    assert_follows_the_wal(db)


@pytest.mark.parametrize("writer_is", ["open", "prepared", "in another database"])
def test_a_writer_that_blocks_the_slot_does_not_block_the_run(db, connect, writer_is):
    db.run(NOTES)
    define(db)
    elsewhere = writer_is == "in another database"
    writer = db.server.connect() if elsewhere else connect()
    writer.run("BEGIN; " + ("SELECT pg_current_xact_id()" if elsewhere else CHANGE))
    if writer_is == "prepared":
        writer.run("PREPARE TRANSACTION 'slow'")

    db.run("BEGIN; SET LOCAL lock_timeout = '1h'")
    assert build(db)["inserted"] == 3
    assert db.value("SHOW lock_timeout") == "1h"
    db.run("COMMIT")
    assert slots(db) == []

    writer.run("COMMIT PREPARED 'slow'" if writer_is == "prepared" else "COMMIT")
    if elsewhere:
        db.run(CHANGE)
    assert sync(db) == HEALED
    assert_follows_the_wal(db)


@pytest.mark.parametrize(
    "meddling",
    [
        "SELECT pg_drop_replication_slot('{slot}')",
        """SELECT pg_drop_replication_slot('{slot}');
           SELECT pg_create_logical_replication_slot('{slot}', 'sync_index')""",
        """SELECT pg_drop_replication_slot('{slot}');
           SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')""",
        "SELECT pg_replication_slot_advance('{slot}', pg_current_wal_lsn())",
    ],
    ids=["dropped", "made again", "made again with another plugin", "advanced"],
)
def test_a_slot_changed_behind_our_back(db, meddling):
    index_notes(db)
    define(db, domain="other")
    build(db, "other")
    db.run(CHANGE)
    db.run(meddling.format(slot=slot_name(db)))

    assert sync(db) == HEALED
    assert sync(db, "other") == HEALED  # though the slot was sound again when it looked
    assert_follows_the_wal(db)


def test_making_the_slot_never_deadlocks_ddl_that_waits_behind_the_run(db, connect):
    index_notes(db)
    db.run(CHANGE)
    call(db, "release_slot")
    migration = connect()
    db.run("BEGIN; SELECT FROM notes")
    migration.send("ALTER TABLE notes ADD extra int")
    migration.wait_until_blocked()
    assert sync(db) == HEALED
    db.run("COMMIT")
    migration.result()
    assert not any("WARNING" in notice for notice in db.notices)


def test_release_slot(db):
    index_notes(db)
    db.run(CHANGE)
    call(db, "release_slot")
    assert slots(db) == []
    assert sync(db) == HEALED
    assert_follows_the_wal(db)


def test_a_slot_made_again_by_a_run_that_rolls_back(db):
    index_notes(db)
    db.run(CHANGE)
    db.run("SELECT pg_drop_replication_slot(%s)", slot_name(db))
    db.run("BEGIN")
    assert sync(db) == HEALED
    db.run("ROLLBACK")
    assert sync(db) == HEALED
    assert_follows_the_wal(db)


def test_an_invalidated_slot(new_server, new_database):
    db = new_database(new_server(max_slot_wal_keep_size="16MB"))
    index_notes(db)
    db.run(CHANGE)
    write_unrelated_wal(db, segments=4)
    db.run("CHECKPOINT")
    assert db.value("SELECT wal_status FROM pg_replication_slots") == "lost"
    assert sync(db) == HEALED
    assert_follows_the_wal(db)


def test_a_server_with_no_slot_to_spare(new_server, new_database):
    db = new_database(new_server(max_replication_slots=1))
    db.run("SELECT pg_create_physical_replication_slot('taken')")
    index_notes(db)
    db.run(CHANGE)
    assert sync(db) == HEALED

    db.run("SELECT pg_drop_replication_slot('taken')")
    sync(db)
    assert_follows_the_wal(db)


def test_a_copy_of_the_database_leaves_the_original_slot_alone(db, server):
    index_notes(db)
    db.run(CHANGE)
    db.close()
    server.connect().run(f"CREATE DATABASE copy TEMPLATE {db.database}")
    original, copy = server.connect(db.database), server.connect("copy")

    assert hits(copy, "apple") == [1]
    assert sync(copy) == HEALED
    assert slots(copy) == [slot_name(copy)]
    assert_follows_the_wal(copy)
    copy.run("DROP EXTENSION sync_index")
    assert sync(original) == dict(read=1, updated=1)


def test_retained_wal_shrinks_when_only_other_tables_are_written(db):
    retained = "SELECT pg_current_wal_lsn() - restart_lsn FROM pg_replication_slots"
    index_notes(db)
    write_unrelated_wal(db, segments=3)
    assert db.value(retained) > 32e6
    for _ in range(4):
        assert sync(db) == {}
    assert db.value(retained) < 1e6


def test_the_slot_holds_back_no_catalog_vacuum_for_long(db):
    index_notes(db)
    write_unrelated_wal(db, segments=1)
    now = db.value("SELECT pg_current_xact_id()::text::bigint")
    for _ in range(4):
        sync(db)
    assert db.value("SELECT catalog_xmin::text::bigint FROM pg_replication_slots") >= now


REMOVALS = [
    "SELECT sync_index.drop_source('d', 'notes')",
    "SELECT sync_index.drop_domain('d')",
    """SELECT sync_index.add_source('d', 'notes', '{body}', track => 'checksum', replace => true);
       SELECT sync_index.sync('d')""",
    "DROP EXTENSION sync_index",
    "DROP SCHEMA sync_index CASCADE",
]
each_removal = pytest.mark.parametrize(
    "removal", REMOVALS, ids=["source", "domain", "tracking", "extension", "schema"]
)


@each_removal
def test_the_slot_goes_with_its_last_user(db, connect, removal):
    index_notes(db)
    connect().run(removal)  # in a session that has not loaded the library
    assert slots(db) == []


@each_removal
@pytest.mark.parametrize("undoing", ["ROLLBACK", "ROLLBACK TO before; COMMIT"])
def test_the_slot_stays_if_the_removal_is_undone(db, removal, undoing):
    index_notes(db)
    db.run(f"BEGIN; SAVEPOINT before; {removal}; {undoing}")
    assert_follows_the_wal(db)


def test_the_slot_stays_for_another_domain(db):
    index_notes(db)
    define(db, domain="other")
    build(db, "other")
    call(db, "drop_domain", "other")
    assert_follows_the_wal(db)


def test_a_server_at_its_defaults_says_how_to_enable_logical_tracking(new_server, new_database):
    server = new_server("--defaults")
    db = new_database(server)
    index_notes(db)
    db.run(CHANGE)
    assert sync(db) == HEALED
    assert (tracking(db), slots(db)) == ("checksum", [])
    (notice,) = db.notices
    with raises("55000", "wal_level"):
        define(db, name="explicit", track="logical")

    for statement in re.findall(r"ALTER SYSTEM [^;]*;", notice):
        db.run(statement)
    server.restart()
    db = server.connect(db.database)
    sync(db)
    assert tracking(db) == "logical"
    assert_follows_the_wal(db)


def test_auto_keeps_no_slot_that_could_fill_the_disk(new_server, new_database):
    server = new_server()
    db = new_database(server)
    index_notes(db)
    server.configure(max_slot_wal_keep_size=-1)
    db = server.connect(db.database)
    db.run(CHANGE)
    assert sync(db) == HEALED
    assert (tracking(db), slots(db)) == ("checksum", [])

    define(db, track="logical", replace=True)
    assert any(re.match("WARNING.*max_slot_wal_keep_size", text, re.S) for text in db.notices)
    sync(db)
    assert_follows_the_wal(db)


def test_the_list_of_allowed_plugins_is_respected(new_server, new_database):
    server = new_server()
    if server.connect().value("SELECT current_setting('output_plugin_libraries', true)") is None:
        pytest.skip("this minor release has no output_plugin_libraries")
    server.configure(output_plugin_libraries="pgoutput")
    db = new_database(server)
    index_notes(db)
    assert (tracking(db), slots(db)) == ("checksum", [])
    assert "output_plugin_libraries" in db.notices[0]
    with raises("55000", "output_plugin_libraries"):
        define(db, name="explicit", track="logical")

    server.configure(output_plugin_libraries=None)
    db = server.connect(db.database)
    sync(db)
    assert_follows_the_wal(db)

    server.configure(output_plugin_libraries="pgoutput")
    db = server.connect(db.database)
    db.run(CHANGE)
    assert sync(db) == HEALED
