"""Sources with valid time and transaction time."""

import json

import pytest
from domains import assert_in_step, build, changes, define, hits, sync

PRICES = """
    CREATE TABLE prices (id int PRIMARY KEY, body text, valid_from {0}, valid_to {0},
                         known_from {0}, known_to {0},
                         valid {1} GENERATED ALWAYS AS ({1}(valid_from, valid_to)) STORED,
                         known {1} GENERATED ALWAYS AS ({1}(known_from, known_to)) STORED);
    INSERT INTO prices VALUES
        (1, 'price', '2020-01-01', NULL,         '2020-01-01', '2021-06-01'),
        (2, 'price', '2020-01-01', '2021-01-01', '2021-06-01', NULL),
        (3, 'price', '2021-01-01', NULL,         '2021-06-01', NULL)
"""
TYPES = [("date", "daterange"), ("timestamp", "tsrange"), ("timestamptz", "tstzrange")]
PAIRS = dict(valid_time=["valid_from", "valid_to"], transaction_time=["known_from", "known_to"])
RANGES = dict(valid_time=["valid"], transaction_time=["known"])
each_shape = pytest.mark.parametrize("columns", [PAIRS, RANGES], ids=["pairs", "ranges"])


@each_shape
@pytest.mark.parametrize("types", TYPES, ids=lambda types: types[0])
def test_a_period_includes_its_start_and_not_its_end(db, types, columns):
    db.run(PRICES.format(*types))
    times = dict(valid_at="param('valid')::date", known_at="param('known')::date")
    define(db, "prices", **columns, **times)
    for valid, known, expected in [
        ("2021-01-01", "2021-05-31", [1]),
        ("2021-01-01", "2021-06-01", [3]),
        ("2020-12-31", "2021-06-01", [2]),
        ("2019-12-31", "2021-06-01", []),
    ]:
        sync(db, params=json.dumps(dict(valid=valid, known=known)))
        assert hits(db, "price") == expected
        assert_in_step(db)


def test_one_table_is_two_sources_at_two_dates(db):
    db.run(PRICES.format(*TYPES[0]))
    define(db, "prices", name="then", known_at="'2021-01-01'", **PAIRS)
    define(db, "prices", name="now", **PAIRS)
    build(db)
    found = db.run("SELECT source, key FROM sync_index.search('d', 'price') ORDER BY key")
    assert found == [("then", "1"), ("now", "3")]


@each_shape
@pytest.mark.parametrize("track", ["logical", "timestamp", "checksum"])
def test_a_sync_follows_the_clock_though_nothing_was_written(db, track, columns):
    db.run(PRICES.format(*TYPES[2]))
    db.run("ALTER TABLE prices ADD stamp timestamptz DEFAULT '2020-01-01'")
    stamped = dict(timestamp_column="stamp", deleted_query="SELECT 0 AS id WHERE false")
    define(db, "prices", track=track, **columns, **(stamped if track == "timestamp" else {}))
    build(db)

    # If a slow machine passes midnight before the first check, try again with a later one.
    for seconds in [0.2, 2, 20]:
        midnight = db.value("SELECT now() + %s * interval '1 s'", seconds)
        db.run("DELETE FROM prices WHERE id = 4")
        db.run("UPDATE prices SET valid_to = %s WHERE id = 3", midnight)
        db.run("INSERT INTO prices VALUES (4, 'price', %s, NULL, '2020-01-01')", midnight)
        sync(db, rescan=True)
        if db.value("SELECT now() < %s", midnight):
            break
    assert hits(db, "price") == [3]

    db.run("SELECT pg_sleep_until(%s)", midnight)
    counts = sync(db)
    assert changes(counts) == dict(inserted=1, deleted=1)
    assert ("rescanned" in counts) == (track == "checksum")
    assert hits(db, "price") == [4]


@pytest.mark.parametrize("track", ["logical", "checksum"])
def test_versions_of_one_key(db, track):
    db.run(
        "CREATE TABLE prices (sku int, body text, since date, until date, PRIMARY KEY (sku, since))"
    )
    db.run("INSERT INTO prices VALUES (1, 'cheap', '2020-01-01', NULL)")
    define(db, "prices", key=["sku"], track=track, valid_time=["since", "until"])
    build(db)
    db.run("UPDATE prices SET until = '2021-01-01'")
    db.run("INSERT INTO prices VALUES (1, 'dear', '2021-01-01', NULL)")
    assert changes(sync(db)) == dict(updated=1)
    assert (hits(db, "cheap"), hits(db, "dear")) == ([], [1])
    db.run("DELETE FROM prices WHERE body = 'cheap'")
    assert changes(sync(db)) == {}
