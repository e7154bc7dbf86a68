"""Locks between processes. They are SQLite's, which every platform frees when a process dies."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Literal

from simplerace_league.store.database import is_busy, storage_errors

# Held by the process that plays the jobs, by the server, and for each upload under way.
# The server also holds "department" in a folder of leagues.
LockName = Literal["jobs", "server", "uploads", "department"]


def file_of(folder: Path, name: LockName) -> Path:
    """It stays when the lock is freed."""
    return folder / f".{name}.lock"


class Lock:
    def __init__(self, folder: Path, name: LockName) -> None:
        self._path = file_of(folder, name)
        self._db: sqlite3.Connection | None = None

    @property
    def is_held(self) -> bool:
        return self._db is not None

    def acquire(self, seconds: float = 0) -> bool:
        """Take the lock alone, if it is free within that time."""
        return self._take(seconds, "PRAGMA journal_mode = OFF", "BEGIN EXCLUSIVE")

    def share(self) -> bool:
        """Hold it together with any others who share it."""
        return self._take(5, "BEGIN", "SELECT * FROM sqlite_master")

    def close(self) -> None:
        db, self._db = self._db, None
        if db:
            db.close()

    def _take(self, seconds: float, *statements: str) -> bool:
        if self._db:
            return True
        with storage_errors(self._path.parent):
            db = sqlite3.connect(
                self._path, timeout=seconds, isolation_level=None, check_same_thread=False
            )
            try:
                for statement in statements:
                    db.execute(statement).fetchall()
            except sqlite3.OperationalError as error:
                db.close()
                if is_busy(error):
                    return False
                raise
        self._db = db
        return True


def is_taken(folder: Path, name: LockName) -> bool:
    with closing(Lock(folder, name)) as lock:
        return not lock.acquire()
