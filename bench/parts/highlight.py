"""highlighting, beside ts_headline"""

from workbench import Workbench

# Each document is highlighted for three of its own words, as a hit would be.
SAMPLE = """
    SELECT id, body, array_to_string(ARRAY(
               SELECT word[1] FROM regexp_matches(body, '[a-z]{{5,}}', 'g') AS word LIMIT 3), ' ')
           AS query
    FROM (SELECT min(id) AS id, string_agg(body, ' ') AS body FROM corpus WHERE id <= 20000
          GROUP BY id / {joined}) AS documents"""
OURS = "SELECT count(sync_index.highlight('docs', query, body)) FROM docs"
THEIRS = "SELECT count(ts_headline('english', body, plainto_tsquery('english', query))) FROM docs"


def measure(bench: Workbench) -> None:
    for name, joined in ("300 B", 1), ("30 kB", 100):
        with bench.domain(query=SAMPLE.format(joined=joined)):
            per_document: float = 1e6 / bench.db.value("SELECT count(*) FROM docs")
            ours, theirs = bench.best_in_turn(
                lambda: bench.seconds(OURS) * per_document,
                lambda: bench.seconds(THEIRS) * per_document,
            )
        bench.report.faster(f"highlight, {name}", ours, "µs", "ts_headline", theirs, 4)
