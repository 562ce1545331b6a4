"""Databases that exchange sync sets through their domains "d"."""

import json

import pytest
from domains import COUNTS, call, define

SHOP = """
    CREATE TABLE customers (id serial PRIMARY KEY, name text, note text);
    CREATE TABLE orders (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text,
                         customer_id int NOT NULL REFERENCES customers)
"""
ORDERS = "SELECT o.name, c.name AS of FROM orders o JOIN customers c ON c.id = customer_id"


class Site:
    def __init__(self, db):
        self.db = db
        self.run, self.value, self.column = db.run, db.value, db.column

    def enable(self, *tables, track="auto", **options):
        for table in tables:
            define(self.db, table, ["name"], track=track)
        for table in tables:
            call(self.db, "enable_sync_sets", "d", table, **options)

    def export(self, since=0):
        """The header, and then the entries."""
        return self.column("SELECT sync_index.export_sync_set('d', %s)", since)

    def take(self, lines):
        """Imports a set, and returns the run's counts that are not zero."""
        run = self.db.row(
            "SELECT * FROM sync_index.import_sync_set('d', %s::jsonb[])",
            [json.dumps(line) for line in lines],
        )
        assert (run.kind, run.state) == ("import", "succeeded")
        assert run.read == run.inserted + run.updated + run.unchanged + run.failed
        names = [*COUNTS[1:], "deferred", "conflicts"]
        return {name: getattr(run, name) for name in names if getattr(run, name)}

    def pull(self, other):
        """Imports what the other has journaled since its last set."""
        origin = other.value("SELECT max(origin::text) FROM sync_index.origins WHERE is_local")
        since = self.column("SELECT until FROM sync_index.origins WHERE origin = %s", origin)
        return self.take(other.export(*since))

    def rows(self, sql):
        return sorted(map(tuple, self.run(sql)), key=repr)

    def guids(self, source):
        return dict(
            self.run("SELECT key, guid::text FROM sync_index.guids WHERE source = %s", source)
        )

    def waiting(self):
        return self.rows("SELECT source, state, reason FROM sync_index.waiting")


def part_of(lines, keep):
    """A set with only some of another's entries."""
    entries = [entry for entry in lines[1:] if keep(entry)]
    return [{**lines[0], "count": len(entries)}, *entries]


def names(lines):
    return sorted(entry["values"]["name"] if "values" in entry else "-" for entry in lines[1:])


@pytest.fixture
def new_sites(server, new_database):
    """Makes sites with one schema: a, b = new_sites(schema, tables)."""

    def make(schema=SHOP, tables=("customers", "orders"), count=2, **options):
        sites = [Site(new_database(server)) for _ in range(count)]
        for site in sites:
            site.run(schema)
            site.enable(*tables, **options)
        return sites

    return make
