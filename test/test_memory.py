"""A run stays within maintenance_work_mem, however large the table or the transaction."""

import pytest
from domains import BUILD, SYNC, build, call, changes, define, hits, summary

ALLOWED = 32 << 20
OVERHEAD = 8 << 20  # a new backend's catalog caches and libraries
ROWS = 600_000


@pytest.fixture
def run_within_memory(connect):
    def run(sql):
        with connect() as session:
            session.run("SET maintenance_work_mem = %s", ALLOWED >> 10)
            memory, rows = session.peak_memory(sql)
        assert memory < ALLOWED + OVERHEAD, sql
        return rows

    return run


def test_many_rows(db, run_within_memory):
    db.run("CREATE TABLE notes (id int PRIMARY KEY, body text)")
    define(db)
    build(db)
    db.run(
        """INSERT INTO notes SELECT n, 'common word' || n || ' ' || md5(n::text)
           FROM generate_series(1, %s) AS n""",
        ROWS,
    )
    assert changes(summary(*run_within_memory(SYNC))) == dict(inserted=ROWS)
    assert summary(*run_within_memory(BUILD))["inserted"] == ROWS
    run_within_memory("SELECT sync_index.optimize('d')")
    assert run_within_memory("SELECT * FROM sync_index.verify('d')") == []
    assert hits(db, f"word1 word{ROWS}") == [1, ROWS]

    db.run("DELETE FROM notes WHERE id % 10 = 0")
    rescan = "SELECT * FROM sync_index.sync('d', rescan => true)"
    assert changes(summary(*run_within_memory(rescan))) == dict(deleted=ROWS // 10)


def test_long_rows(db, run_within_memory):
    db.run("CREATE TABLE notes (id int PRIMARY KEY, body text)")
    db.run("INSERT INTO notes SELECT n, repeat('word ', 50000) FROM generate_series(1, 400) AS n")
    define(db)
    assert summary(*run_within_memory(BUILD))["inserted"] == 400


def test_renaming_a_customer_who_has_a_million_tickets(db, run_within_memory):
    db.run(
        """CREATE TABLE customers (id int PRIMARY KEY, name text);
           INSERT INTO customers VALUES (1, 'acme');
           CREATE TABLE tickets AS
               SELECT id, 1 AS customer_id, 'help' AS body FROM generate_series(1, 1000000) AS id;
           ALTER TABLE tickets ADD PRIMARY KEY (id),
               ADD FOREIGN KEY (customer_id) REFERENCES customers;
           ANALYZE"""
    )
    define(db, "tickets")
    call(db, "add_join", "d", "tickets", "customers", ["name"])
    run_within_memory(BUILD)
    db.run("UPDATE customers SET name = 'initech'")
    assert summary(*run_within_memory(SYNC)) == dict(read=1_000_000, updated=1_000_000)


def test_one_transaction_of_more_than_a_gigabyte(db, run_within_memory):
    db.run("CREATE TABLE notes (id int PRIMARY KEY, body text, attachment text)")
    db.run("ALTER TABLE notes ALTER attachment SET STORAGE EXTERNAL")
    define(db)
    build(db)
    db.run(
        "INSERT INTO notes SELECT n, 'big', repeat('x', 100000) FROM generate_series(1, 11000) AS n"
    )
    assert summary(*run_within_memory(SYNC)) == dict(read=11000, inserted=11000)


def test_a_large_sync_set_is_imported_in_bounded_memory(new_sites):
    a, b = new_sites()
    a.run(
        """INSERT INTO customers (name) SELECT n FROM generate_series(1, 20000) n;
           INSERT INTO orders (name, customer_id) SELECT repeat(md5(name), 50), id FROM customers"""
    )
    path = a.db.server.folder / "large.json"
    a.run("COPY (SELECT sync_index.export_sync_set('d')) TO %s", str(path))
    b.run("CREATE UNLOGGED TABLE incoming (line jsonb); COPY incoming FROM %s", str(path))
    peak, rows = b.db.peak_memory(
        "SELECT inserted FROM sync_index.import_sync_set('d', 'incoming')"
    )
    assert rows == [(40000,)]
    assert peak < path.stat().st_size / 2
