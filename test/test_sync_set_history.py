"""Three sites with colliding ids edit at random, exchange sets at random, and must converge."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg2
import pytest
from domains import sync
from sites import Site

SEEDS = range(int(os.environ.get("SEEDS", 4)))
SCHEMA = """
    CREATE TABLE teams (id serial PRIMARY KEY, name text, head int);
    CREATE TABLE staff (id serial PRIMARY KEY, name text,
                        team int NOT NULL REFERENCES teams ON DELETE CASCADE ON UPDATE CASCADE,
                        mentor int REFERENCES staff ON DELETE SET NULL);
    CREATE TABLE tasks (name text PRIMARY KEY, size int,
                        owner int NOT NULL REFERENCES staff ON DELETE CASCADE);
    ALTER TABLE teams ADD FOREIGN KEY (head) REFERENCES staff ON DELETE SET NULL
"""
# For each table: its key, its references, and the columns that are neither.
TABLES = {
    "teams": ("id", {"head": "staff"}, ["name"]),
    "staff": ("id", {"team": "teams", "mentor": "staff"}, ["name"]),
    "tasks": ("name", {"owner": "staff"}, ["name", "size"]),
}


def edit(site, rng, word):
    def some(table):
        return rng.choice(
            site.column(f"SELECT {TABLES[table][0]} FROM {table} ORDER BY 1") or [None]
        )

    sql, *values = rng.choice(
        3 * [("INSERT INTO teams (name, head) VALUES (%s, %s)", word, some("staff"))]
        + 4
        * [("INSERT INTO staff VALUES (DEFAULT, %s, %s, %s)", word, some("teams"), some("staff"))]
        + 3 * [("INSERT INTO tasks VALUES (%s, 0, %s)", word, some("staff"))]
        + [
            ("UPDATE teams SET name = %s WHERE id = %s", word, some("teams")),
            ("UPDATE teams SET head = %s WHERE id = %s", some("staff"), some("teams")),
            ("UPDATE teams SET id = DEFAULT WHERE id = %s", some("teams")),
            ("UPDATE staff SET team = %s WHERE id = %s", some("teams"), some("staff")),
            ("UPDATE staff SET mentor = %s WHERE id = %s", some("staff"), some("staff")),
            ("UPDATE staff SET name = %s WHERE id = %s", word, some("staff")),
            ("UPDATE tasks SET size = size + 1 WHERE name = %s", some("tasks")),
            ("UPDATE tasks SET name = %s WHERE name = %s", word, some("tasks")),
            ("DELETE FROM teams WHERE id = %s", some("teams")),
            ("DELETE FROM staff WHERE id = %s", some("staff")),
            ("DELETE FROM tasks WHERE name = %s", some("tasks")),
        ]
    )
    try:
        site.run(sql, *values)
    except psycopg2.errors.NotNullViolation:
        pass  # there was no row to refer to


def contents(site):
    """Every row by its GUID, with GUIDs for its references, read from the tables themselves."""
    guids = {table: {**site.guids(table), "None": None} for table in TABLES}
    return {
        guids[table][str(getattr(row, key))]: (
            [getattr(row, column) for column in columns],
            [guids[target][str(getattr(row, column))] for column, target in references.items()],
        )
        for table, (key, references, columns) in TABLES.items()
        for row in site.run(f"TABLE {table}")
    }


def assert_converge(sites):
    for _ in range(10):
        runs = [site.pull(other) for site in sites for other in sites if other is not site]
        if not any(set(run) - {"deferred", "failed"} for run in runs):
            break
    assert [site.waiting() for site in sites] == [[], [], []]
    assert runs == [{}] * 6
    first, *others = map(contents, sites)
    assert len(first) > 10
    assert others == [first, first]


@pytest.mark.parametrize("seed", SEEDS)
def test_three_sites_converge(new_sites, seed):
    rng = random.Random(seed)
    sites = new_sites(SCHEMA, TABLES, count=3, track="checksum" if seed % 2 else "logical")
    sent = {site: [] for site in sites}
    for step in range(300):
        site, other = rng.sample(sites, 2)
        roll = rng.random()
        if roll < 0.7:
            edit(site, rng, f"w{step}")
        elif roll < 0.75:
            sync(site.db)
        elif roll < 0.85:
            sent[site].append(site.export(sent[site][-1][0]["until"] if sent[site] else 0))
        else:
            for lines in rng.sample(sent[other], min(len(sent[other]), 4)):
                try:
                    site.take(rng.sample(lines, len(lines)))
                except psycopg2.errors.ObjectNotInPrerequisiteState as error:
                    assert "gap" in error.pgerror
            if roll > 0.95:
                site.pull(other)

    assert_converge(sites)


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_sites_converge_though_writers_race_the_imports(new_sites, seed):
    sites = new_sites(SCHEMA, TABLES, count=3, track="checksum" if seed % 2 else "logical")
    lost_race = (psycopg2.errors.DeadlockDetected, psycopg2.errors.ForeignKeyViolation)

    def write(number):
        rng = random.Random(seed * 3 + number)
        writer = Site(sites[number].db.server.connect(sites[number].db.database))
        writer.run("SET deadlock_timeout = '20ms'")
        for step in range(250):
            with suppress(*lost_race):
                edit(writer, rng, f"w{number}x{step}")

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, number) for number in range(3)]
        rng = random.Random(seed)
        while not all(writer.done() for writer in writers):
            with suppress(psycopg2.errors.DeadlockDetected):
                Site.pull(*rng.sample(sites, 2))
        for writer in writers:
            writer.result()
    assert_converge(sites)
