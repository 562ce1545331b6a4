"""A dump made by this version, or by any earlier one, restores, searches, syncs and exports."""

import re

import pytest
from domains import assert_in_step, call, hits, sync
from throwaway import CHECKOUT

KEPT = sorted(CHECKOUT.glob("test/dumps/*.sql"))


def load(server, database, script):
    server.run("createdb", database)
    server.run("psql", "-X", "--set=ON_ERROR_STOP=1", database, stdin=script)
    return server.connect(database)


def make_dump(server):
    """Leaves it in build/dump.sql, to be kept in dumps/ at a release."""
    load(server, "original", (CHECKOUT / "test/dump_contents.sql").read_text())
    dump = server.run("pg_dump", "--no-owner", "original")
    # An older psql does not know these two commands.
    (CHECKOUT / "build/dump.sql").write_text(re.sub(r"(?m)^\\(un)?restrict .*\n", "", dump))
    return CHECKOUT / "build/dump.sql"


def assert_searches(db):
    assert hits(db, "printer cafe 東京") == [1, 2]
    assert hits(db, "routine") == list(range(101, 400))
    assert hits(db, '"routine overhaul" -"overhaul routine"') == [101]
    assert hits(db, "comments.body:sandwich") == [2]
    assert hits(db, "*", filter='{"price": {"<": 10}}') == [1]
    assert call(db, "facets", "d", "print*", "tags") == [("office", 2), ("urgent", 1)]
    assert hits(db, "ephemeral", "inbox") == [1]
    assert db.column("SELECT key FROM sync_index.errors") == ["3"]


@pytest.mark.parametrize("dump", [None, *KEPT], ids=lambda dump: dump.stem if dump else "new")
def test_a_dump(server, dump):
    db = load(server, "restored", (dump or make_dump(server)).read_text())
    assert_searches(db)
    assert hits(db, '"paper jam"') == [1]

    for domain in ["d", "inbox"]:
        sync(db, domain)
    assert_searches(db)
    assert (hits(db, '"paper jam"'), hits(db, "toner")) == ([], [1])

    db.run("UPDATE tickets SET size = '3' WHERE id = 3")
    assert sync(db) == dict(read=1, inserted=1)
    call(db, "optimize", "d")
    assert hits(db, "fire") == [1, 3]
    assert_in_step(db)
    assert_exports(db)


def assert_exports(db):
    """The restored journal has the rows under the GUIDs that they had, and goes on."""
    guids = {(row.source, row.key): row.guid for row in db.run("TABLE sync_index.guids")}
    db.run("UPDATE parts SET name = 'new fuser' WHERE id = 2")
    header, *entries = db.column("SELECT sync_index.export_sync_set('store')")
    assert header["count"] == 4
    assert [entry["source"] for entry in entries if entry.get("deleted")] == ["parts"]
    live = {entry["guid"]: entry for entry in entries if not entry.get("deleted")}
    assert {guid: entry["values"] for guid, entry in live.items()} == {
        guids["shelves", "1"]: {"label": "top"},
        guids["parts", "1"]: {"name": "feed roller"},
        guids["parts", "2"]: {"name": "new fuser"},
    }
    assert live[guids["parts", "1"]]["references"] == {"shelf": guids["shelves", "1"]}
