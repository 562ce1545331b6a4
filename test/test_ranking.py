"""Scores, pruning, ties and long documents, on indexes of many blocks, windows and segments."""

import random

import pytest
from domains import assert_in_step, build, call, define, hits, sync

# Word n is drawn with odds near 1 / n, and lengths vary widely.
FILL = """
    INSERT INTO notes
    SELECT id, (SELECT string_agg('w' || floor(exp(random() * ln(3000)))::int, ' ')
                FROM generate_series(1, 1 + floor(random() ^ 3 * %s + id * 0)::int)),
           'w' || floor(exp(random() * ln(50)))::int
    FROM generate_series(%s, %s) AS id
"""
BM25 = """
    WITH words AS (
        SELECT id, word, 1.0 AS weight FROM notes, unnest(string_to_array(body, ' ')) AS word
        UNION ALL SELECT id, title, %s FROM notes),
    lengths AS (SELECT id, sum(weight) AS length FROM words GROUP BY id),
    postings AS (
        SELECT id, sum(weight) AS frequency, count(*) OVER (PARTITION BY word) AS documents
        FROM words WHERE word = ANY (%s) GROUP BY id, word)
    SELECT id::text, sum(ln(1 + (total - documents + 0.5) / (documents + 0.5)) * frequency * 2.2
                         / (frequency + 1.2 * (0.25 + 0.75 * length / mean)))::float8
    FROM postings JOIN lengths USING (id),
         (SELECT count(*) AS total, avg(length) AS mean FROM lengths) AS collection
    GROUP BY id
"""


def create_notes(db, weight=1):
    db.run("CREATE TABLE notes (id int PRIMARY KEY, body text, title text); SELECT setseed(0.5)")
    define(db, fields=["body", "title"], weights=f'{{"title": {weight}}}', track="checksum")


def segments(db):
    return db.value("SELECT count(DISTINCT segment) FROM sync_index.chunks WHERE segment <> 0")


def random_queries(rng, count):
    def word():
        return f"w{int(3000 ** rng.random() ** 1.5)}"

    def clause():
        forms = ["{}"] * 8 + ["+{}", "-{}", '"{} {}"', "({} AND {})", "title:{}", "{}^3", "{}0*"]
        return rng.choice(forms).format(word(), word())

    return [" ".join(clause() for _ in range(rng.choice([1, 1, 2, 4, 8]))) for _ in range(count)]


def best(db, queries, top, limit):
    return db.column(
        """SELECT ARRAY(SELECT hit::text FROM sync_index.search('d', query, %s) AS hit LIMIT %s)
           FROM unnest(%s) AS query""",
        top,
        limit,
        queries,
    )


@pytest.mark.parametrize("weight", [1, 2.5])
def test_scores_are_bm25(db, weight):
    create_notes(db, weight)
    db.run(FILL, 60, 1, 1500)
    build(db)
    for words in [["w1"], ["w7"], ["w2", "w40", "w300"]]:
        found = {hit.key: hit.score for hit in call(db, "search", "d", " ".join(words), top=None)}
        assert found == pytest.approx(dict(db.run(BM25, weight, words)), rel=1e-5)


@pytest.mark.parametrize("weight", [1, 3])
def test_pruning_and_vector_code_change_no_answer(db, weight):
    create_notes(db, weight)

    # The segments' mean lengths lie on both sides of the domain's.
    for longest, first, last in [(20, 1, 45000), (200, 45001, 46500), (2, 46501, 47000)]:
        db.run(FILL, longest, first, last)
        db.run("DELETE FROM notes WHERE random() < 0.04")
        sync(db)
    assert segments(db) == 3
    queries = random_queries(random.Random(weight), 70)
    exhaustive = best(db, queries, None, 40)
    assert sum(len(answer) == 40 for answer in exhaustive) > 40
    for top in [1, 10, 40]:
        assert best(db, queries, top, top) == [answer[:top] for answer in exhaustive]
    db.run("SET sync_index.vectorize = off")
    assert best(db, queries, 40, 40) == exhaustive


@pytest.mark.parametrize("vectorize", ["on", "off"])
def test_rare_and_common_words_combine_as_in_the_text(db, vectorize):
    """A rare word's windows span the segment, and a common one has several groups of blocks."""
    create_notes(db)
    db.run(FILL, 30, 1, 40000)
    build(db)
    db.run(f"SET sync_index.vectorize = {vectorize}")
    notes = {id: f" {body} | {title} " for id, body, title in db.run("TABLE notes")}
    shapes = {
        "+{0} +{1} +{2}": lambda has: has("{0} ") and has("{1} ") and has("{2} "),
        "+{0} +({1} {2})": lambda has: has("{0} ") and (has("{1} ") or has("{2} ")),
        "+{0} -({1} {2})": lambda has: has("{0} ") and not (has("{1} ") or has("{2} ")),
        '+{0} -"{1} {2}"': lambda has: has("{0} ") and not has("{1} {2} "),
        '"{1} {2}"': lambda has: has("{1} {2} "),
        '"{1} {0} {2}"': lambda has: has("{1} {0} {2} "),
        '"{1} {0}*"': lambda has: has("{1} {0}"),
    }
    for words in [("w12", "w1", "w2"), ("w47", "w1", "w1"), ("w150", "w3", "w1")]:
        for shape, holds in shapes.items():
            expected = [
                id
                for id, text in notes.items()
                if holds(lambda part: " " + part.format(*words) in text)
            ]
            assert expected
            assert hits(db, shape.format(*words)) == sorted(expected), (shape, words)


@pytest.mark.parametrize("equals", [1, 7, 200], ids=["no ties", "some ties", "a long tie"])
def test_one_word_ranks_alike_on_either_side_of_its_champions(db, equals):
    create_notes(db)
    db.run(
        """INSERT INTO notes SELECT n, 'w1' || repeat(' pad', (n * 389 %% 1000) / %s)
           FROM generate_series(1, 1000) AS n""",
        equals,
    )
    build(db)
    ranked = db.column("SELECT id::text FROM notes ORDER BY length(body), notes.id")
    for top in [*range(1, 40), 130, 210]:
        assert [hit.key for hit in call(db, "search", "d", "w1", top=top)] == ranked[:top]


def test_a_filter_that_few_pass_keeps_their_order(db):
    """It is then tried before scoring, where it meets deleted documents of a dropped source."""
    create_notes(db)
    db.run(FILL, 20, 1, 30000)
    options = dict(attributes=["id % 40 AS lot"], track="checksum")
    call(db, "add_source", "d", "notes", ["body", "title"], replace=True, **options)
    call(db, "add_source", "d", "notes", ["body"], name="few", where_clause="id < 300", **options)
    build(db)
    call(db, "drop_source", "d", "few")
    sync(db)
    for query in ["w1", "w2 w3 w9", "+w1 +w2", "w2 -(w3 w4)", '"w1 w1" w5']:
        passing = [
            hit for hit in call(db, "search", "d", query, top=None) if int(hit.key) % 40 == 7
        ]
        assert len(passing) > 10
        for top in [10, None]:
            assert call(db, "search", "d", query, top=top, filter='{"lot": 7}') == passing[:top]


def test_deleting_the_best_hits_brings_up_the_next(db):
    create_notes(db)
    db.run(FILL, 20, 1, 20000)
    build(db)
    before = call(db, "search", "d", "w2", top=400)
    db.run("DELETE FROM notes WHERE id::text = ANY (%s)", [hit.key for hit in before[:390]])
    sync(db)
    assert call(db, "search", "d", "w2") == before[390:]


def test_little_memory_builds_the_same_index(db):
    create_notes(db, 2)
    db.run(FILL, 60, 1, 30000)
    queries = random_queries(random.Random(0), 40)
    build(db)
    expected = best(db, queries, 20, 20)
    db.run("SET maintenance_work_mem = '1MB'")
    build(db)
    assert best(db, queries, 20, 20) == expected
    assert_in_step(db)


def test_paging_through_ties_shows_each_key_once(db):
    create_notes(db)
    for step in [1, 3, 50]:
        db.run(
            """INSERT INTO notes SELECT id, 'same words' FROM generate_series(1, 1000) AS id
               WHERE id %% %s <> 0 OR %s = 50 ORDER BY random() ON CONFLICT DO NOTHING""",
            step * 7,
            step,
        )
        sync(db)
    pages = [call(db, "search", "d", "same", top=70, skip=skip) for skip in range(0, 1050, 70)]
    assert [int(hit.key) for page in pages for hit in page] == list(range(1, 1001))


def test_the_last_word_of_a_long_document_is_found(db):
    create_notes(db)
    db.run(
        """INSERT INTO notes VALUES (1, repeat('lorem ipsum ', 450000) || 'very last'),
                                    (2, 'first ' || repeat('x', 100000) || ' last'), (3, 'very')"""
    )
    sync(db)
    db.run("INSERT INTO notes VALUES (4, 'ipsum very')")
    for step in [sync, lambda db: call(db, "optimize", "d")]:
        step(db)
        assert hits(db, "last") == [1, 2]
        assert hits(db, '"ipsum very last"') == [1]
        assert hits(db, '"first last"') == []


def test_positions_hold_where_words_have_two_tokens(db):
    """A character and its pair share a position, even across a batch's strips."""
    create_notes(db)
    rng = random.Random(0)
    letters = "山川田木水火"
    texts = {id: "".join(rng.choices(letters, k=rng.randrange(1, 3000))) for id in range(1, 41)}
    for id, text in texts.items():
        db.run("INSERT INTO notes VALUES (%s, %s)", id, text)
    sync(db)
    for text in texts.values():
        for phrase in [text[:5], text[-5:], text[len(text) // 2 :][:5]]:
            assert hits(db, f'"{phrase}"') == [id for id in texts if phrase in texts[id]]


def test_small_syncs_leave_few_segments_and_rewrite_nothing_large(db):
    create_notes(db)
    db.run(FILL, 60, 1, 3000)
    build(db)
    largest = "SELECT segment FROM sync_index.chunks GROUP BY 1 ORDER BY count(*) DESC LIMIT 1"
    first = db.value(largest)
    for id in range(1, 150):
        db.run("UPDATE notes SET body = body || ' again' WHERE id = %s", id)
        sync(db)
        assert segments(db) <= 4
    assert db.value(largest) == first
    assert hits(db, "again") == list(range(1, 150))
