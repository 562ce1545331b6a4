"""What was stored by an older PostgreSQL opens in this one."""

import os

import pytest
from domains import CHANGE, assert_follows_the_wal, call, hits, index_notes, sync


@pytest.mark.skipif("OLD_PG_CONFIG" not in os.environ, reason="OLD_PG_CONFIG is not set")
def test_pg_upgrade(new_server, new_database):
    old, new = new_server(pg_config=os.environ["OLD_PG_CONFIG"]), new_server()
    db = new_database(old)
    db.run("CREATE ROLE alice LOGIN; GRANT CREATE ON SCHEMA public TO alice")
    db.run("GRANT EXECUTE ON FUNCTION sync_index.create_domain TO alice; SET ROLE alice")
    index_notes(db, where_clause="status <> 'hidden'")
    db.run(CHANGE + "; RESET ROLE")
    call(db, "release_slot")
    # Newer minor releases keep a column option that an older minor of the next major would refuse.
    db.run("UPDATE pg_attribute SET attoptions = NULL WHERE attoptions::text ~ 'pg_attver'")
    new.upgrade_from(old)

    db = new.connect(db.database, "alice")
    assert hits(db, "apple") == [1]
    # Another major version may stem differently, so all is indexed again.
    assert sync(db) == dict(read=3, updated=3, rescanned=["notes"])
    assert hits(db, "apricot") == [1]
    assert_follows_the_wal(db)
    call(db, "drop_domain", "d")
    new.connect(db.database).run("DROP EXTENSION sync_index")
