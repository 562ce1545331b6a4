"""suggest, top_terms, more_like and search_rows, and what the planner expects of them."""

import math
import random
from collections import Counter

import pytest
from domains import build, call, define, raises, sync


def index(db, bodies, **options):
    """The keys count from 1."""
    db.run("CREATE TABLE notes (id serial PRIMARY KEY, body text, rank int DEFAULT 1)")
    define(db, track="checksum", **options)
    add(db, bodies)


def add(db, bodies):
    db.run("INSERT INTO notes (body) SELECT unnest(%s)", bodies)
    sync(db)


def words(db, function, text):
    return [row.word for row in call(db, function, "d", text)]


def test_suggest_completes_the_last_word(db):
    index(db, ["Running water", "running and runners", "私は東京に住む", "東京タワー", "京都の東北"])
    assert call(db, "suggest", "d", "cold RUNN") == [("running", 2), ("runners", 1)]
    assert words(db, "suggest", "私の友達は東") == ["東", "東京", "東北"]
    assert words(db, "suggest", "私の友達は東京") == ["東京"]
    for nothing in ["", " - ", None, "zebra"]:
        assert words(db, "suggest", nothing) == []


def test_top_terms_gives_no_lone_characters(db):
    index(db, ["apple 東京", "apple 東京", "pear", "plum"])
    assert words(db, "top_terms", "apple") == ["東京"]


def test_top_terms_follows_its_formula_across_segments(db):
    """Each stem has two spellings, and the later segments lack most stems."""
    rng = random.Random(0)
    stems = [a + b + "ork" for a in "bcdfgh" for b in "lr"]

    def document(choices):
        return " ".join(stem + rng.choice(["s", "ing"]) for stem in rng.sample(choices, 3))

    bodies = [f"{document(rng.choice([stems[:6], stems[6:]]))} x{n}" for n in range(3000)]
    index(db, bodies)
    for choices, count in (stems[::2], 400), (stems[:3], 3):
        later = [f"{document(choices)} y{len(bodies) + n}" for n in range(count)]
        add(db, later)
        bodies += later
    assert db.value("SELECT segments FROM sync_index.domains") > 1

    documents = [{word[:5] for word in body.split()[:3]} for body in bodies]
    in_all = Counter(stem for found in documents for stem in found)
    for asked in stems:
        matches = [found for found in documents if asked in found]
        scores = {}
        for stem, count in Counter(stem for found in matches for stem in found).items():
            share = count / len(matches)
            scores[stem] = share * math.log(share * len(documents) / in_all[stem])
        expected = {stem: score for stem, score in scores.items() if score > 0 and stem != asked}
        found = {row.word[:5]: row.score for row in call(db, "top_terms", "d", asked, top=20)}
        assert found and found == pytest.approx(expected, rel=1e-4)


def test_more_like_ranks_by_rare_shared_words(db):
    index(db, ["laser printer jam", "laser printer", "printer", "printer desk", "server", "jam"])
    add(db, ["laser printer jam again"])
    assert [hit.key for hit in call(db, "more_like", "d", "notes", "1", top=2)] == ["7", "2"]
    assert {hit.key for hit in call(db, "more_like", "d", "notes", "1")} == set("23467")
    assert call(db, "more_like", "d", "notes", "99") == []
    with raises("42704", "tickets"):
        call(db, "more_like", "d", "tickets", "1")


def test_search_rows_gives_current_rows_in_order(db):
    index(db, ["fire drill today", "fire", "water", "fire fire"])
    db.run("UPDATE notes SET rank = 5 WHERE id = 2; DELETE FROM notes WHERE id = 1")
    rows = db.run("SELECT * FROM sync_index.search_rows(NULL::notes, 'd', 'fire')")
    assert rows == [(4, "fire fire", 1), (2, "fire", 5)]
    with raises("42804", "integer"):
        db.run("SELECT * FROM sync_index.search_rows(0, 'd', 'fire')")


def test_joining_hits_to_their_table_uses_its_index(db):
    index(db, [f"word{n % 7}" for n in range(20000)])
    db.run("ANALYZE notes")
    plan = db.column(
        """EXPLAIN SELECT * FROM sync_index.search('d', 'word1', top => 25) AS hit
           JOIN notes ON id = hit.key::int"""
    )
    assert "rows=25 " in plan[0] and any("notes_pkey" in line for line in plan)


@pytest.mark.parametrize(
    "condition, sqlstate, named",
    [
        ("[1]", "22023", "object"),
        ('{"colour": 1}', "42703", "colour"),
        ('{"rank": {"like": 1}}', "22023", "like"),
        ('{"rank": {}}', "22023", "rank"),
        ('{"rank": {">": [1]}}', "22023", "rank"),
        ('{"rank": "high"}', "22P02", "rank"),
    ],
)
def test_a_bad_filter_is_named(db, condition, sqlstate, named):
    index(db, ["fire"], attributes=["rank"])
    with raises(sqlstate, named):
        call(db, "search", "d", "fire", filter=condition)


def test_a_filter_whose_matches_rank_low_fills_the_page(db):
    index(db, ["fire fire"] * 3000 + ["fire and much else besides"] * 12, attributes=["rank"])
    db.run("UPDATE notes SET rank = 2 WHERE id > 3000")
    build(db)
    found = call(db, "search", "d", "fire", filter='{"rank": 2}')
    assert [int(hit.key) for hit in found] == list(range(3001, 3011))


@pytest.mark.parametrize(
    "arguments",
    ["'d', 'apple'", "query => 'apple', domain => 'd'", "$1, $2"]
    + [f"$1::{type}, $2::{type}" for type in ["text", "varchar", "char(5)"]],
)
def test_search_gives_the_same_with_and_without_options(db, arguments):
    index(db, ["apple" + " pad" * n for n in range(12)])
    for options in ["", ", top => 10, skip => 0, match => 'any', fuzzy => false"]:
        db.run(f"PREPARE keys AS SELECT key::int FROM sync_index.search({arguments}{options})")
        values = "('d', 'apple')" if "$" in arguments else ""
        assert db.column(f"EXECUTE keys{values}") == list(range(1, 11))
        db.run("DEALLOCATE keys")
