"""A seeded random history of writes, rollbacks, syncs and merges, checked against plain SQL."""

import os
import random

import pytest
from domains import assert_in_step, build, call, changes, define, slot_name, sync
from random_queries import check_scores, check_searches, random_text

SEEDS = range(int(os.environ.get("SEEDS", 2)))
STEPS = 400
WRITERS = 3

# `synced` is what the index should hold. It is written in the transactions that run the domain.
SCHEMA = """
    CREATE TABLE notes (id int PRIMARY KEY, title text, body text, hidden bool, views int);
    CREATE TABLE memos (tenant text, id int, body text, PRIMARY KEY (tenant, id));
    CREATE VIEW documents (source, key, words) AS
        SELECT 'notes', id::text, concat(title, ' | ', body) FROM notes WHERE NOT hidden
        UNION ALL SELECT 'memos', (tenant, id)::text, body FROM memos;
    CREATE TABLE synced AS TABLE documents
"""
PENDING = """
    SELECT count(*) FILTER (WHERE old.key IS NULL) AS inserted,
           count(*) FILTER (WHERE old.words <> new.words) AS updated,
           count(*) FILTER (WHERE new.key IS NULL) AS deleted
    FROM synced AS old FULL JOIN documents AS new USING (source, key)
"""


class History:
    def __init__(self, db, connect, seed, track):
        self.db, self.rng = db, random.Random(seed)
        self.writers = [connect() for _ in range(WRITERS)]
        self.open = set()
        self.queue_driven_syncs = 0
        db.run(SCHEMA)
        for domain in ["d", "bystander", "fresh"]:
            define(db, "notes", ["title", "body"], domain, track=track, where_clause="NOT hidden")
            define(db, "memos", ["body"], domain, track=track)
            build(db, domain)

    def write(self, session, lane):
        """Each session has its own lane of keys, so that none waits for another."""
        rng = self.rng
        key, other = (rng.randrange(40) * (WRITERS + 1) + lane for _ in range(2))
        text, title, tenant = random_text(rng), random_text(rng, 2), rng.choice(["a", "b c"])
        statements = {
            f"""INSERT INTO notes VALUES ({key}, '{title}', '{text}', false, 0)
                ON CONFLICT (id) DO UPDATE SET body = excluded.body""": 8,
            f"""INSERT INTO memos VALUES ('{tenant}', {key}, '{text}')
                ON CONFLICT (tenant, id) DO UPDATE SET body = excluded.body""": 4,
            f"UPDATE notes SET title = NULL WHERE id = {key}": 1,
            f"UPDATE notes SET hidden = NOT hidden WHERE id = {key}": 2,
            f"UPDATE notes SET views = views + 1 WHERE id % {WRITERS + 1} = {lane}": 1,
            f"""UPDATE notes SET id = {other} WHERE id = {key}
                AND NOT EXISTS (SELECT FROM notes WHERE id = {other})""": 2,
            f"DELETE FROM notes WHERE id = {key}": 2,
            f"DELETE FROM memos WHERE id = {key}": 1,
        }
        session.run(*rng.choices(list(statements), statements.values()))

    def write_concurrently(self):
        lane = self.rng.randrange(WRITERS)
        writer = self.writers[lane]
        if lane not in self.open:
            writer.run("BEGIN; SAVEPOINT start")
            self.open.add(lane)
        for _ in range(self.rng.randint(1, 4)):
            self.write(writer, lane)
        ending = self.rng.choice(
            ["COMMIT"] * 5 + ["ROLLBACK", "ROLLBACK TO start", "SAVEPOINT start", "SELECT"]
        )
        writer.run(ending)
        if ending in ["COMMIT", "ROLLBACK"]:
            self.open.remove(lane)

    def commit_writers(self):
        while self.open:
            self.writers[self.open.pop()].run("COMMIT")

    def sync(self):
        pending = {name: n for name, n in self.db.row(PENDING)._asdict().items() if n}
        counts = sync(self.db, rescan=self.rng.random() < 0.05)
        assert changes(counts) == pending
        self.queue_driven_syncs += "rescanned" not in counts
        self.db.run("DELETE FROM synced; INSERT INTO synced TABLE documents")

    def sync_in_a_transaction(self):
        level = self.rng.choice(["READ COMMITTED", "REPEATABLE READ"])
        self.db.run(f"BEGIN ISOLATION LEVEL {level}; SELECT 1")
        for _ in range(self.rng.randint(1, 2)):
            self.write_concurrently()
            if self.rng.random() < 0.3:
                self.write(self.db, lane=WRITERS)
            self.sync()
            check_searches(self.db, self.rng, "synced", searches=1)
        self.db.run(self.rng.choice(["COMMIT", "ROLLBACK"]))

    def sync_bystander(self):
        sync(self.db, "bystander")
        check_searches(self.db, self.rng, "documents", "bystander", searches=1)

    def merge(self):
        call(self.db, "optimize", "d")

    def rebuild(self):
        call(self.db, self.rng.choice(["build", "drop_data"]), "d")
        sync(self.db)
        self.db.run("DELETE FROM synced; INSERT INTO synced TABLE documents")

    def disturb(self):
        self.commit_writers()
        drop_slot = f"""SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
                        WHERE slot_name = '{slot_name(self.db)}'"""
        self.db.run(self.rng.choice(["TRUNCATE memos", "VACUUM", "VACUUM FULL notes", drop_slot]))
        self.sync_bystander()

    def play(self):
        odds = {
            self.write_concurrently: 50,
            self.sync: 20,
            self.sync_in_a_transaction: 10,
            self.sync_bystander: 6,
            self.merge: 2,
            self.rebuild: 1,
            self.disturb: 2,
        }
        for step in self.rng.choices(list(odds), odds.values(), k=STEPS):
            step()
            check_searches(self.db, self.rng, "synced", searches=2)
        self.commit_writers()
        self.sync()


@pytest.mark.parametrize("track", ["logical", "checksum"])
@pytest.mark.parametrize("seed", SEEDS)
def test_every_search_equals_plain_sql(db, connect, seed, track):
    history = History(db, connect, seed, track)
    history.play()
    assert_in_step(db)
    check_scores(db, history.rng, "d", "fresh")
    assert db.value("SELECT count(*) FROM synced") > 50
    assert history.queue_driven_syncs > (STEPS // 10 if track == "logical" else -1)
