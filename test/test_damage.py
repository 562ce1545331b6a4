"""A damaged index raises an error. `make fuzz` runs the last test for longer, under sanitizers."""

import ctypes
import ctypes.util
import os
import random

import psycopg2
import pytest
from domains import assert_in_step, build, call, hits, raises, sync

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 250))
SEED = int(os.environ.get("FUZZ_SEED", 0))
DATA_CORRUPTED = "XX001"
SCHEMA = """
    SELECT setseed(0.25);
    CREATE TABLE notes (id int PRIMARY KEY, title text, body text, price numeric, tags text[]);
    CREATE TABLE replies (id int PRIMARY KEY, note int REFERENCES notes ON DELETE CASCADE,
                          body text, stars int);
    CREATE INDEX ON replies (note);
    INSERT INTO notes
    SELECT id, (ARRAY['happy city', 'running', 'runs'])[1 + id % 3],
           (SELECT string_agg('w' || floor(exp(random() * 4))::int, ' ')
            FROM generate_series(0, id % 9)),
           id % 40 / 4.0, ARRAY['t' || id % 3, 't' || id % 5]
    FROM generate_series(1, 420) AS id;
    INSERT INTO replies SELECT id, id * 5, 'run w1', id % 5 FROM generate_series(1, 60) AS id;
    SELECT sync_index.create_domain('d');
    SELECT sync_index.add_source('d', 'notes', '{title,body}', weights => '{"title": 2}',
                                 attributes => '{price,tags}', track => 'checksum');
    SELECT sync_index.add_join('d', 'notes', 'replies', '{body}', attributes => '{stars}',
                               track => 'checksum');
    CREATE ROLE guest;
    GRANT SELECT ON notes, replies TO guest;
    ALTER TABLE replies ENABLE ROW LEVEL SECURITY;
    CREATE POLICY odd ON replies USING (id % 2 = 1);
"""
READS = [
    """SELECT sync_index.search('d', 'w1 w2 w30 run -w9'), sync_index.search('d', '"w1 w1" w3')""",
    "SELECT sync_index.search('d', 'w1'), sync_index.search('d', '+w1 +w2 +run')",
    """SELECT sync_index.search('d', 'runn* happi~ title:city "w1 w2*"', NULL)""",
    """SELECT sync_index.search('d', '*', filter => '{"price": {">": 2}, "tags": {"<": "t2"}}',
                                order_by => 'replies.stars DESC, tags')""",
    "SELECT sync_index.facets('d', '*', name) FROM unnest('{price,tags}'::text[]) AS name",
    """SELECT sync_index.suggest('d', 'w'), sync_index.top_terms('d', 'w2'),
              sync_index.more_like('d', 'notes', '10')""",
    "SET LOCAL ROLE guest; SELECT sync_index.facets('d', 'w1 run', 'replies.stars')",
    "DELETE FROM notes WHERE id % 50 = 0; SELECT sync_index.sync('d')",
    "SELECT sync_index.optimize('d')",
]
SET_CHUNK = """UPDATE sync_index.chunks SET data = %s, checksum = %s
               WHERE segment = %s AND number = %s"""


@pytest.fixture
def chunks(db):
    """Those of an index with every kind of section, two segments, and deleted documents."""
    db.run(SCHEMA)
    build(db)
    db.run("UPDATE notes SET body = 'w1 w2 changed' WHERE id % 20 = 0")
    sync(db)
    return db.run("SELECT * FROM sync_index.chunks ORDER BY segment, number")


def checksum(segment, number, data):
    xxh3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
    xxh3.restype, xxh3.argtypes = ctypes.c_uint64, [ctypes.c_char_p, ctypes.c_size_t]
    return ctypes.c_int64(xxh3(data, len(data)) ^ (segment + number)).value


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM sync_index.chunks",
        "UPDATE sync_index.chunks SET data = substr(data, 2)",
        "UPDATE sync_index.chunks SET data = set_byte(data, 7, get_byte(data, 7) # 4)",
    ],
)
def test_any_damaged_chunk_is_found(db, connect, chunks, damage):
    for chunk in chunks:
        if not chunk.data and "UPDATE" in damage:
            continue
        with connect() as session:
            session.run("BEGIN")
            session.run(f"{damage} WHERE segment = %s AND number = %s", chunk.segment, chunk.number)
            assert any("damaged" in row.problem for row in call(session, "verify", "d"))
            if chunk.data:
                with raises(DATA_CORRUPTED, "build"):
                    call(session, "optimize", "d")


def test_a_session_that_has_searched_notices_damage_and_build_heals_it(db, chunks):
    expected = hits(db, "w2")
    db.run("UPDATE sync_index.chunks SET data = set_byte(data, 0, 255) WHERE number > 0")
    with raises(DATA_CORRUPTED, "build"):
        hits(db, "w2")
    build(db)
    assert hits(db, "w2") == expected
    assert_in_step(db)


def test_another_version_of_the_format_is_refused(db, chunks):
    data = b"\2" + bytes(chunks[0].data)[1:]
    db.run(SET_CHUNK, data, checksum(0, 0, data), 0, 0)
    with raises(DATA_CORRUPTED, "version"):
        hits(db, "w2")


def scramble(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 3, 20])):
        at = rng.randrange(len(data))
        length = min(rng.choice([1, 1, 1, 4, 12]), len(data) - at)
        data[at : at + length] = rng.choice(
            [rng.randbytes(length), b"\xff" * length, b"\0" * length]
            + [bytes([data[at] ^ 1 << rng.randrange(8)]) * length]
        )
    return bytes(data)


def test_the_reader_survives_damage_that_has_a_right_checksum(db, connect, chunks):
    print(f"FUZZ_SEED={SEED}")
    rng = random.Random(SEED)
    chunks = [chunk for chunk in chunks if chunk.data]
    errors = 0
    for _ in range(ROUNDS):
        chunk = rng.choice(chunks)
        data = scramble(rng, chunk.data)

        # A new session, since one keeps copies of some of the pages that it has read.
        with connect() as session:
            session.run("BEGIN; SET LOCAL statement_timeout = '20s'")
            place = chunk.segment, chunk.number
            session.run(SET_CHUNK, data, checksum(*place, data), *place)
            session.run("SAVEPOINT damaged")
            for read in READS:
                try:
                    session.run(read)
                except UnicodeDecodeError:
                    pass  # a key's own bytes were hit
                except psycopg2.Error as error:
                    # A key or a value that was hit can also look like bad or duplicate data.
                    assert error.pgcode.startswith((DATA_CORRUPTED, "22", "23505")), error
                    errors += 1
                session.run("ROLLBACK TO damaged")
    print(f"{ROUNDS} damaged indexes, {ROUNDS * len(READS)} reads, {errors} refused")
    assert 0 < errors < ROUNDS * len(READS)
