"""`simplerace new`."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument

from simplerace_cli.terminal import GameName, game_flag, say
from simplerace_games import DEFAULT_GAME
from simplerace_tools import new_folders

Kind = StrEnum("Kind", [*new_folders.Language, "game"])  # type: ignore[misc]


def new(
    language: Annotated[Kind, Argument(metavar="LANGUAGE", help=", ".join(Kind))],
    folder: Annotated[Path, Argument(metavar="DIR")],
    game: GameName = DEFAULT_GAME,
) -> None:
    """Make a working bot to start from. With `game` for LANGUAGE, make a game of your own."""
    if language == "game":
        new_folders.make_game(folder)
        say(f"Made {folder}. The game is in {next(folder.glob('*/__init__.py'))}.")
        say(f"Install it with: pip install --editable {os.path.join(os.curdir, folder)}")  # noqa: PTH118
        say(f"Then check it with: simplerace check --game {folder.resolve().name}")
        return
    source = new_folders.make_bot(folder, game, language)
    say(
        f"Made {folder}. Edit {source}, and try it with: simplerace score {folder}{game_flag(game)}"
    )
