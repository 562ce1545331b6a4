"""Random text, and random searches whose answers are also computed in plain SQL."""

import pytest
from domains import call

# Few enough that every search has hits, with skewed odds so that some are rare.
WORDS = [f"w{number}" for number in range(24)]
ODDS = [1 / (number + 1) for number in range(len(WORDS))]


def random_text(rng, most=8):
    return " ".join(rng.choices(WORDS, ODDS, k=rng.randint(1, most)))


def random_query(rng):
    """Returns a query, its `match`, and the same as a condition on the column `words`."""

    def has(text):
        return f"strpos(' ' || words || ' ', ' {text} ') > 0"

    bare = rng.sample(WORDS, rng.randint(1, 3))
    required = [random_text(rng, 2) for _ in range(rng.choice([0, 0, 1]))]
    excluded = rng.sample(WORDS, rng.choice([0, 0, 1]))
    match = rng.choice(["any", "any", "all"])

    conditions = [has(text) for text in required] + [f"NOT {has(word)}" for word in excluded]
    if match == "all":
        conditions += map(has, bare)
    elif not required:
        conditions.append(f"({' OR '.join(map(has, bare))})")
    marked = [f'"{text}"' if " " in text else f"+{text}" for text in required]
    query = " ".join(bare + marked + [f"-{word}" for word in excluded])
    return query, match, " AND ".join(conditions)


def check_searches(db, rng, documents, domain="d", searches=4):
    """`documents` is a relation of (source, key, words): what the index should hold."""
    for _ in range(searches):
        query, match, condition = random_query(rng)
        found = call(db, "search", domain, query, match=match, top=None)
        expected = db.run(f"SELECT source, key FROM {documents} WHERE {condition}")
        assert sorted(hit[:2] for hit in found) == sorted(expected), (query, match)
        assert call(db, "search", domain, query, match=match, top=3) == found[:3], (query, match)


def check_scores(db, rng, domain, fresh_domain):
    """Once merged, a domain scores as one that was just built from the same sources."""
    call(db, "optimize", domain)
    call(db, "build", fresh_domain)
    for _ in range(4):
        query, match, _ = random_query(rng)
        merged, fresh = (
            {hit[:2]: hit.score for hit in call(db, "search", name, query, match=match, top=None)}
            for name in [domain, fresh_domain]
        )
        assert merged == pytest.approx(fresh, rel=1e-5), (query, match)
