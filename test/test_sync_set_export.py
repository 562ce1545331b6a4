"""What goes into a sync set, and what stays behind."""

import pytest
from domains import call, copy_by_dump, define, raises, slots, sync, tracking
from sites import ORDERS, SHOP, Site, names

EVERY_TYPE = r"""
    CREATE TYPE mood AS ENUM ('calm', 'cross');
    CREATE TYPE pair AS (at timestamptz, said text);
    CREATE DOMAIN small AS int NOT NULL CHECK (VALUE < 10);
    CREATE TABLE things (id serial PRIMARY KEY, name text, dropped int, f4 real, f8 float8,
        n numeric, d date, t timestamp, tz timestamptz, i interval, b bytea, j json, jb jsonb,
        cash money, grid int[], words text[], span tstzrange, m mood, p pair, s small DEFAULT 1,
        c char(4), bits varbit, spot point, "odd ""name"", r" text,
        twice float8 GENERATED ALWAYS AS (f8 * 2) STORED);
    ALTER TABLE things DROP dropped
"""
EVERY_VALUE = r"""
    INSERT INTO things VALUES (DEFAULT, E'it''s "a"\\.\r\n\t\x01\x02 ☃''); DROP TABLE things; --',
        1.17549435e-38, 0.1::float8 + 0.2, 1.500, '2027-02-03', '2027-02-03 04:05:06.789012',
        '1883-02-03 04:05:06+00', '-1 year +2 days -00:00:00.000001', '\x00ff5c',
        '{"b": 1,  "b": 2}',
        'null', 12.34, '[2:3][0:0]={{1},{NULL}}', '{"NULL",NULL,""}', '[2027-01-02,infinity)',
        'cross', ('2027-03-04', ''), 9, 'a', '0101', '(0.1,1e-300)', '');
    INSERT INTO things (name, f4, f8, n, d) VALUES (NULL, 'NaN', '-0', 'Infinity', '0044-03-15 BC')
"""


@pytest.mark.parametrize("track", ["logical", "checksum"])
def test_inserts_updates_and_deletes_are_journaled_once_each(new_sites, track):
    (a,) = new_sites(count=1, track=track)
    a.run("INSERT INTO customers (name) VALUES ('ann'), ('bob'), ('cy')")
    first = a.export()
    assert {key: first[0][key] for key in ["format", "since", "until", "count"]} == dict(
        format=1, since=0, until=3, count=3
    )
    assert {entry["guid"] for entry in first[1:]} == set(a.guids("customers").values())
    assert names(a.export(3)) == []

    for note in range(5):
        a.run("UPDATE customers SET note = %s WHERE name = 'ann'", str(note))
        sync(a.db)
    a.run("DELETE FROM customers WHERE name = 'bob'; UPDATE customers SET name = name")
    assert names(a.export(3)) == ["-", "ann"]
    assert a.value("SELECT count(*) FROM sync_index.journal") == 3
    a.run("TRUNCATE customers CASCADE")
    assert names(a.export()) == ["-", "-", "-"]


def test_an_export_has_the_callers_own_writes(new_sites):
    (a,) = new_sites(count=1)
    a.run("BEGIN; INSERT INTO customers (name) VALUES ('ann')")
    assert names(a.export()) == ["ann"]
    a.run("ROLLBACK")
    assert names(a.export()) == []


def test_a_set_that_is_read_slowly_is_as_it_was_when_it_began(new_sites):
    (a,) = new_sites(count=1)
    a.run("INSERT INTO customers (name) SELECT n FROM generate_series(1, 900) n")
    a.export()
    a.run("UPDATE customers SET note = 'x' WHERE id % 2 = 0")
    whole = a.export()
    a.run("BEGIN; DECLARE lines CURSOR FOR SELECT sync_index.export_sync_set('d')")
    start = a.column("FETCH 300 FROM lines")
    a.run("UPDATE customers SET name = 'later'")
    assert names(a.export()) == ["later"] * 900
    assert start + a.column("FETCH ALL FROM lines") == whole
    a.run("COMMIT")


@pytest.mark.parametrize("end", ["COMMIT", "ROLLBACK", "CLOSE lines; COMMIT"])
def test_a_set_need_not_be_read_to_its_end(new_sites, end):
    (a,) = new_sites(count=1)
    a.run("INSERT INTO customers (name) VALUES ('ann'), ('bob'), ('cy')")
    twice = "SELECT sync_index.export_sync_set('d', since) LIMIT 1"
    headers = f"SELECT ({twice}) -> 'count' FROM generate_series(0, 1) since"
    assert a.column(headers) == [3, 2]
    a.run("BEGIN; DECLARE lines CURSOR FOR SELECT sync_index.export_sync_set('d')")
    a.run("FETCH 2 FROM lines")
    a.run(end)
    assert not [notice for notice in a.db.notices if "WARNING" in notice]
    assert names(a.export()) == ["ann", "bob", "cy"]


def test_every_type_round_trips_under_any_settings(new_sites):
    a, b = new_sites(EVERY_TYPE, ["things"])
    a.run(EVERY_VALUE)
    a.run(
        """SET DateStyle = 'SQL, DMY'; SET TimeZone = 'Asia/Kathmandu'; SET extra_float_digits = -9;
           SET IntervalStyle = sql_standard; SET bytea_output = escape"""
    )
    b.run("SET DateStyle = 'German'; SET TimeZone = 'America/Lima'; SET array_nulls = off")
    assert b.pull(a) == dict(inserted=2)
    for site in a, b:
        site.run("RESET ALL")
    everything = "SELECT things::text FROM things"
    assert b.rows(everything) == a.rows(everything)
    assert b.export()[1:] == a.export()[1:]


def test_psql_carries_any_text_through_a_file_that_windows_has_touched(new_sites):
    a, b = new_sites(EVERY_TYPE, ["things"])
    a.run(EVERY_VALUE)
    options = r"(FORMAT csv, QUOTE E'\x01', DELIMITER E'\x02', ENCODING 'UTF8')"
    path = a.db.server.folder / "set.json"

    def psql(site, script):
        site.db.server.run("psql", "-X", "-vON_ERROR_STOP=1", site.db.database, stdin=script)

    psql(a, rf"\copy (SELECT sync_index.export_sync_set('d')) TO '{path}' {options}")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n") + b"  \r\n")
    psql(
        b,
        rf"""CREATE TEMP TABLE incoming (line text);
             \copy incoming FROM '{path}' {options}
             SELECT sync_index.import_sync_set('d', 'incoming');""",
    )
    assert b.rows("SELECT things::text FROM things") == a.rows("SELECT things::text FROM things")


def test_ignored_and_binary_columns_stay(new_sites):
    schema = "CREATE TABLE people (id serial PRIMARY KEY, name text, pin text, photos bytea[])"
    a, b = new_sites(schema, ["people"], ignore=["pin"], include_bytea=False)
    a.run("INSERT INTO people VALUES (1, 'ann', '1234', '{face}')")
    assert a.export()[1]["values"] == {"name": "ann"}
    b.pull(a)
    b.run("UPDATE people SET pin = 'mine', photos = '{}'")
    assert a.pull(b) == dict(unchanged=1)
    a.run("UPDATE people SET name = 'anne'")
    assert b.pull(a) == dict(updated=1)
    assert b.rows("SELECT name, pin, photos FROM people") == [("anne", "mine", [])]

    call(a.db, "enable_sync_sets", "d", "people")
    a.run("ALTER TABLE people RENAME pin TO old_pin; ALTER TABLE people ADD pin text DEFAULT '5'")
    assert a.export()[1]["values"] == {"name": "anne"}


def test_a_column_that_only_the_importer_ignores_is_not_overwritten(new_sites):
    a, b = new_sites()
    call(b.db, "enable_sync_sets", "d", "customers", ignore=["note"])
    a.run("INSERT INTO customers VALUES (1, 'ann', 'theirs')")
    assert b.pull(a) == dict(inserted=1)
    assert b.rows("SELECT name, note FROM customers") == [("ann", None)]


def test_a_foreign_key_must_be_to_an_enabled_or_shared_table(db):
    site = Site(db)
    db.run(SHOP + "; INSERT INTO customers VALUES (4); INSERT INTO orders VALUES (DEFAULT, 'x', 4)")
    define(db, "orders", ["name"])
    with raises("42830", "customer_id", "customers", "shared"):
        call(db, "enable_sync_sets", "d", "orders")
    call(db, "enable_sync_sets", "d", "orders", shared=["customers"])
    assert site.export()[1]["values"] == {"name": "x", "customer_id": "4"}
    call(db, "enable_sync_sets", "d", "orders", shared=[], ignore=["customer_id"])
    assert site.export()[1]["values"] == {"name": "x"}

    define(db, "customers", ["name"])
    call(db, "enable_sync_sets", "d", "orders", ignore=[])
    with raises("42830", 'Enable sync sets on source "customers"'):
        site.export()
    assert sync(db)["inserted"] == 2
    call(db, "enable_sync_sets", "d", "customers")
    assert site.export()[-1]["references"] == {"customer_id": site.guids("customers")["4"]}


def test_a_reference_that_dangles_does_not_travel_as_a_number(new_sites):
    a, b = new_sites()
    b.run("INSERT INTO customers VALUES (1, 'bob')")
    a.run("SET session_replication_role = replica; INSERT INTO orders VALUES (DEFAULT, 'x', 1)")
    assert b.pull(a) == dict(deferred=1)


def test_only_real_deletes_are_exported(db):
    site = Site(db)
    db.run(SHOP + "; INSERT INTO customers (name, note) VALUES ('ann', 'open'), ('bob', 'private')")
    define(db, "customers", ["name"], where_clause="note = 'open'")
    call(db, "enable_sync_sets", "d", "customers")
    assert names(site.export()) == ["ann"]
    db.run("UPDATE customers SET note = 'closed' WHERE name = 'ann'")
    sync(db)
    call(db, "drop_data", "d")
    assert [entry["values"] for entry in site.export()[1:]] == [dict(name="ann", note="closed")]

    db.run("INSERT INTO orders VALUES (DEFAULT, 'tea', 2)")
    site.enable("orders")
    assert names(site.export()) == ["ann", "bob", "tea"]
    call(db, "drop_source", "d", "orders")
    assert names(site.export()) == ["ann", "bob"]


def test_a_row_keeps_its_guid_when_its_key_changes(new_sites):
    a, b = new_sites(
        """CREATE TABLE lands (code text PRIMARY KEY, name text);
           CREATE TABLE towns (land text REFERENCES lands ON UPDATE CASCADE, name text, size int,
                               PRIMARY KEY (land, name))""",
        ["lands", "towns"],
    )
    a.run(
        "INSERT INTO lands VALUES ('a', 'one'), ('b', 'two'); INSERT INTO towns VALUES ('a', 'x')"
    )
    b.pull(a)
    lands, towns = a.guids("lands"), a.guids("towns")
    a.run(
        "UPDATE lands SET code = 'c' WHERE code = 'a'; UPDATE lands SET code = 'a' WHERE code = 'b'"
    )
    a.run("UPDATE towns SET size = 5")
    assert b.pull(a) == dict(updated=3)
    assert a.pull(b) == dict(unchanged=3)
    for site in a, b:
        assert site.guids("lands") == {"c": lands["a"], "a": lands["b"]}
        assert site.guids("towns") == {"(c,x)": towns["(a,x)"]}
        assert site.rows("TABLE towns") == [("c", "x", 5)]


def test_a_row_that_is_not_written_can_come_to_refer_to_another(new_sites):
    a, b = new_sites(
        SHOP + "; ALTER TABLE orders ALTER CONSTRAINT orders_customer_id_fkey DEFERRABLE"
    )
    a.run("INSERT INTO customers VALUES (1, 'ann'), (2, 'bob')")
    a.run("INSERT INTO orders VALUES (DEFAULT, 'tea', 1)")
    b.pull(a)
    a.run(
        """SET CONSTRAINTS ALL DEFERRED; UPDATE customers SET id = 3 WHERE id = 1;
           UPDATE customers SET id = 1 WHERE id = 2"""
    )
    assert b.pull(a) == dict(updated=1)
    assert b.rows(ORDERS) == [("tea", "bob")]


def test_a_migration_does_not_overwrite_an_edit(new_sites):
    a, b = new_sites()
    a.run("INSERT INTO customers (name) VALUES ('ann'), ('bob')")
    b.pull(a)
    a.run("UPDATE customers SET name = 'anne' WHERE name = 'ann'")
    sync(a.db)
    for site in a, b:
        site.run("ALTER TABLE customers ADD rank int DEFAULT 1")
    b.pull(a), a.pull(b)
    for site in a, b:
        assert site.rows("SELECT name, rank FROM customers") == [("anne", 1), ("bob", 1)]


@pytest.mark.parametrize(
    "relation, options, words",
    [
        ("VIEW t AS SELECT 1 AS id, '' AS name", dict(key=["id"]), "not a table"),
        ("UNLOGGED TABLE t (id int PRIMARY KEY, name text)", {}, "SET LOGGED"),
        ("TABLE t (id int, name text)", dict(key=["id"]), "no unique index"),
        ("TABLE t (id int PRIMARY KEY, name text)", dict(key=["id + 1 AS k"]), "an expression"),
        ("TABLE t (id int PRIMARY KEY, name text)", dict(post_sql="DELETE FROM t"), "change table"),
    ],
)
def test_sources_that_cannot_be_carried_are_refused(db, relation, options, words):
    db.run(f"CREATE {relation}")
    define(db, "t", ["name"], **options)
    with raises("0A000", words):
        call(db, "enable_sync_sets", "d", "t")


def test_bad_arguments_name_their_cause(new_sites):
    (a,) = new_sites(count=1)
    for code, words, function, arguments, options in [
        ("42703", '"nme" in ignore', "enable_sync_sets", ["orders"], dict(ignore=["nme"])),
        ("42P01", '"nowhere"', "enable_sync_sets", ["orders"], dict(shared=["nowhere"])),
        ("42704", '"nothing"', "enable_sync_sets", ["nothing"], {}),
        ("22023", "from 0 to 0", "export_sync_set", [5], {}),
        ("22004", "since", "export_sync_set", [None], {}),
        ("22004", "entries", "import_sync_set", [None], {}),
        ("22023", "3 columns", "import_sync_set", ["orders"], {}),
        (
            "55006",
            "disable_sync_sets",
            "add_source",
            ["customers", ["name"]],
            dict(name="orders", replace=True),
        ),
    ]:
        with raises(code, words):
            call(a.db, function, "d", *arguments, **options)
    define(a.db, "orders", ["name"], name="again")
    with raises("42710", 'as source "orders"'):
        call(a.db, "enable_sync_sets", "d", "again")


def test_turning_sync_sets_off_leaves_nothing(new_sites):
    a, b = new_sites()
    for site in a, b:
        site.run("INSERT INTO customers (name) VALUES ('ann')")
    b.pull(a)
    call(a.db, "disable_sync_sets", "d")
    call(b.db, "drop_domain", "d")
    for site in a, b:
        for table in "journal", "exchange_source", "exchange_origin":
            assert site.value(f"SELECT count(*) FROM sync_index.{table}") == 0
        assert slots(site.db) == []
    with raises("55000", "enable_sync_sets"):
        a.export()


def test_definition_and_a_dump_keep_the_options(new_sites):
    (a,) = new_sites(count=1, tables=["orders"], shared=["customers"], include_bytea=False)
    call(a.db, "enable_sync_sets", "d", "orders", ignore=["name"])
    a.run("ALTER TABLE orders RENAME name TO title")
    definition = a.value("SELECT sync_index.definition('d')")
    assert "ignore => ARRAY['title']" in definition and "include_bytea => false" in definition
    assert copy_by_dump(a.db).value("SELECT sync_index.definition('d')") == definition
    call(a.db, "drop_domain", "d")
    a.run(definition)
    assert a.value("SELECT sync_index.definition('d')") == definition


def test_timestamps_are_not_trusted_where_sets_bring_rows(db):
    db.run("CREATE TABLE notes (id int PRIMARY KEY, body text, changed timestamptz)")
    define(db, timestamp_column="changed")
    assert tracking(db) == "timestamp"
    call(db, "enable_sync_sets", "d", "notes")
    assert tracking(db) == "logical"


def test_only_the_owner_exports_and_only_what_it_may_read(db, connect):
    db.run(
        SHOP
        + """; INSERT INTO customers VALUES (1, 'ann', 'secret'); CREATE ROLE owner LOGIN;
        CREATE ROLE other LOGIN; GRANT SELECT ON customers TO owner, other"""
    )
    Site(db).enable("customers")
    call(db, "alter_domain", "d", owner="owner")
    owner, other = Site(connect("owner")), Site(connect("other"))
    assert names(owner.export()) == ["ann"]
    with raises("42501", "must be owner"):
        other.export()
    assert other.guids("customers") == {}
    db.run("REVOKE SELECT ON customers FROM owner; GRANT SELECT (id, name) ON customers TO owner")
    with raises("42501", "customers"):
        owner.export()


def test_a_scheduler_journals_nothing_in_a_restore_that_may_be_unfinished(new_sites):
    (a,) = new_sites(count=1)
    a.run("INSERT INTO customers (name) VALUES ('ann')")
    a.run("CALL sync_index.refresh('d')")
    guids = a.guids("customers")
    copy = Site(copy_by_dump(a.db))
    copy.run("DELETE FROM customers")
    copy.run("CALL sync_index.refresh('d')")
    copy.run("INSERT INTO customers VALUES (1, 'ann')")
    assert names(copy.export()) == ["ann"]
    assert copy.guids("customers") == guids != {}
