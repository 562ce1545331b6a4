"""Applying sync sets: references, conflicts, failures, origins and bad sets."""

import json
import random

import psycopg2
import pytest
from domains import call, copy_by_dump, define, hits, raises, sync
from sites import ORDERS, SHOP, Site, part_of

STAFF = """
    CREATE TABLE teams (id serial PRIMARY KEY, name text, head_id int {head});
    CREATE TABLE staff (id serial PRIMARY KEY, name text, team_id int NOT NULL REFERENCES teams);
    ALTER TABLE teams ADD FOREIGN KEY (head_id) REFERENCES staff DEFERRABLE INITIALLY DEFERRED
"""
HEADS = """SELECT t.name, s.name AS head, own.name AS own FROM teams t
           LEFT JOIN staff s ON s.id = head_id LEFT JOIN teams own ON own.id = team_id"""
CUSTOMERS = "SELECT name FROM customers"


def shop_with_an_order(new_sites, schema=SHOP, count=2):
    sites = new_sites(schema, count=count)
    sites[0].run("INSERT INTO customers (name) VALUES ('ann')")
    sites[0].run("INSERT INTO orders VALUES (DEFAULT, 'tea', 1)")
    return sites


def test_keys_are_generated_anew_and_references_follow(new_sites):
    a, b, c = shop_with_an_order(new_sites, count=3)
    b.run(
        "INSERT INTO customers (name) VALUES ('bob'); INSERT INTO orders VALUES (DEFAULT, 'jam', 1)"
    )
    lines = a.export()
    assert b.take(lines[::-1]) == dict(inserted=2)
    assert b.take(lines) == dict(unchanged=2)
    assert c.pull(b) == dict(inserted=4)
    assert a.pull(c) == dict(inserted=2, unchanged=2)
    assert a.take(lines) == dict(unchanged=2)
    for site in a, b, c:
        assert site.rows(ORDERS) == [("jam", "bob"), ("tea", "ann")]
    assert sync(b.db)["inserted"] == 4
    assert hits(b.db, "tea") == [2]


def test_an_import_does_not_read_a_referenced_table_again_for_each_bundle(new_sites):
    a, b = new_sites()
    a.run("INSERT INTO customers (name) SELECT n FROM generate_series(1, 3000) n")
    b.pull(a)
    b.run("ANALYZE")
    sync(b.db)
    a.run("INSERT INTO orders (customer_id) SELECT id FROM customers")
    scanned = "SELECT pg_stat_get_xact_tuples_returned('customers'::regclass)"
    b.run("BEGIN")
    before = b.value(scanned)
    assert b.pull(a) == dict(inserted=3000)
    assert b.value(scanned) - before <= 3000


def test_a_required_reference_holds_the_row_until_a_later_set(new_sites):
    a, b = shop_with_an_order(new_sites)
    lines = a.export()
    assert b.take(part_of(lines, lambda entry: entry["source"] == "orders")) == dict(deferred=1)
    assert b.waiting() == [
        ("orders", "deferred", "its reference (customer_id) is to a row that has not been imported")
    ]
    assert b.rows("TABLE orders") == []
    assert b.take(part_of(lines, lambda entry: entry["source"] != "orders")) == dict(inserted=2)
    assert (b.rows(ORDERS), b.waiting()) == ([("tea", "ann")], [])


def test_an_optional_reference_is_filled_in_though_the_row_was_edited(new_sites):
    a, b = shop_with_an_order(new_sites, SHOP.replace("NOT NULL", ""))
    lines = a.export()
    orders = part_of(lines, lambda entry: entry["source"] == "orders")
    assert b.take(orders) == dict(inserted=1, deferred=1)
    assert b.take(orders) == dict(unchanged=1, deferred=1)
    b.run("UPDATE orders SET name = 'green tea'")
    assert a.pull(b) == dict(updated=1)
    assert b.take(lines) == dict(inserted=1, updated=1, unchanged=1)
    assert a.rows(ORDERS) == b.rows(ORDERS) == [("green tea", "ann")]
    assert b.waiting() == []


def test_a_reference_that_an_edit_has_kept_goes_when_its_row_comes_deleted(new_sites):
    schema = SHOP.replace(
        "NOT NULL REFERENCES customers", "REFERENCES customers ON DELETE SET NULL"
    )
    a, b = shop_with_an_order(new_sites, schema)
    b.take(part_of(a.export(), lambda entry: entry["source"] == "orders"))
    a.run("DELETE FROM customers")
    sync(a.db)
    b.run("UPDATE orders SET name = 'green tea'")
    b.pull(a), a.pull(b)
    for site in a, b:
        assert site.rows("SELECT name, customer_id FROM orders") == [("green tea", None)]
        assert site.waiting() == []


@pytest.mark.parametrize("head", ["", "NOT NULL"])
def test_cycles_are_inserted_and_deleted(new_sites, head):
    a, b = new_sites(STAFF.format(head=head), ["teams", "staff"])
    b.run("SELECT setval('teams_id_seq', 50), setval('staff_id_seq', 70)")
    a.run(
        """INSERT INTO teams SELECT n, 'team ' || n, n FROM generate_series(1, 1200) n;
           INSERT INTO staff
           SELECT n, 'head ' || n, CASE WHEN n > 1100 THEN n ELSE n %% 1100 + 1 END
           FROM generate_series(1, %s) n""",
        1200,
    )
    assert b.pull(a) == dict(inserted=2400)
    assert b.rows(HEADS) == a.rows(HEADS)
    a.run("DELETE FROM staff; DELETE FROM teams")
    assert b.pull(a) == dict(deleted=2400)


def test_a_tree_whose_rows_share_a_tenant_arrives_in_any_order(new_sites):
    a, b = new_sites(
        """CREATE TABLE nodes (tenant text, id serial, name text, parent int NOT NULL,
                               PRIMARY KEY (tenant, id),
                               FOREIGN KEY (tenant, parent) REFERENCES nodes)""",
        ["nodes"],
    )
    b.run("SELECT setval('nodes_id_seq', 500)")
    a.run("INSERT INTO nodes SELECT 't', n, n, greatest(n - 1, 1) FROM generate_series(1, 1500) n")
    lines = a.export()
    random.Random(1).shuffle(lines)
    assert b.take(lines) == dict(inserted=1500)
    tree = "SELECT n.tenant, n.name, p.name AS up FROM nodes n JOIN nodes p ON p.id = n.parent"
    assert b.rows(tree) == a.rows(tree)


def test_references_to_other_columns_partitions_and_shared_keys(new_sites):
    a, b = new_sites(
        """CREATE TABLE users (name text PRIMARY KEY, number bigserial UNIQUE);
           CREATE TABLE cards (number int PRIMARY KEY REFERENCES users (number), name text)
               PARTITION BY HASH (number);
           CREATE TABLE cards_0 PARTITION OF cards FOR VALUES WITH (MODULUS 2, REMAINDER 0);
           CREATE TABLE cards_1 PARTITION OF cards FOR VALUES WITH (MODULUS 2, REMAINDER 1);
           CREATE TABLE uses (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), name text,
                              card int REFERENCES cards)""",
        ["uses", "cards", "users"],
    )
    for site, name in (a, "ann"), (b, "bob"):
        site.run(
            """INSERT INTO users VALUES (%s); INSERT INTO cards SELECT 1, name FROM users;
               INSERT INTO uses (name, card) SELECT name, 1 FROM users""",
            name,
        )
    assert b.pull(a) == dict(inserted=3)
    joined = """SELECT u.name, c.name AS card, uses.name AS use, number FROM users u
                JOIN cards c USING (number) JOIN uses ON card = number"""
    assert b.rows(joined) == [("ann", "ann", "ann", 2), ("bob", "bob", "bob", 1)]


def test_every_site_picks_the_same_winner_and_keeps_the_loser(new_sites):
    a, b = shop_with_an_order(new_sites)
    b.pull(a), a.pull(b)
    a.run("UPDATE customers SET name = 'anna'")
    from_a = a.export(2)
    b.run("UPDATE customers SET name = 'anne'")
    assert b.take(from_a) == dict(unchanged=1, conflicts=1)
    assert b.take(from_a) == dict(unchanged=1)
    assert a.pull(b) == dict(updated=1, conflicts=1)
    for site in a, b:
        assert site.column(CUSTOMERS) == ["anne"]
        assert (
            site.rows(
                """SELECT key, loser #>> '{values,name}' AS l, winner #>> '{values,name}' AS w
               FROM sync_index.conflicts"""
            )
            == [("1", "anna", "anne")]
        )
    a.run("UPDATE customers SET name = 'annie'")
    assert b.pull(a) == dict(updated=1)


def test_an_edit_that_commits_during_the_import_is_noticed(new_sites):
    a, b = shop_with_an_order(new_sites)
    b.pull(a)
    a.run("UPDATE customers SET name = 'anna'")
    writer = b.db.server.connect(b.db.database)
    writer.run("BEGIN; UPDATE customers SET name = 'anne'")
    b.db.send(
        "SELECT conflicts FROM sync_index.import_sync_set('d', %s::jsonb[])",
        [json.dumps(line) for line in a.export(2)],
    )
    b.db.wait_until_blocked()
    writer.run("COMMIT")
    assert b.db.result() == [(1,)]
    assert b.column(CUSTOMERS) == ["anne"]


def test_a_delete_of_an_unknown_row_does_nothing_and_is_remembered(new_sites):
    a, b = shop_with_an_order(new_sites)
    before = a.export()
    a.run("DELETE FROM orders; DELETE FROM customers")
    assert b.pull(a) == dict(unchanged=2)
    assert b.take(before) == dict(unchanged=2)
    assert call(b.db, "purge_deletes", "d", "1 day") == [(0,)]
    assert call(b.db, "purge_deletes", "d", "0") == [(2,)]
    assert b.take(before) == dict(unchanged=2)
    assert b.column(CUSTOMERS) == b.export()[1:] == []


def test_a_row_that_breaks_a_constraint_is_kept_and_tried_again(new_sites):
    a, b = new_sites()
    b.run("ALTER TABLE customers ADD CONSTRAINT no_sevens CHECK (name <> '7')")
    a.run("INSERT INTO customers (name) SELECT generate_series(1, 50)")
    a.run("INSERT INTO orders VALUES (DEFAULT, 'tea', 7)")
    lines = a.export()
    assert b.take(lines) == dict(inserted=49, failed=1, deferred=1)
    assert b.take(lines) == dict(unchanged=49, failed=1, deferred=1)
    assert b.rows("SELECT key, sqlstate FROM sync_index.errors") == [
        (a.guids("customers")["7"], "23514")
    ]
    assert "no_sevens" in b.waiting()[0][2]
    sync(b.db)
    assert b.value("SELECT health FROM sync_index.status") == "row errors"
    b.run("ALTER TABLE customers DROP CONSTRAINT no_sevens")
    assert b.pull(a) == dict(inserted=2)
    assert b.rows(ORDERS) == [("tea", "7")]


def test_a_deferred_constraint_fails_one_row_and_not_the_commit(new_sites):
    a, b = new_sites(
        SHOP + "; ALTER TABLE customers ADD UNIQUE (name) DEFERRABLE INITIALLY DEFERRED"
    )
    a.run("INSERT INTO customers (name) VALUES ('ann'), ('bob')")
    b.run("INSERT INTO customers (name) VALUES ('ann')")
    assert b.pull(a) == dict(inserted=1, failed=1)
    (entry,) = call(b.db, "discard_waiting", "d", a.guids("customers")["1"])[0]
    assert (entry["values"]["name"], b.waiting()) == ("ann", [])


def test_unique_values_are_freed_before_they_are_taken(new_sites):
    a, b = new_sites("CREATE TABLE seats (id serial PRIMARY KEY, name int UNIQUE)", ["seats"])
    a.run("INSERT INTO seats (name) SELECT generate_series(1, 30)")
    b.pull(a)
    a.run(
        """DELETE FROM seats WHERE name = 30;
           UPDATE seats SET name = -name; UPDATE seats SET name = 1 - name"""
    )
    a.run("INSERT INTO seats (name) VALUES (1)")
    assert b.pull(a) == dict(inserted=1, updated=29, deleted=1)


def test_a_delete_fails_while_a_local_row_refers_to_it(new_sites):
    a, b = shop_with_an_order(new_sites)
    b.pull(a)
    a.run("DELETE FROM orders; DELETE FROM customers")
    b.run("INSERT INTO orders VALUES (DEFAULT, 'jam', 1)")
    assert b.pull(a) == dict(deleted=1, failed=1)
    assert a.pull(b)["deferred"] == 1
    assert "was deleted" in a.waiting()[0][2]
    b.run("DELETE FROM orders")
    assert b.pull(a)["deleted"] == 1
    a.pull(b)
    assert a.waiting() == b.waiting() == b.column(CUSTOMERS) == []


def test_a_cascade_loses_no_row_unnoticed(new_sites):
    a, b = shop_with_an_order(
        new_sites, SHOP.replace("REFERENCES customers", "REFERENCES customers ON DELETE CASCADE")
    )
    b.pull(a)
    b.run("INSERT INTO orders VALUES (DEFAULT, 'jam', 1)")
    b.run("ALTER TABLE customers ADD CONSTRAINT no_bob CHECK (name <> 'bob')")
    a.run("INSERT INTO customers (name) VALUES ('bob'); UPDATE orders SET customer_id = 2")
    a.run("DELETE FROM customers WHERE name = 'ann'")
    assert b.pull(a) == dict(failed=1, deferred=2)
    b.run("ALTER TABLE customers DROP CONSTRAINT no_bob")
    assert b.pull(a) == dict(inserted=1, updated=1, deleted=1, conflicts=1)
    assert b.rows(ORDERS) == [("tea", "bob")]
    assert b.column("SELECT loser #>> '{values,name}' FROM sync_index.conflicts") == ["jam"]
    assert call(b.db, "purge_conflicts", "d", "0") == [(1,)]


def test_triggers_fire_and_their_work_does_not_echo(new_sites):
    a, b = new_sites(
        SHOP
        + """; CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                   NEW.note = current_database();
                   RETURN CASE WHEN NEW.name <> current_database() THEN NEW END; END $$;
               CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON customers
                   FOR EACH ROW EXECUTE FUNCTION stamp()"""
    )
    a.run("INSERT INTO customers (name) VALUES (%s), ('ann')", b.db.database)
    assert b.pull(a) == dict(inserted=1, failed=1)
    assert b.rows("SELECT name, note FROM customers") == [("ann", b.db.database)]
    assert b.waiting()[0][2] == "a trigger or a policy kept the row from being written"
    assert a.pull(b) == dict(unchanged=1)


def test_the_callers_privileges_apply(new_sites):
    a, b = shop_with_an_order(new_sites)
    b.run("CREATE ROLE clerk LOGIN; GRANT SELECT ON customers, orders TO clerk")
    call(b.db, "alter_domain", "d", owner="clerk")
    clerk = Site(b.db.server.connect(b.db.database, "clerk"))
    with raises("42501", "customers"):
        clerk.pull(a)
    b.run("GRANT INSERT ON customers, orders TO clerk; GRANT USAGE ON customers_id_seq TO clerk")
    assert clerk.pull(a) == dict(inserted=2)


def test_bad_sets_are_refused_whole(new_sites):
    a, b = shop_with_an_order(new_sites)
    header, customer, order = a.export()
    for code, words, lines in [
        ("22023", "cut short", [header, customer]),
        ("22023", "count of 1", [{**header, "count": 1}, customer, order]),
        ("22023", "no header", [customer, order]),
        ("22023", "no header", []),
        ("22023", "more than one header", [header, customer, order, header]),
        ("0A000", "format 2", [{**header, "format": 2}, customer, order]),
        ("22023", '"until"', [{**header, "until": 1.5}, customer, order]),
        ("55000", "since => 0", [{**header, "since": 1}, customer, order]),
        ("42704", '"x; --"', [header, customer, {**order, "source": "x; --"}]),
        ("42703", '"x"', [header, customer, {**order, "values": {"x": "1"}}]),
        ("42703", "(x)", [header, customer, {**order, "references": {"x": None}}]),
        ("42830", "customer_id", [header, customer, {**order, "values": {"customer_id": "1"}}]),
        ("22023", '"guid"', [header, customer, {**order, "guid": "7"}]),
        ("22023", '"version"', [header, customer, {**order, "version": order["version"][:-1]}]),
        ("22023", "not a string", [header, customer, {**order, "values": {"name": 1}}]),
        ("22023", "line 3", [header, customer, [order]]),
    ]:
        with raises(code, words):
            b.take(lines)
    with raises("22P02", "cut short", "line 2"):
        call(b.db, "import_sync_set", "d", [json.dumps(header), json.dumps(customer)[:-9]])
    assert b.column(CUSTOMERS) == []


def test_damaged_sets_are_refused_or_applied(new_sites):
    a, b = shop_with_an_order(new_sites)
    original = "\n".join(json.dumps(line) for line in a.export())
    rng = random.Random(7)
    outcomes = set()
    for _ in range(600):
        start = rng.randrange(len(original))
        insert = rng.choice(
            ["", "9", "0", "f", " ", "@", "-", "null", '"', "{}", "[]", "1e400", "é"]
        )
        lines = (original[:start] + insert + original[start + rng.choice([0, 1, 1, 38]) :]).split(
            "\n"
        )
        b.run("BEGIN")
        try:
            call(b.db, "import_sync_set", "d", lines)
            outcomes.add("applied")
        except psycopg2.Error as error:
            assert error.pgcode and not error.pgcode.startswith("XX"), lines
            outcomes.add("refused")
        b.run("ROLLBACK")
    assert outcomes == {"applied", "refused"}


@pytest.mark.parametrize("how", ["dump", "template"])
def test_a_copy_takes_a_new_origin_and_goes_on_from_the_original(new_sites, server, how):
    (a,) = shop_with_an_order(new_sites, count=1)
    origin = a.export()[0]["origin"]
    if how == "dump":
        copy = Site(copy_by_dump(a.db))
    else:
        a.db.close()
        server.run("createdb", "--template", a.db.database, "cloned")
        a, copy = Site(server.connect(a.db.database)), Site(server.connect("cloned"))
    a.run("INSERT INTO customers (name) VALUES ('bob')")
    copy.run("INSERT INTO customers (name) VALUES ('cy')")
    assert copy.take(a.export(2)) == dict(inserted=1)
    assert copy.export()[0]["origin"] != origin == a.export()[0]["origin"]
    assert a.pull(copy) == dict(inserted=1, unchanged=3)


@pytest.mark.parametrize("copy_rows", [1, 2, 3])
def test_a_disk_copy_is_found_out_by_its_forked_history(new_server, new_database, db, copy_rows):
    original = Site(new_database(new_server()))
    importer = Site(db)
    for site in original, importer:
        site.run(SHOP)
        site.enable("customers")
    original.run("INSERT INTO customers (name) VALUES ('ann')")
    importer.pull(original)
    standby = new_server("--standby-of", original.db.server.name)
    standby.promote()
    copy = Site(standby.connect(original.db.database))
    original.run("INSERT INTO customers (name) VALUES ('bob'), ('cy')")
    importer.pull(original)
    copy.run("INSERT INTO customers (name) SELECT generate_series(1, %s)", copy_rows)
    for site in importer, original:
        with raises("55000", "forked", "new_origin"):
            site.take(copy.export(1))
    call(copy.db, "new_origin", "d")
    assert importer.pull(copy) == dict(inserted=copy_rows, unchanged=1)


def test_an_edit_overrules_a_delete_that_has_failed(new_sites):
    a, b = shop_with_an_order(new_sites)
    b.pull(a)
    a.run("DELETE FROM orders; DELETE FROM customers")
    b.run("INSERT INTO orders VALUES (DEFAULT, 'jam', 1)")
    b.pull(a), a.pull(b)
    b.run("UPDATE customers SET note = 'stays'")
    assert b.pull(a)["conflicts"] == 1
    assert a.pull(b)["inserted"] == 2
    assert a.rows(ORDERS) == b.rows(ORDERS) == [("jam", "ann")]
    assert a.waiting() == b.waiting() == []


def test_keys_of_many_types_cross_encodings(server, new_database):
    a = Site(new_database(server, "ENCODING LATIN1 LOCALE 'C' TEMPLATE template0"))
    b = Site(new_database(server))
    for site in a, b:
        site.run(
            """SET client_encoding = UTF8; CREATE TYPE size AS ENUM ('s', 'm');
               CREATE DOMAIN code AS varchar(9) NOT NULL;
               CREATE TABLE "Kinds" (size size, code code, at timestamptz, n numeric, path int[],
                                     name text, PRIMARY KEY (size, code, at, n, path));
               CREATE TABLE parts (t bytea PRIMARY KEY, name text, size size, code text COLLATE "C",
                                   at timestamptz, n int, path int[],
                                   FOREIGN KEY (size, code, at, n, path) REFERENCES "Kinds")"""
        )
        define(site.db, '"Kinds"', ["name"], name="kinds")
        define(site.db, "parts", ["name"])
        for source in "kinds", "parts":
            call(site.db, "enable_sync_sets", "d", source)
    a.run(
        """INSERT INTO "Kinds" VALUES ('m', 'é, (x)', '2027-01-01', 5, '{1,2}', 'kind');
           INSERT INTO parts SELECT 'p', 'part', size, code, at, n, path FROM "Kinds";
           INSERT INTO parts (t, name, size) VALUES ('q', 'loose', 's')"""
    )
    assert b.pull(a) == dict(inserted=3)
    b.run("""UPDATE "Kinds" SET name = 'süß'; UPDATE parts SET name = name || 'é'""")
    assert a.pull(b) == dict(updated=3)
    for table in '"Kinds"', "parts":
        assert a.rows(f"SELECT r::text FROM {table} r") == b.rows(f"SELECT r::text FROM {table} r")
    a.run('DELETE FROM parts; DELETE FROM "Kinds"')
    assert b.pull(a) == dict(deleted=3)
