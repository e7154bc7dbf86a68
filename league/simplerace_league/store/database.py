"""SQLite: a connection for each thread, transactions, and the errors that are not our bugs."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from simplerace_protocol.errors import UserError
from simplerace_protocol.files import replacing

OLDEST_SQLITE = (3, 35)  # the first with RETURNING
WAIT_SECONDS = 240  # for a database that another process holds
CACHE_KB = 500  # of each connection, as a server has dozens; the system caches the file too
_HOST_ERROR_CODES = {
    getattr(sqlite3, f"SQLITE_{name}")
    for name in ("BUSY", "CANTOPEN", "CORRUPT", "FULL", "IOERR", "NOTADB", "PERM", "READONLY")
}


class StorageError(UserError):
    """The disk or the database cannot be used. The organiser can correct that, and a team not."""


@contextmanager
def storage_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if _code(error) not in _HOST_ERROR_CODES:
            raise
        raise StorageError(
            "storage",
            f"the database in {folder} cannot be used ({error}). Even reading it needs a "
            "writable folder with some room, on a local disk",
            "nothing that was stored is lost",
        ) from None


def is_busy(error: sqlite3.Error) -> bool:
    return _code(error) == sqlite3.SQLITE_BUSY


def _code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


class _ThreadState(threading.local):
    connection: sqlite3.Connection | None = None
    is_writing = False


class Database:
    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise StorageError(
                "storage",
                f"a league needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later, and "
                f"this Python has {sqlite3.sqlite_version}",
                "install simplerace in a Python that brings a newer one, such as conda's or "
                "uv's, or use the Docker image",
            )
        self.path = path
        self._thread = _ThreadState()
        self._connections: list[sqlite3.Connection] = []
        self._watcher: sqlite3.Connection | None = None
        self._wait_seconds: float = WAIT_SECONDS

    @property
    def is_writing(self) -> bool:
        """What this thread reads may yet be rolled back."""
        return self._thread.is_writing

    def rows(self, sql: str, *values: object) -> list[Any]:
        began = time.monotonic()
        with storage_errors(self.path.parent):
            while True:
                try:
                    return self._connection().execute(sql, values).fetchall()
                except sqlite3.OperationalError as error:
                    # In short waits, so that a server can stop. Inside a write, it holds the lock.
                    has_time = time.monotonic() - began < self._wait_seconds
                    if not (is_busy(error) and has_time and not self.is_writing):
                        raise
                    time.sleep(0.01)

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def for_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with storage_errors(self.path.parent):
            self._connection().executemany(sql, rows)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Everything inside sees one state of the database, and waits for no writer."""
        with storage_errors(self.path.parent):
            connection = self._connection()
        if connection.in_transaction:
            yield
            return
        self.rows("BEGIN")
        try:
            yield
        finally:
            connection.rollback()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Everything inside is stored, or nothing is. An inner one joins the outer."""
        if self.is_writing:
            yield
            return
        self.rows("BEGIN IMMEDIATE")
        self._thread.is_writing = True
        try:
            yield
            self.rows("COMMIT")
        finally:
            self._thread.is_writing = False
            self._connection().rollback()

    def copy_to(self, path: Path) -> None:
        """Copy what is committed, even while others write. The copy appears once it is whole."""
        with (
            replacing(path, private=True) as draft,
            storage_errors(path.parent),
            closing(sqlite3.connect(self.path)) as source,
            closing(sqlite3.connect(draft)) as copy,
        ):
            source.backup(copy)

    def data_version(self) -> int:
        """Give a number that changes with each commit, by any thread or process.

        It has a connection of its own, since SQLite counts only what other connections commit.
        """
        with storage_errors(self.path.parent):
            self._watcher = self._watcher or self._connect()
            return int(self._watcher.execute("PRAGMA data_version").fetchall()[0][0])

    def stop_waiting(self) -> None:
        """Make every thread give up on a database that another process holds."""
        self._wait_seconds = 0

    def close(self) -> None:
        self._watcher = None
        while self._connections:
            self._connections.pop().close()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=0.5, isolation_level=None, check_same_thread=False
        )
        self._connections.append(connection)
        return connection

    def _connection(self) -> sqlite3.Connection:
        if self._thread.connection is None:
            self._thread.connection = self._connect()
            self.rows("PRAGMA foreign_keys = ON")
            self.rows(f"PRAGMA cache_size = -{CACHE_KB}")
            self.rows("PRAGMA synchronous = FULL")  # a receipt must outlast a power cut
        return self._thread.connection
