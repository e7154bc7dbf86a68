"""Reading another league's folder, which stays as it is even if an older release made it."""

import json
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from simplerace_games.game import Game
from simplerace_league.records import Team
from simplerace_league.store import migrations
from simplerace_league.store.database import Database
from simplerace_league.store.folder import DATABASE
from simplerace_league.store.reading import Reader
from simplerace_protocol.errors import UserError


def teams_in(folder: Path, game: Game) -> list[Team]:
    if not (folder / DATABASE).is_file():
        raise UserError(
            "not_a_league",
            f"{folder} is not a league",
            f"name the folder that holds its {DATABASE}",
        )
    with tempfile.TemporaryDirectory(prefix="simplerace-") as scratch:
        # SQLite itself would write beside the file, even to read it.
        for name in (DATABASE, f"{DATABASE}-wal"):
            if (folder / name).exists():
                shutil.copyfile(folder / name, Path(scratch, name))
        with closing(Database(Path(scratch, DATABASE))) as db:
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
