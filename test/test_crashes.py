"""The server is stopped dead at random moments, under writers, syncs and merges."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg2
from domains import assert_in_step, build, call, define, sync
from random_queries import check_searches, random_text

ROUNDS = int(os.environ.get("CRASHES", 8))
DOCUMENTS = "(SELECT 'notes' AS source, id::text AS key, body AS words FROM notes) AS documents"
DOMAINS = ["d", "other"]


def write(session, rng, lane):
    key = rng.randrange(500) * 2 + lane
    if rng.random() < 0.2:
        session.run("DELETE FROM notes WHERE id = %s", key)
    else:
        upsert = "INSERT INTO notes VALUES (%s, %s) ON CONFLICT (id) DO UPDATE SET body = %s"
        session.run(upsert, key, random_text(rng), random_text(rng))


def run(session, rng, lane):
    call(session, *rng.choices(["sync", "optimize", "build"], [20, 2, 1]), DOMAINS[lane])
    if rng.random() < 0.03:
        session.run(rng.choice(["CHECKPOINT", "VACUUM"]))


def repeat_until_the_crash(step, session, seed, lane):
    rng = random.Random(seed)
    session.run("SET synchronous_commit = %s", rng.choice(["on", "off"]))
    try:
        while True:
            step(session, rng, lane)
    except psycopg2.Error as error:
        if error.pgcode not in [None, "57P01", "57P02"]:
            raise


def test_one_sync_after_a_crash_gives_the_right_answers(new_server, new_database):
    rng = random.Random(0)
    server = new_server(shared_buffers="16MB", log_checkpoints="off")
    db = new_database(server)
    db.run("CREATE TABLE notes (id int PRIMARY KEY, body text)")
    for domain in DOMAINS:
        define(db, domain=domain)
        build(db, domain)

    for _ in range(ROUNDS):
        with ThreadPoolExecutor(4) as pool:
            tasks = [
                pool.submit(
                    repeat_until_the_crash, step, server.connect(db.database), rng.random(), lane
                )
                for step in [write, run]
                for lane in [0, 1]
            ]
            time.sleep(rng.uniform(0.05, 0.3))
            server.stop("immediate")
        for task in tasks:
            task.result()

        server.start()
        db = server.connect(db.database)
        for domain in DOMAINS:
            sync(db, domain)
            check_searches(db, rng, DOCUMENTS, domain)
            assert_in_step(db, domain)
    assert db.value("SELECT count(*) FROM notes") > 0
