"""A change to a joined row updates exactly the documents that it belongs or belonged to."""

import pytest
from domains import (
    assert_in_step,
    build,
    call,
    changes,
    copy_by_dump,
    define,
    hits,
    raises,
    sync,
)

SCHEMA = """
    CREATE TABLE customers (id int PRIMARY KEY, name text, visits int);
    CREATE TABLE tickets (id int PRIMARY KEY, subject text, customer_id int REFERENCES customers);
    CREATE TABLE comments (id int PRIMARY KEY, ticket_id int REFERENCES tickets ON DELETE CASCADE,
                           body text, likes int);
    CREATE TABLE tags (id int PRIMARY KEY, label text);
    CREATE TABLE ticket_tags (ticket_id int REFERENCES tickets ON DELETE CASCADE,
                              tag_id int REFERENCES tags);
    CREATE INDEX ON tickets (customer_id);
    CREATE INDEX ON comments (ticket_id);
    CREATE INDEX ON ticket_tags (ticket_id);
    CREATE INDEX ON ticket_tags (tag_id);

    INSERT INTO customers VALUES (1, 'acme'), (2, 'globex');
    INSERT INTO tickets
        VALUES (1, 'printer', 1), (2, 'laptop', 1), (3, 'phone', 2), (4, 'desk', NULL);
    INSERT INTO comments VALUES (1, 1, 'paper jam'), (2, 1, 'toner low'), (3, 2, 'cracked screen');
    INSERT INTO tags VALUES (1, 'urgent'), (2, 'hardware');
    INSERT INTO ticket_tags VALUES (1, 1), (1, 2), (2, 2)
"""


def join(db, relation, fields, source="tickets", **options):
    call(db, "add_join", "d", source, relation, fields, **options)


def index_tickets(db, **options):
    db.run(SCHEMA)
    define(db, "tickets", ["subject"], **options)
    join(db, "customers", ["name"], **options)
    join(db, "comments", ["body"], **options)
    join(db, "ticket_tags", "{}")
    join(db, "tags", ["label"], parent="ticket_tags", **options)
    assert changes(build(db)) == dict(inserted=4)


@pytest.mark.parametrize("track", ["logical", "checksum"])
@pytest.mark.parametrize(
    "change, updated, query, expected",
    [
        ("INSERT INTO comments VALUES (4, 4, 'wobbly')", 1, "wobbly", [4]),
        ("UPDATE comments SET body = 'fixed' WHERE id = 1", 1, "+fixed +toner -jam", [1]),
        ("DELETE FROM comments WHERE id = 3", 1, "cracked", []),
        ("UPDATE comments SET ticket_id = 3 WHERE id = 1", 2, "jam", [3]),
        ("UPDATE comments SET ticket_id = NULL WHERE id = 1", 1, "jam", []),
        ("UPDATE comments SET id = 9, ticket_id = 2 WHERE id = 1", 2, "jam", [2]),
        ("UPDATE comments SET likes = 1", 0, "jam", [1]),
        ("TRUNCATE comments", 2, "jam cracked", []),
        ("UPDATE customers SET name = 'initech' WHERE id = 1", 2, "initech", [1, 2]),
        ("UPDATE customers SET visits = 1", 0, "acme", [1, 2]),
        ("UPDATE tickets SET customer_id = 2 WHERE id = 1", 1, "globex", [1, 3]),
        ("UPDATE tags SET label = 'device' WHERE id = 2", 2, "device", [1, 2]),
        ("INSERT INTO ticket_tags VALUES (3, 1)", 1, "urgent", [1, 3]),
        ("DELETE FROM ticket_tags WHERE ticket_id = 2", 1, "hardware", [1]),
        ("UPDATE ticket_tags SET ticket_id = 4 WHERE tag_id = 1", 2, "urgent", [4]),
    ],
)
def test_one_change(db, track, change, updated, query, expected):
    index_tickets(db, track=track)
    db.run(change)
    assert sync(db).get("updated", 0) == updated
    assert hits(db, query) == expected
    assert_in_step(db)


def test_only_the_affected_parents_are_read(db):
    db.run(SCHEMA + "; ALTER TABLE ticket_tags ADD PRIMARY KEY (ticket_id, tag_id)")
    define(db, "tickets", ["subject"])
    join(db, "comments", ["body"])
    join(db, "ticket_tags", "{}")
    join(db, "tags", ["label"], parent="ticket_tags")
    build(db)
    assert sync(db) == {}

    db.run("UPDATE comments SET ticket_id = 3 WHERE id = 1")
    db.run("UPDATE comments SET ticket_id = 4 WHERE id = 1")
    assert sync(db) == dict(read=2, updated=2)
    db.run("DELETE FROM comments WHERE id = 1")
    assert sync(db) == dict(read=1, updated=1)
    db.run("UPDATE tags SET label = 'now' WHERE id = 1")
    assert sync(db) == dict(read=1, updated=1)
    db.run("DELETE FROM tickets WHERE id = 1")
    assert sync(db) == dict(deleted=1)
    assert db.value("SELECT relreplident FROM pg_class WHERE oid = 'comments'::regclass") == "d"


def test_a_join_is_a_field_and_its_rows_are_apart(db):
    index_tickets(db)
    assert hits(db, "comments.body:jam") == hits(db, '"paper jam"') == [1]
    assert hits(db, "subject:jam") == hits(db, '"jam toner"') == hits(db, '"low paper"') == []


def test_two_joins_do_not_multiply_each_others_rows(db):
    index_tickets(db)
    db.run("INSERT INTO comments VALUES (4, 3, 'paper jam'), (5, 3, 'toner low')")
    sync(db)
    tagged_twice, untagged = call(db, "search", "d", "comments.body:jam")
    assert tagged_twice.score == pytest.approx(untagged.score, rel=0.3)
    db.run("UPDATE tickets SET customer_id = 1 WHERE id = 3")
    db.run("INSERT INTO ticket_tags VALUES (3, 1), (3, 2)")
    sync(db)
    assert len({hit.score for hit in call(db, "search", "d", "jam")}) == 1


def test_the_order_of_joined_rows_changes_nothing(db):
    index_tickets(db)
    db.run("UPDATE comments SET likes = 1 WHERE id = 1; UPDATE tags SET id = id WHERE id = 1")
    db.run("VACUUM FULL comments, tags")
    assert changes(sync(db, rescan=True)) == {}


def test_a_joined_row_leaves_its_where_clause(db):
    db.run(SCHEMA)
    define(db, "tickets", ["subject"])
    join(db, "comments", ["body"], where_clause="likes IS NULL")
    build(db)
    for likes, expected in [(1, []), (None, [2])]:
        db.run("UPDATE comments SET likes = %s WHERE id = 3", likes)
        assert sync(db) == dict(read=1, updated=1)
        assert (hits(db, "cracked"), hits(db, "laptop")) == (expected, [2])


def test_a_table_joined_to_itself_twice_under_quoted_composite_keys(db):
    db.run(
        """CREATE TABLE "Our Staff" ("Site" text, "No." int, name text, boss int,
                                     PRIMARY KEY ("Site", "No."));
           CREATE INDEX ON "Our Staff" ("Site", boss);
           INSERT INTO "Our Staff" VALUES ('a', 1, 'ann', NULL), ('a', 2, 'bob', 1),
                                          ('a', 3, 'cyd', 2), ('b', 2, 'dan', NULL)"""
    )
    define(db, '"Our Staff"', ["name"], name="staff")
    on = '{0}."Site" = {1}."Site" AND {0}.boss = {1}."No."'
    join(db, '"Our Staff"', ["name"], "staff", name="boss", join_on=on.format("staff", "boss"))
    join(db, '"Our Staff"', ["name"], "staff", name="team", join_on=on.format("team", "staff"))
    build(db)
    db.run("""UPDATE "Our Staff" SET name = 'rob' WHERE name = 'bob'""")
    assert sync(db) == dict(read=3, updated=3)
    assert (hits(db, "boss.name:rob"), hits(db, "team.name:rob")) == (["(a,3)"], ["(a,1)"])


def test_the_callers_own_write_to_a_joined_table(db):
    index_tickets(db)
    db.run("BEGIN; UPDATE comments SET body = 'mine' WHERE id = 3")
    assert changes(sync(db)) == dict(updated=1)


def test_joins_are_added_and_dropped(db):
    index_tickets(db)
    call(db, "drop_join", "d", "tickets", "comments")
    sync(db)
    assert (hits(db, "jam"), hits(db, "urgent")) == ([], [1])
    join(db, "comments", ["body"], name="talk")
    sync(db)
    assert hits(db, "talk.body:jam") == [1]
    assert_in_step(db)


def test_a_temporal_join(db):
    db.run(SCHEMA + "; ALTER TABLE comments ADD shown daterange DEFAULT '[2020-01-01,2021-01-01)'")
    db.run("UPDATE comments SET shown = '[2021-01-01,)' WHERE id = 2")
    define(db, "tickets", ["subject"])
    join(db, "comments", ["body"], valid_time=["shown"], valid_at="param('day')::date")
    for day, expected in [("2020-06-01", ([1], [])), ("2021-06-01", ([], [1]))]:
        sync(db, params=f'{{"day": "{day}"}}')
        assert (hits(db, "jam"), hits(db, "toner")) == expected


def test_a_joined_table_that_the_caller_may_not_read(db, connect):
    index_tickets(db)
    db.run("CREATE ROLE bob LOGIN; GRANT SELECT ON tickets, tags TO bob")
    bob = connect("bob")
    assert hits(bob, "jam acme urgent") == []
    assert hits(bob, "printer -jam") == [1]


def test_a_dropped_joined_table_is_named_and_no_longer_found(db):
    index_tickets(db)
    db.run("DROP TABLE comments")
    assert (hits(db, "jam"), hits(db, "printer")) == ([], [1])
    with raises("42P01", "comments", "drop_join"):
        sync(db)


def test_joins_survive_renames_and_a_dump(db):
    index_tickets(db)
    db.run("ALTER TABLE comments RENAME ticket_id TO about; ALTER TABLE comments RENAME TO remarks")
    db.run("ALTER TABLE tickets RENAME id TO number; ALTER TABLE tickets RENAME TO cases")
    for session in [db, copy_by_dump(db)]:
        assert hits(session, "jam") == [1]
        session.run("UPDATE remarks SET about = 3 WHERE id = 1")
        assert changes(sync(session)) == dict(updated=2)
        assert hits(session, "jam") == [3]
