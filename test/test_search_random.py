"""Random queries from the whole language, with filters and policies, against search_model.py."""

import json
import random
from collections import Counter

import pytest
from domains import call, sync
from search_model import Document, Group, Leaf, Model, Span, Word, render

# With stems that several words share, and stems that their words do not start with.
WORDS = """print printer printers printed printing run runs running runner happy happily happiness
           dying die city cities paper pepper piper server sever serve served zebra
           quartz""".split()
ODDS = [1 / (rank + 2) for rank in range(len(WORDS))]
WEIGHTS = {"subject": 250, "body": 100, "tags": 30, "comments.body": 100, "title": 100}
DOMAINS = {
    "status": ["new", "open", "shut"],
    "rank": list(range(-3, 400)),
    "labels": ["a", "b", "c", "d"],
    "comments.stars": [1, 2, 3, 4, 5],
}
SCHEMA = """
    CREATE TABLE tickets (id int PRIMARY KEY, team int, subject text, body text, tags text[],
                          status text, rank int, labels text[]);
    CREATE TABLE comments (id serial PRIMARY KEY, ticket int REFERENCES tickets ON DELETE CASCADE,
                           is_private boolean, body text, stars int);
    CREATE INDEX ON comments (ticket);
    CREATE TABLE articles (id int PRIMARY KEY, title text, rank bigint);
    SELECT sync_index.create_domain('d');
    SELECT sync_index.add_source('d', 'tickets', '{subject,body,tags}', track => 'checksum',
        weights => '{"subject": 2.5, "tags": 0.3}', attributes => '{status,rank,labels}');
    SELECT sync_index.add_join('d', 'tickets', 'comments', '{body}', attributes => '{stars}',
                               track => 'checksum');
    SELECT sync_index.add_source('d', 'articles', '{title}', attributes => '{rank}',
                                 track => 'checksum');

    CREATE ROLE agent LOGIN;
    GRANT SELECT ON tickets, comments, articles TO agent;
    ALTER TABLE tickets ENABLE ROW LEVEL SECURITY;
    ALTER TABLE comments ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON tickets TO agent USING (team = current_setting('app.team')::int);
    CREATE POLICY shown ON comments TO agent USING (NOT is_private);

    CREATE ROLE clerk LOGIN BYPASSRLS;
    GRANT SELECT (id, subject, tags, status, rank, labels) ON tickets TO clerk;
    GRANT SELECT ON comments TO clerk;
"""


def text(rng, most):
    return " ".join(rng.choices(WORDS, ODDS, k=rng.randint(0, most)))


def maybe(rng, name):
    return rng.choice(DOMAINS[name]) if rng.random() < 0.85 else None


def insert(db, table, rows):
    rows = json.dumps(rows)
    db.run(f"INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, %s)", rows)


def add_rows(db, rng, ids):
    tickets, comments = [], []
    for id in ids:
        ticket = dict(id=id, team=rng.randint(1, 2), subject=text(rng, 3), body=text(rng, 12))
        ticket.update(status=maybe(rng, "status"), rank=maybe(rng, "rank"))
        ticket.update(tags=[text(rng, 2) for _ in range(rng.randint(0, 2))])
        tickets.append(dict(ticket, labels=rng.choices(DOMAINS["labels"], k=rng.randint(0, 3))))
        for number in range(rng.choice([0, 0, 1, 3])):
            comment = dict(id=id * 4 + number, ticket=id, is_private=rng.random() < 0.4)
            comments.append(dict(comment, body=text(rng, 5), stars=maybe(rng, "comments.stars")))
    insert(db, "tickets", tickets)
    insert(db, "comments", comments)
    articles = [dict(id=id, title=text(rng, 6), rank=maybe(rng, "rank")) for id in ids[::4]]
    insert(db, "articles", articles)


def read_documents(session, terms, sees_bodies=True, sees_articles=True):
    def span(field, value):
        return Span(field, WEIGHTS[field], [(word, terms[word]) for word in value.split()])

    def values(*items):
        return [item for item in items if item is not None]

    comments = {}
    for comment in session.run("SELECT * FROM comments"):
        comments.setdefault(comment.ticket, []).append(comment)
    body = "body" if sees_bodies else "'' AS body"
    for row in session.run(f"SELECT id, subject, {body}, tags, status, rank, labels FROM tickets"):
        own = comments.get(row.id, [])
        spans = [span("subject", row.subject), span("body", row.body)]
        spans += [span("tags", tag) for tag in row.tags]
        spans += [span("comments.body", comment.body) for comment in own]
        attributes = dict(status=values(row.status), rank=values(row.rank), labels=row.labels)
        attributes["comments.stars"] = values(*(comment.stars for comment in own))
        yield Document("tickets", str(row.id), spans, attributes)
    for row in session.run("SELECT * FROM articles") if sees_articles else []:
        yield Document(
            "articles", str(row.id), [span("title", row.title)], dict(rank=values(row.rank))
        )


def random_word(rng, terms, kinds):
    kind, word = rng.choice(kinds), rng.choice(WORDS)
    if kind == "prefix":
        return Word(kind, word[: rng.randint(2, len(word))], None, 0)
    return Word(kind, word, terms[word], rng.randint(1, 2))


def random_query(rng, terms, fields, depth=0):
    if depth == 0 or (depth < 3 and rng.random() < 0.25):
        counts = rng.choice([(0, 1, 0), (0, 3, 0), (0, 2, 1), (1, 2, 0), (2, 0, 0), (1, 1, 1)])
        parts = ([random_query(rng, terms, fields, depth + 1) for _ in range(n)] for n in counts)
        return Group(*parts)
    if rng.random() < 0.25:
        words = [random_word(rng, terms, ["term"]) for _ in range(rng.choice([1, 1, 1, 2]))]
        words.append(random_word(rng, terms, ["term", "prefix"]))
    else:
        words = [random_word(rng, terms, ["term", "term", "term", "prefix", "typo"])]
    return Leaf(words, rng.choice([None] * 12 + fields), rng.choice([1, 1, 2, 0.5]))


def random_condition(rng, choices, depth=0):
    kind = rng.choice(["value", "null", "range"] + ["list", "not"] * (depth < 2))
    if kind == "list":
        return [random_condition(rng, choices, depth + 1) for _ in range(rng.randint(0, 4))]
    if kind == "not":
        return {"not": random_condition(rng, choices, depth + 1)}
    if kind == "range":
        names = rng.sample(["<", "<=", ">", ">="], rng.randint(1, 2))
        return {name: rng.choice(choices) for name in names}
    return rng.choice(choices) if kind == "value" else None


def check_order(session, rng, query, options, found, expected):
    name, descending = rng.choice(list(DOMAINS)), rng.random() < 0.5
    nulls_first = rng.random() < 0.5
    values = {document[:2]: document.values.get(name) for document, _ in expected}
    nulls = [hit for hit in found if not values[hit[:2]]]
    pick = max if descending else min
    others = [hit for hit in found if values[hit[:2]]]
    others.sort(key=lambda hit: pick(values[hit[:2]]), reverse=descending)
    order = f"{name} {'DESC' if descending else ''} NULLS {'FIRST' if nulls_first else 'LAST'}"
    top = rng.choice([1, 7, 1000])
    ordered = call(session, "search", "d", query, top=top, order_by=order, **options)
    assert ordered == (nulls + others if nulls_first else others + nulls)[:top], order


def check_facets(session, rng, query, options, expected):
    name = rng.choice(list(DOMAINS))
    counts = Counter(
        value
        for document, _ in expected
        for value in set(map(str, document.values.get(name, []))) or [None]
    )
    facets = call(session, "facets", "d", query, name, **options)
    assert dict(facets) == counts, name
    assert [facet.count for facet in facets] == sorted(counts.values(), reverse=True)


def check_query(session, rng, model, query, scores_are_exact):
    names = rng.sample(list(DOMAINS), rng.choice([0, 0, 1, 2]))
    condition = {name: random_condition(rng, DOMAINS[name]) for name in names}
    options = dict(filter=json.dumps(condition)) if condition else {}
    expected = model.search(query, condition)
    if rng.random() < 0.2:
        options["sources"] = ["tickets"]
        expected = [hit for hit in expected if hit[0].source == "tickets"]
    scores = {document[:2]: score for document, score in expected}
    query = render(query)
    print(query, options)

    found = call(session, "search", "d", query, top=None, **options)
    assert sorted(hit[:2] for hit in found) == sorted(scores)
    assert [hit.score for hit in found] == sorted((hit.score for hit in found), reverse=True)
    if scores_are_exact:
        assert {hit[:2]: hit.score for hit in found} == pytest.approx(scores, rel=1e-4)
    skip = rng.choice([0, 0, 5])
    assert call(session, "search", "d", query, top=4, skip=skip, **options) == found[skip:][:4]
    assert call(session, "count_hits", "d", query, **options) == [(len(found),)]
    check_order(session, rng, query, options, found, expected)
    check_facets(session, rng, query, options, expected)


def check_everyone(db, connect, rng, terms, scores_are_exact):
    stored = list(read_documents(db, terms))
    with connect("agent") as agent, connect("clerk") as clerk:
        agent.run(f"SET app.team = {rng.randint(1, 2)}")
        for session, documents, fields in [
            (db, stored, list(WEIGHTS)),
            (agent, read_documents(agent, terms), list(WEIGHTS)),
            (clerk, read_documents(clerk, terms, False, False), list(WEIGHTS)[:-1]),
        ]:
            model = Model(list(documents), stored)
            for _ in range(10):
                query = random_query(rng, terms, fields)
                check_query(session, rng, model, query, scores_are_exact)
            for word in rng.sample(WORDS, 4):
                prefix, top = word[: rng.randint(1, 4)], rng.choice([1, 3, 10])
                assert call(session, "suggest", "d", prefix, top) == model.suggest(prefix, top)


@pytest.mark.parametrize("seed", range(2))
def test_searches_agree_with_the_reference(db, connect, seed):
    rng = random.Random(seed)
    terms = {row.word: row.term for row in call(db, "terms", " ".join(WORDS))}
    db.run(SCHEMA)
    for ids in [range(1, 600), range(600, 720), range(720, 725)]:
        add_rows(db, rng, ids)
        sync(db)
    assert db.value("SELECT count(DISTINCT segment) - 1 FROM sync_index.chunks") > 1
    check_everyone(db, connect, rng, terms, scores_are_exact=True)

    db.run("DELETE FROM tickets WHERE id % 9 = 0; DELETE FROM articles WHERE id % 7 = 0")
    db.run("UPDATE tickets SET status = 'shut', subject = 'zebra' WHERE id % 31 = 0")
    sync(db)
    check_everyone(db, connect, rng, terms, scores_are_exact=False)

    call(db, "optimize", "d")
    check_everyone(db, connect, rng, terms, scores_are_exact=True)


def test_the_words_of_hidden_rows_change_nothing(db, connect):
    rng = random.Random(7)
    terms = {row.word: row.term for row in call(db, "terms", " ".join(WORDS))}
    db.run(SCHEMA)
    add_rows(db, rng, range(1, 400))
    agent = connect("agent")
    agent.run("SET app.team = 1")
    queries = [render(random_query(rng, terms, list(WEIGHTS))) for _ in range(15)] + ["secret"]
    keys = agent.column("SELECT id::text FROM tickets ORDER BY id LIMIT 10")

    def everything_seen():
        call(db, "build", "d")
        return [
            [
                call(agent, name, "d", query)
                for query in queries
                for name in ["search", "top_terms"]
            ],
            [call(agent, "facets", "d", query, "comments.stars") for query in queries],
            [call(agent, "suggest", "d", prefix) for prefix in ["p", "s", "sec", "happ"]],
            [call(agent, "more_like", "d", "tickets", key) for key in keys],
        ]

    before = everything_seen()
    assert all(any(answers) for answers in before)
    scramble = r"""regexp_replace(regexp_replace(body, '\mp\w+', 'secret', 'g'),
                                  '\m[r-s]\w+', 'prints', 'g')"""
    db.run(f"UPDATE tickets SET body = {scramble} WHERE team = 2")
    db.run(f"UPDATE comments SET body = {scramble}, stars = 9 WHERE is_private")
    db.run("UPDATE tickets SET body = replace(body, 'prints', 'secret') WHERE id % 2 = 0")
    assert everything_seen() == before
    assert call(db, "suggest", "d", "sec")[0].word == "secret"
