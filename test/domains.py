"""Short ways to define, run and search the domain "d", which most server tests use."""

from contextlib import contextmanager

import psycopg2
import pytest
from throwaway import wait_until

COUNTS = ["read", "inserted", "updated", "unchanged", "failed", "deleted"]
NOTES = """
    CREATE TABLE notes (id int PRIMARY KEY, body text, status text DEFAULT 'open');
    INSERT INTO notes VALUES (1, 'apple'), (2, 'banana'), (3, 'cherry')
"""
CHANGE = "UPDATE notes SET body = 'apricot' WHERE id = 1"
HEALED = dict(read=3, updated=1, unchanged=2, rescanned=["notes"])  # by a rescan, after CHANGE
SYNC = "SELECT * FROM sync_index.sync('d')"
BUILD = "SELECT * FROM sync_index.build('d')"


def call(db, function, *arguments, **options):
    """SELECT * FROM sync_index.function(arguments, option => value)."""
    placeholders = ["%s"] * len(arguments) + [f"{name} => %s" for name in options]
    sql = f"SELECT * FROM sync_index.{function}({', '.join(placeholders)})"
    return db.run(sql, *arguments, *options.values())


def define(db, relation="notes", fields=("body",), domain="d", **options):
    call(db, "create_domain", domain, if_not_exists=True)
    call(db, "add_source", domain, relation, list(fields), **options)


def index_notes(db, **options):
    """Makes the table notes with three rows, and a built domain on it."""
    db.run(NOTES)
    define(db, **options)
    assert build(db)["inserted"] == 3


def summary(run):
    """A run's counts that are not zero, and `rescanned` if it read any source whole."""
    assert run.state == "succeeded"
    assert run.read == run.inserted + run.updated + run.unchanged + run.failed
    return {name: getattr(run, name) for name in [*COUNTS, "rescanned"] if getattr(run, name)}


def build(db, domain="d", **options):
    return summary(*call(db, "build", domain, **options))


def sync(db, domain="d", **options):
    return summary(*call(db, "sync", domain, **options))


def changes(counts):
    """What a run did to the index, however many rows it read to find out."""
    return {name: counts[name] for name in ["inserted", "updated", "deleted"] if name in counts}


def hits(db, query, domain="d", **options):
    """The keys of all hits, sorted, and as numbers where they are numbers."""
    keys = [hit.key for hit in call(db, "search", domain, query, top=None, **options)]
    return sorted(map(int, keys)) if all(key.isdigit() for key in keys) else sorted(keys)


def assert_in_step(db, domain="d"):
    assert call(db, "verify", domain) == []


def assert_follows_the_wal(db, domain="d"):
    """A change to notes is found without a rescan."""
    db.run("UPDATE notes SET body = body || ' again' WHERE id = (SELECT min(id) FROM notes)")
    assert sync(db, domain) == dict(read=1, updated=1)
    assert_in_step(db, domain)


def tracking(db):
    return db.value("SELECT tracking FROM sync_index.sources")


def slots(db):
    return db.column(
        "SELECT slot_name FROM pg_replication_slots WHERE database = current_database() ORDER BY 1"
    )


def slot_name(db):
    return db.value(
        "SELECT 'sync_index_' || oid FROM pg_database WHERE datname = current_database()"
    )


@contextmanager
def raises(sqlstate, *words):
    """Expects an error of that SQLSTATE or class whose message, detail or hint has each word."""
    with pytest.raises(psycopg2.Error) as caught:
        yield
    assert (caught.value.pgcode or "").startswith(sqlstate), caught.value
    assert not caught.value.pgcode.startswith("XX000"), caught.value
    for word in words:
        assert word in caught.value.pgerror


class Gate:
    """Holds a run in mid-scan. Give the source the field FIELD, and a row the word "gate"."""

    FIELD = "public.pass_gate(body) AS body"
    LOCK = 7_000_001

    def __init__(self, db):
        self.keeper = db.server.connect(db.database)
        self.keeper.run(
            f"""CREATE FUNCTION pass_gate(body text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$
                BEGIN
                    IF strpos(body, 'gate') > 0 THEN
                        PERFORM pg_advisory_lock_shared({self.LOCK});
                        PERFORM pg_advisory_unlock_shared({self.LOCK});
                    END IF;
                    RETURN body;
                END $$"""
        )

    @contextmanager
    def holding(self, session, sql):
        """Sends the statement and runs the block while it waits. Collect its result afterwards."""
        self.keeper.run("SELECT pg_advisory_lock(%s)", self.LOCK)
        session.send(sql)
        session.wait_until_blocked("advisory")
        yield
        self.keeper.run("SELECT pg_advisory_unlock(%s)", self.LOCK)


def copy_by_dump(db):
    """Restores a plain dump into a new database, and returns a session there."""
    dump = db.server.run("pg_dump", db.database)
    db.server.run("createdb", "restored")
    db.server.run("psql", "-X", "--set=ON_ERROR_STOP=1", "restored", stdin=dump)
    return db.server.connect("restored")


def catch_up(primary, standby):
    """Waits until a session's standby has replayed all that another's primary has written."""
    position = primary.value("SELECT pg_current_wal_lsn()")
    replayed = "SELECT pg_last_wal_replay_lsn() >= %s"
    wait_until(lambda: standby.value(replayed, position), "the standby catches up")
