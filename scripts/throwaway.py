"""Throw-away servers and sessions on them, for the tests and the benchmark."""

from __future__ import annotations

import os
import select
import subprocess
import time
import uuid
from collections import namedtuple
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psycopg2
import psycopg2.extensions

CHECKOUT = Path(__file__).resolve().parent.parent
PATIENCE_SECONDS = 120  # only ever reached by something that hangs
# psycopg2 can parse times only in the ISO DateStyle, so they stay text.
TIMES_AS_TEXT = psycopg2.extensions.new_type((1082, 1114, 1184), "TIMES", lambda text, _: text)
psycopg2.extensions.register_type(TIMES_AS_TEXT)

# libpq's variables could point a session at someone's real server.
for variable in [name for name in os.environ if name.startswith("PG") and name[2:3] != "_"]:
    del os.environ[variable]


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.01)


class Server:
    """A running server. `options` go to `scripts/server create`."""

    def __init__(
        self, *options: str, pg_config: str = "", checkout: Path = CHECKOUT, **settings: object
    ) -> None:
        self._checkout = checkout
        self._environment = {**os.environ, "PG_CONFIG": pg_config} if pg_config else None
        self.name = "s" + uuid.uuid4().hex[:8]
        if pg_config:
            self._script("install")
        self.folder = Path(self._script("path").strip())
        self._script("create", *options, *(f"{name}={value}" for name, value in settings.items()))
        self.start()

    def _script(self, *arguments: str, stdin: str = "") -> str:
        command = [str(self._checkout / "scripts/server"), "-n", self.name, *arguments]
        done = subprocess.run(
            command, input=stdin, capture_output=True, text=True, env=self._environment
        )
        if done.returncode:
            raise RuntimeError(f"{' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def run(self, *command: object, stdin: str = "") -> str:
        """Runs a client program, such as pg_dump, against this server, and returns its output."""
        return self._script("run", *map(str, command), stdin=stdin)

    def start(self) -> None:
        self._script("ctl", "start")

    def stop(self, mode: str = "fast") -> None:
        self._script("ctl", "stop", "-m", mode)

    def restart(self) -> None:
        self.stop()
        self.start()

    def crash(self) -> None:
        """Stops with no checkpoint, and starts again through crash recovery."""
        self.stop("immediate")
        self.start()

    def promote(self) -> None:
        self._script("ctl", "promote")

    def upgrade_from(self, old: Server) -> None:
        """Takes over the data of a server of an older major version, which is left stopped."""
        old.stop()
        self.stop()
        self._script("upgrade", str(old.folder))
        self.start()

    def destroy(self) -> None:
        self._script("stop")

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def connect(self, database: str = "postgres", user: str = "postgres") -> Session:
        return Session(self, database, user)

    def configure(self, **settings: object) -> None:
        """ALTER SYSTEM, in force on return unless it needs a restart. None resets a setting."""
        with self.connect() as session:
            for name, value in settings.items():
                if value is None:
                    session.run(f"ALTER SYSTEM RESET {name}")
                else:
                    session.run(f"ALTER SYSTEM SET {name} = %s", str(value))
            loaded = session.value("SELECT pg_conf_load_time()")
            session.run("SELECT pg_reload_conf()")
            wait_until(lambda: session.value("SELECT pg_conf_load_time()") != loaded, "it reloads")


class Session:
    """A connection in autocommit mode: say BEGIN to open a transaction."""

    def __init__(self, server: Server, database: str, user: str) -> None:
        self.server = server
        self.database = database
        self._connection: Any = psycopg2.connect(
            host=str(server.folder),
            port=5432,
            dbname=database,
            user=user,
            client_encoding="UTF8",
            async_=True,
        )
        self._wait()
        self._cursor = self._connection.cursor()
        self.pid: int = self._connection.get_backend_pid()
        self.notices: list[str] = self._connection.notices

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def _wait(self, patience: float = PATIENCE_SECONDS) -> None:
        while (state := self._connection.poll()) != psycopg2.extensions.POLL_OK:
            poller = select.poll()
            reading = state == psycopg2.extensions.POLL_READ
            poller.register(self._connection, select.POLLIN if reading else select.POLLOUT)
            if not poller.poll(patience * 1000):
                raise TimeoutError(f"no answer from backend in {patience} s")

    def send(self, sql: str, *parameters: object) -> None:
        """Starts a statement and returns at once; `result` collects it."""
        self._cursor.execute(sql, parameters or None)

    def result(self, patience: float = PATIENCE_SECONDS) -> list[Any]:
        """Waits for the statement that was sent, and returns its rows as named tuples."""
        self._wait(patience)
        if self._cursor.description is None:
            return []
        names = [column.name for column in self._cursor.description]
        row_type: Any = namedtuple("Row", names, rename=True)  # type: ignore[misc]
        return [row_type(*row) for row in self._cursor.fetchall()]

    def run(self, sql: str, *parameters: object) -> list[Any]:
        self.send(sql, *parameters)
        return self.result()

    def row(self, sql: str, *parameters: object) -> Any:
        (row,) = self.run(sql, *parameters)
        return row

    def value(self, sql: str, *parameters: object) -> Any:
        (value,) = self.row(sql, *parameters)
        return value

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self.run(sql, *parameters)]

    def peak_memory(self, sql: str, *parameters: object) -> tuple[int, list[Any]]:
        """Runs a statement. Returns the most memory that it added, in bytes, and its rows."""
        before = peak = self.memory()
        self.send(sql, *parameters)
        while self._connection.poll() != psycopg2.extensions.POLL_OK:
            peak = max(peak, self.memory())
            time.sleep(0.002)
        return peak - before, self.result()

    def memory(self) -> int:
        """The backend's resident memory in bytes, less what it shares."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) * 1024

    def wait_until_blocked(self, on: str = "Lock") -> None:
        """Returns once the statement that was sent waits on that event, or type of event."""
        waiting = "SELECT %s IN (wait_event_type, wait_event) FROM pg_stat_activity WHERE pid = %s"
        with self.server.connect() as watcher:
            wait_until(lambda: watcher.value(waiting, on, self.pid), f"it waits on {on}")

    def cancel(self) -> None:
        with self.server.connect() as other:
            other.run("SELECT pg_cancel_backend(%s)", self.pid)
