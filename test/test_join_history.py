"""A seeded random history over five joined tables, with DDL, checked against plain SQL."""

import os
import random

import pytest
from domains import assert_in_step, build, call, define, sync
from random_queries import check_scores, check_searches, random_text

SEEDS = range(int(os.environ.get("SEEDS", 1)))
STEPS = 250
METHODS = ["logical", "timestamp", "checksum"]

# No foreign keys, so that rows can point at parents that are gone or yet to come.
LINKS = {
    "tickets": ["customer_id"],
    "customers": [],
    "comments": ["ticket_id"],
    "ticket_tags": ["ticket_id", "tag_id"],
    "tags": [],
}
JOINS = {
    "customers": dict(join_on="customers.id = tickets.customer_id"),
    "comments": dict(join_on="comments.ticket_id = tickets.id", where_clause="NOT hidden"),
    "ticket_tags": dict(join_on="ticket_tags.ticket_id = tickets.id"),
    "tags": dict(join_on="tags.id = ticket_tags.tag_id", parent="ticket_tags"),
}
DOCUMENTS = """(
    SELECT 'tickets' AS source, t.id::text AS key, concat_ws(' | ', t.{tickets.words},
        (SELECT c.{customers.words} FROM {customers.name} c WHERE c.id = t.customer_id),
        (SELECT string_agg(c.{comments.words}, ' | ') FROM {comments.name} c
         WHERE c.ticket_id = t.id AND NOT c.hidden),
        (SELECT string_agg(g.{tags.words}, ' | ') FROM {ticket_tags.name} l
         JOIN {tags.name} g ON g.id = l.tag_id WHERE l.ticket_id = t.id)) AS words
    FROM {tickets.name} t WHERE NOT t.hidden) AS documents"""


class Table:
    """A table under its present names."""

    def __init__(self, db, name):
        self.name, self.words, self.links = name, "words", LINKS[name]
        self.keys = 40 if self.links else 10
        links = "".join(f"{link} int, " for link in self.links)
        db.run(
            f"""CREATE TABLE {name} (id int PRIMARY KEY, {links} words text, views int DEFAULT 0,
                                     hidden bool DEFAULT false, stamp timestamptz DEFAULT now())
                {"PARTITION BY RANGE (id)" if name == "comments" else ""}"""
        )

    def random_write(self, rng):
        key, other = rng.randrange(self.keys), rng.randrange(self.keys)
        links = "".join(f"{rng.randrange(20 if n == 'ticket_id' else 10)}, " for n in self.links)
        link = rng.choice(self.links or ["views"])
        update = f"UPDATE {self.name} SET stamp = now(), {{}} WHERE id = {key}".format
        statements = {
            f"""INSERT INTO {self.name} VALUES ({key}, {links} '{random_text(rng, 3)}')
                ON CONFLICT DO NOTHING""": 8,
            update(f"{self.words} = '{random_text(rng, 3)}'"): 3,
            update(f"{link} = {rng.choice([other % 20, other % 10, 'NULL'])}"): 3,
            update("hidden = NOT hidden"): 1,
            update(f"id = {other}") + f" AND {other} NOT IN (SELECT id FROM {self.name})": 1,
            f"DELETE FROM {self.name} WHERE id = {key}": 2,
        }
        return rng.choices(list(statements), statements.values())[0]

    def random_ddl(self, rng, number):
        alter = f"ALTER TABLE {self.name}"
        kind = rng.choice(["table", "column", "other", "other"])
        if kind == "table":
            self.name = f"table_{number}"
            return f"{alter} RENAME TO {self.name}"
        if kind == "column":
            old, self.words = self.words, f"words_{number}"
            return f"{alter} RENAME {old} TO {self.words}"
        return rng.choice(
            [
                f"{alter} ALTER {self.words} TYPE varchar({100 + number})",
                f"{alter} ALTER {self.words} TYPE text USING left({self.words}, 11)",
                f"{alter} ALTER {rng.choice(self.links or ['views'])} TYPE bigint",
                f"{alter} ADD extra_{number} float8 DEFAULT random()",
                f"{alter} DROP views, ADD views int DEFAULT 0",
                f"{alter} REPLICA IDENTITY {rng.choice(['FULL', 'DEFAULT'])}",
                f"VACUUM FULL {self.name}",
                f"TRUNCATE {self.name}",
            ]
        )


def define_domain(db, domain, methods):
    def options(table):
        stamp = dict(timestamp_column="stamp") if methods[table] == "timestamp" else {}
        return dict(track=methods[table], **stamp)

    define(db, "tickets", ["words"], domain, where_clause="NOT hidden", **options("tickets"))
    for table, how in JOINS.items():
        fields = "{}" if table == "ticket_tags" else "{words}"
        call(db, "add_join", domain, "tickets", table, fields, **how, **options(table))
    build(db, domain)


@pytest.mark.parametrize("track", [*METHODS, "mixed"])
@pytest.mark.parametrize("seed", SEEDS)
def test_every_search_equals_plain_sql_and_a_fresh_build(db, seed, track):
    rng = random.Random(f"{seed} {track}")
    tables = {name: Table(db, name) for name in LINKS}
    db.run("CREATE TABLE early PARTITION OF comments FOR VALUES FROM (0) TO (20)")
    db.run("CREATE TABLE late PARTITION OF comments DEFAULT")
    mixed = dict(zip(LINKS, rng.sample(METHODS * 2, len(LINKS))))
    for domain in ["d", "fresh"]:
        define_domain(db, domain, mixed if track == "mixed" else dict.fromkeys(LINKS, track))

    for step in range(STEPS):
        db.run("BEGIN")
        for table in rng.choices(list(tables.values()), k=rng.randint(1, 5)):
            db.run(table.random_write(rng))
        if rng.random() < 0.05:
            sync(db)
        db.run("ROLLBACK" if rng.random() < 0.1 else "COMMIT")

        if rng.random() < 0.1:
            db.run(rng.choice(list(tables.values())).random_ddl(rng, step))
        if rng.random() < 0.02:
            db.run(
                """ALTER TABLE {0} DETACH PARTITION late; DELETE FROM late WHERE id % 3 = 0;
                   ALTER TABLE {0} ATTACH PARTITION late DEFAULT""".format(
                    tables["comments"].name
                )
            )
        if rng.random() < 0.4:
            sync(db)
            check_searches(db, rng, DOCUMENTS.format(**tables))
            assert_in_step(db)
            if rng.random() < 0.2:
                check_scores(db, rng, "d", "fresh")
    assert db.value("SELECT sum(updated) FROM sync_index.runs WHERE domain = 'd'") > 50
