"""Reading another league's folder, which stays as it is even if an older release made it."""

import json
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from simplerace_games.game import Game
from simplerace_league.records import Team
from simplerace_league.store import migrations
from simplerace_league.store.database import Database, storage_errors
from simplerace_league.store.folder import DATABASE, League, settings_files
from simplerace_league.store.reading import Reader
from simplerace_protocol.errors import UserError


@contextmanager
def _copy_of_database(folder: Path) -> Iterator[Path]:
    """Yield a temporary folder with a copy of the database, which may be in use."""
    if not (folder / DATABASE).is_file():
        raise UserError(
            "not_a_league",
            f"{folder} is not a league",
            f"name the folder that holds its {DATABASE}",
        )
    # With no log, nobody has it open, and even a reader would make one unless told `immutable`.
    mode = "mode=ro" if (folder / f"{DATABASE}-wal").exists() else "immutable=1"
    address = f"{(folder / DATABASE).resolve().as_uri()}?{mode}"
    with tempfile.TemporaryDirectory(prefix="simplerace-") as scratch:
        with (
            storage_errors(folder),
            closing(sqlite3.connect(address, uri=True)) as source,
            closing(sqlite3.connect(Path(scratch, DATABASE))) as copy,
        ):
            source.backup(copy)
        yield Path(scratch)


@contextmanager
def opened_copy(folder: Path, now: Callable[[], float]) -> Iterator[League]:
    """Open a temporary copy, which has all but the entries' files."""
    with _copy_of_database(folder) as scratch:
        try:
            for path in settings_files(folder):
                shutil.copyfile(path, scratch / path.name)
            league = League(scratch, now)
        except UserError as error:
            raise error.within(f"in the league {folder}") from None
        with closing(league):
            yield league


def teams_in(folder: Path, game: Game) -> list[Team]:
    with _copy_of_database(folder) as scratch, closing(Database(Path(scratch, DATABASE))) as db:
        migrations.migrate(db)
        played = db.value("SELECT value FROM metadata WHERE key = 'game'")
        if played and json.loads(played) != game.name:
            raise UserError(
                "wrong_game",
                f"{folder} is a league of {json.loads(played)}",
                f"name one of {game.name}",
            )
        with db.reading():
            return list(Reader(db, game).teams().values())
