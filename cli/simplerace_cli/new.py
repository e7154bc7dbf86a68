"""`simplerace new`."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument

from simplerace_cli import new_folders
from simplerace_cli.terminal import GameName, game_flag, say
from simplerace_games import DEFAULT_GAME

Kind = StrEnum("Kind", [*new_folders.Language, "game"])  # type: ignore[misc]


def new(
    language: Annotated[
        Kind,
        Argument(
            metavar="LANGUAGE",
            help=f"One of {', '.join(new_folders.Language)}. Write game to create a game instead.",
        ),
    ],
    folder: Annotated[
        Path, Argument(metavar="DIR", help="The folder to create. A new game is named after it.")
    ],
    game: GameName = DEFAULT_GAME,
) -> None:
    """Create a working bot, or a game, to start from."""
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
