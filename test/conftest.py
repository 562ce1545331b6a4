"""Fixtures for servers, databases and sessions. See README.md."""

import itertools
import re

import pytest
from throwaway import Server

pytest.register_assert_rewrite("domains", "manual", "random_queries")
pytest_plugins = ["sites"]

CRASH = re.compile(r"(was terminated by signal|TRAP:|PANIC:|Sanitizer|runtime error:).*")
LEAK = re.compile(r"WARNING: .*(leak|was not closed|still referenced|still active|SPI stack).*")
database_numbers = itertools.count(1)


def assert_clean(log):
    trouble = CRASH.search(log) or LEAK.search(log)
    assert not trouble, f"the server's log says: {trouble[0]}"


@pytest.fixture(scope="session")
def shared_server():
    server = Server()
    yield server
    server.destroy()


@pytest.fixture
def server(shared_server):
    """The server that most tests share. What a test leaves on it is dropped afterwards."""
    log_start = len(shared_server.log())
    yield shared_server
    log = shared_server.log()[log_start:]
    print(log[-5000:])  # pytest shows it only for a test that failed
    if CRASH.search(log):
        shared_server.crash()  # so as to wait until it has recovered
    drop_everything(shared_server)
    assert_clean(log)


def drop_everything(server):
    with server.connect() as admin:
        admin.run(
            """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
               WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"""
        )
        for gid, database in admin.run("SELECT gid, database FROM pg_prepared_xacts"):
            with server.connect(database) as session:
                session.run("ROLLBACK PREPARED %s", gid)
        for name in admin.column("SELECT quote_ident(datname) FROM pg_database WHERE oid > 16383"):
            admin.run(f"DROP DATABASE {name} WITH (FORCE)")
        for name in admin.column("SELECT oid::regrole::text FROM pg_roles WHERE oid > 16383"):
            admin.run(f"DROP OWNED BY {name}; DROP ROLE {name}")


@pytest.fixture
def new_server():
    """Makes servers for this test alone: new_server("--defaults", work_mem="1MB")."""
    servers = []

    def make(*options, **settings):
        servers.append(Server(*options, **settings))
        return servers[-1]

    yield make
    logs = "".join(server.log() for server in servers)
    print(logs[-5000:])
    for server in reversed(servers):
        server.destroy()
    assert_clean(logs)


@pytest.fixture
def new_database():
    """Makes a database with the extension, and returns a superuser's session in it."""

    def make(server, options=""):
        name = f"test_{next(database_numbers)}"
        with server.connect() as admin:
            admin.run(f"CREATE DATABASE {name} {options}")
        session = server.connect(name)
        session.run("CREATE EXTENSION sync_index")
        return session

    return make


@pytest.fixture
def db(server, new_database):
    """A superuser's session in a new database on the shared server."""
    with new_database(server) as session:
        yield session


@pytest.fixture
def connect(db):
    """Opens more sessions in db's database: connect(), connect("alice")."""
    return lambda user="postgres": db.server.connect(db.database, user)
