"""`simplerace new`."""

import logging
import os
import shutil
import subprocess
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument

from simplerace_cli.terminal import GameName, game_flag, say
from simplerace_games import DEFAULT_GAME
from simplerace_protocol.errors import UserError
from simplerace_server.launch.starters import game_files, starter_files

log = logging.getLogger(__name__)
DEBIAN_JAR = Path("/usr/share/java/msgpack-core.jar")
NPM_SECONDS = 120


class Language(StrEnum):
    python = "python"
    java = "java"
    javascript = "javascript"
    c = "c"
    rust = "rust"
    go = "go"


Kind = StrEnum("Kind", [*Language, "game"])  # type: ignore[misc]
_PROGRAMS = {
    "java": ["javac", "java"],
    "javascript": ["node"],
    "c": ["cc"],
    "rust": ["rustc"],
    "go": ["go"],
}


def make_game(folder: Path) -> None:
    _write(game_files(folder.resolve().name), folder)


def make_bot(folder: Path, game: str, language: str) -> Path:
    """Write a starter bot, and return the file that its author edits."""
    _write(starter_files(game, language), folder)
    if language == "java":
        _add_jar(folder / "lib")
    if language == "javascript":
        _install_packages(folder)
    if language == "go" and (gofmt := shutil.which("gofmt")):
        # Its spaces around an operator depend on the whole expression.
        subprocess.run([gofmt, "-w", "bot.go"], cwd=folder, check=False)
    if missing := [name for name in _PROGRAMS.get(language, []) if not shutil.which(name)]:
        log.warning(f"{missing[0]} is not on the PATH; install it before you run the bot.")
    (source,) = (each for each in folder.glob("[Bb]ot.*") if each.suffix != ".toml")
    return source


def _write(files: dict[str, bytes], folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise UserError("folder_not_empty", f"{folder} is not empty", "name a new folder")
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def _add_jar(library: Path) -> None:
    library.mkdir()
    if DEBIAN_JAR.exists():
        shutil.copyfile(DEBIAN_JAR, library / DEBIAN_JAR.name)
    else:
        log.warning(
            "the bot needs msgpack. Download org.msgpack:msgpack-core 0.9 from Maven Central, "
            f"and save it as {library / DEBIAN_JAR.name}"
        )


def _install_packages(folder: Path) -> None:
    command = [shutil.which("npm") or "npm", "install", "--no-package-lock", "--no-audit"]
    try:
        subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=NPM_SECONDS)
    except (OSError, subprocess.SubprocessError):
        log.warning(f"msgpack could not be installed; run `npm install` in {folder}")


def new(
    language: Annotated[
        Kind,
        Argument(
            metavar="LANGUAGE",
            help=f"One of {', '.join(Language)}. Write game to create a game instead.",
        ),
    ],
    folder: Annotated[
        Path, Argument(metavar="DIR", help="The folder to create. A new game is named after it.")
    ],
    game: GameName = DEFAULT_GAME,
) -> None:
    """Create a working bot, or a game, to start from."""
    if language == "game":
        make_game(folder)
        say(f"Made {folder}. The game is in {next(folder.glob('*/__init__.py'))}.")
        say(f"Install it with: pip install --editable {os.path.join(os.curdir, folder)}")  # noqa: PTH118
        say(f"Then check it with: simplerace check --game {folder.resolve().name}")
        return
    source = make_bot(folder, game, language)
    say(
        f"Made {folder}. Edit {source}, and try it with: simplerace score {folder}{game_flag(game)}"
    )
