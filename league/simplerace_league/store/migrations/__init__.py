"""N.sql takes a database from version N - 1 to version N. A released one is never edited."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from simplerace_league.store.database import Database
from simplerace_league.store.migrations import aliases, sentences
from simplerace_protocol.errors import UserError

VERSION = 4


def migrate(db: Database) -> None:
    """Bring the database up to date, a version at a time, and keep a copy of each old one."""
    while (version := version_of(db)) < VERSION:
        with _changing_tables(db):
            if version_of(db) != version:  # another process was first
                continue
            db.copy_to(copy_of(db.path, version))
            _apply(db, version + 1)
    if version > VERSION:
        raise UserError("too_new", f"a newer simplerace made {db.path.parent}", "update to open it")


def create(db: Database) -> None:
    with _changing_tables(db):
        for version in range(1, VERSION + 1):
            _apply(db, version)


@contextmanager
def _changing_tables(db: Database) -> Iterator[None]:
    """A transaction in which a table that others refer to can be made again."""
    db.rows("PRAGMA foreign_keys = OFF")
    try:
        with db.writing():
            yield
    finally:
        db.rows("PRAGMA foreign_keys = ON")


def copy_of(path: Path, version: int) -> Path:
    return path.with_suffix(f".v{version}.sqlite")


def version_of(db: Database) -> int:
    return int(db.value("PRAGMA user_version"))


def _apply(db: Database, version: int) -> None:
    for statement in _statements(version):
        db.rows(statement)
    if version == 4:
        sentences.convert(db)
        aliases.hide_students(db)
    db.rows(f"PRAGMA user_version = {version}")


def _statements(version: int) -> Iterator[str]:
    """One at a time, because sqlite3's executescript would end our transaction."""
    statement = ""
    for line in files(__name__).joinpath(f"{version}.sql").read_text("utf-8").splitlines(True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
