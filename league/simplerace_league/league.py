"""A league's folder: its settings and its database. Several processes may have it open."""

import json
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

from simplerace_errors import UserError
from simplerace_games import find_game
from simplerace_league import settings
from simplerace_league.records import Records, Team
from simplerace_league.settings import Settings, parse_settings

DATABASE = "league.sqlite"
SCHEMA_VERSION = 1


def create(folder: Path, chosen: Settings, seed: int | None = None) -> None:
    """A league.toml that is already there is kept."""
    if (folder / DATABASE).exists():
        raise UserError(f"{folder} already holds a league; choose another folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "entries").mkdir(mode=0o700, exist_ok=True)
    if not (folder / settings.FILE).exists():
        (folder / settings.FILE).write_text(settings.commented(chosen), encoding="utf-8")
    draft = folder / f"{DATABASE}.new"
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    with closing(sqlite3.connect(draft, isolation_level=None)) as db:
        db.executescript(files(__package__).joinpath("schema.sql").read_text())
        secret = hex(secrets.randbits(128) if seed is None else seed)
        db.execute("INSERT INTO facts VALUES ('seed', ?)", [json.dumps(secret)])
        db.execute("PRAGMA journal_mode = WAL")
    draft.replace(folder / DATABASE)


class League:
    def __init__(self, folder: Path, now: Callable[[], float] = time.time) -> None:
        if not (folder / DATABASE).is_file():
            raise UserError(f"{folder} is not a league; `simplerace league init DIR` makes one")
        self.folder, self.now = folder.resolve(), now
        self.db = sqlite3.connect(folder / DATABASE, timeout=60, isolation_level=None)
        if self.db.execute("PRAGMA user_version").fetchone()[0] > SCHEMA_VERSION:
            raise UserError(f"a newer simplerace made {folder}; update to open it")
        self.db.execute("PRAGMA foreign_keys = ON")
        self.db.execute("PRAGMA synchronous = FULL")  # a receipt must outlast a power cut
        self._records: tuple[object, Records] | None = None
        self._settings_text: bytes | None = None
        self.reload_settings()

    def close(self) -> None:
        self.db.close()

    def reload_settings(self) -> None:
        """If the file is wrong this raises, and the last good settings stay."""
        text = (self.folder / settings.FILE).read_bytes()
        if text == self._settings_text:
            return
        new = parse_settings(text, self.folder)
        played = self.db.execute("SELECT value FROM facts WHERE key = 'game'").fetchone()
        if played and json.loads(played[0]) != new.game:
            raise UserError(
                f"in {settings.FILE}, game cannot change once there are entries; "
                f"put back {played[0]}, or make a new league"
            )
        self.settings, self.game, self._settings_text = new, find_game(new.game), text

    @property
    def revision(self) -> object:
        """Differs after any change by any process."""
        version = self.db.execute("PRAGMA data_version").fetchone()[0]
        return version, self.db.total_changes, self._settings_text

    def records(self) -> Records:
        revision = self.revision
        if not self._records or self._records[0] != revision:
            with self.transaction("DEFERRED"):
                self._records = revision, Records(self.db, self.game)
        return self._records[1]

    @contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        """All or nothing, on one state of the database. An inner one joins the outer."""
        if self.db.in_transaction:
            yield
            return
        self.db.execute(f"BEGIN {kind}")
        try:
            yield
            self.db.commit()
        except BaseException:
            self._records = None
            self.db.rollback()
            raise

    def set_fact(self, key: str, value: object) -> None:
        self.db.execute("REPLACE INTO facts VALUES (?, ?)", [key, json.dumps(value)])

    def log_event(self, what: str, team: Team | None = None) -> None:
        """The organiser's decisions are kept for appeals."""
        self.db.execute("INSERT INTO events VALUES (?, ?, ?)", [self.now(), team and team.id, what])


class Lock:
    """Held by one process at a time, and freed when that process dies, on every platform."""

    def __init__(self, league: League, name: str) -> None:
        self._db = sqlite3.connect(league.folder / f".{name}.lock", timeout=0, isolation_level=None)

    def acquire(self) -> bool:
        if not self._db.in_transaction:
            try:
                self._db.execute("PRAGMA journal_mode = OFF")
                self._db.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
        return self._db.in_transaction

    def close(self) -> None:
        self._db.close()
