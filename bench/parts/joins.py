"""documents made of a ticket and its three comments"""

from collections.abc import Iterator
from contextlib import contextmanager

from workbench import Figures, Workbench

SMALL_RUNS = 50
INSERTED = 20_000
TICKETS = "SELECT id / 4 AS id, body FROM corpus WHERE id % 4 = 0"
COMMENTS = "SELECT id, id / 4 AS ticket_id, body FROM corpus WHERE id % 4 > 0"
FLAT = "SELECT id / 4 AS id, string_agg(body, ' ') AS body FROM corpus WHERE id >= 4 GROUP BY 1"
CHANGE_CHILD = "UPDATE comments SET body = body || ' x' WHERE id = 5"

TRIGGERS = """
    ALTER TABLE docs ADD words tsvector;
    CREATE FUNCTION words_of(int, text) RETURNS tsvector STABLE RETURN to_tsvector('english',
        concat($2, ' ', (SELECT string_agg(body, ' ') FROM comments WHERE ticket_id = $1)));
    CREATE OR REPLACE FUNCTION refresh_ticket() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        UPDATE docs SET words = words_of(id, body) WHERE id IN (OLD.ticket_id, NEW.ticket_id);
        RETURN NULL;
    END $$;
    CREATE TRIGGER refresh_ticket AFTER INSERT OR UPDATE OR DELETE ON comments
        FOR EACH ROW EXECUTE FUNCTION refresh_ticket();
    UPDATE docs SET words = words_of(id, body);
    CREATE INDEX ON docs USING gin (words)
"""


@contextmanager
def comments(bench: Workbench, name: str = "comments") -> Iterator[None]:
    with bench.copy(name, COMMENTS):
        bench.db.run(f"CREATE INDEX ON {name} (ticket_id)")
        yield


def insert_seconds(bench: Workbench, table: str) -> float:
    bench.db.run(f"DELETE FROM {table} WHERE id < 0")
    bench.db.run(f"VACUUM {table}")
    bench.db.run("CHECKPOINT")
    rows = f"SELECT -id, id, body FROM corpus LIMIT {INSERTED}"
    return bench.seconds(f"INSERT INTO {table} {rows}")


def triggers(bench: Workbench) -> Figures:
    """The usual alternative: triggers that keep a tsvector with a GIN index."""
    with bench.copy("docs", TICKETS), comments(bench):
        return {
            "build": bench.seconds(TRIGGERS),
            "change": bench.best_seconds(CHANGE_CHILD, runs=SMALL_RUNS) * 1e3,
            "insert": insert_seconds(bench, "comments"),
        }


def measure(bench: Workbench) -> None:
    build, drain = "SELECT sync_index.build('docs')", "SELECT sync_index.sync('docs')"
    with bench.domain(query=FLAT):
        flat_build = bench.best_seconds(build, before=drain)
        bench.settle("docs")
        change = "UPDATE docs SET body = body || ' x' WHERE id = 1"
        flat_change = bench.sync_seconds("docs", change, 1, SMALL_RUNS) * 1e3

    with comments(bench), comments(bench, "bare"), bench.domain(query=TICKETS):
        bench.db.run(
            """SELECT sync_index.add_join('docs', 'docs', 'comments', '{body}',
                                          join_on => 'comments.ticket_id = docs.id')"""
        )
        joined_build = bench.best_seconds(build, before=drain)
        bench.settle("docs")
        child_change = bench.sync_seconds("docs", CHANGE_CHILD, 1, SMALL_RUNS) * 1e3
        insert, bare = bench.best_in_turn(
            lambda: insert_seconds(bench, "comments"), lambda: insert_seconds(bench, "bare")
        )

    usual = bench.peer("triggers", triggers)
    for key, name, ours, unit, other, theirs, goal in [
        ("build", "joined build", joined_build, "s", "one table", flat_build, 1.5),
        ("change", "sync one child row", child_change, "ms", "a one-row sync", flat_change, 2),
        ("insert", f"insert {INSERTED:,} child rows", insert, "s", "a bare table", bare, 1.1),
    ]:
        bench.report.within(name, ours, unit, other, theirs, goal)
        if usual:
            bench.report.faster("", ours, unit, "triggers + GIN", usual[key])
