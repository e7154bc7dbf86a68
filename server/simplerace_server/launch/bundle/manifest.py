"""bot.toml, which says how to build and run a bot."""

import io
import re
import shlex
import tomllib
import zipfile
from difflib import get_close_matches
from pathlib import PurePosixPath, PureWindowsPath
from typing import Literal, Self

from pydantic import Field, model_validator

from simplerace_games.game import Game
from simplerace_protocol import MAX_LANES
from simplerace_protocol.errors import UserError
from simplerace_protocol.validation import Strict, parse_toml

MANIFEST = "bot.toml"


class Manifest(Strict):
    build: str | None = None
    run: str = Field(min_length=1)
    folder: str | None = None
    protocol: Literal["lines", "legacy"] | None = None
    sensors: list[str] | None = Field(default=None, min_length=1)
    lanes: int | None = Field(default=None, ge=1, le=MAX_LANES)

    @model_validator(mode="after")
    def _keys_fit_the_protocol(self) -> Self:
        if self.protocol != "lines" and (self.sensors or self.lanes):
            key = "sensors" if self.sensors else "lanes"
            raise UserError(
                "conflicting_keys", f'{key} needs protocol = "lines"', f"add that, or delete {key}"
            )
        return self

    @model_validator(mode="after")
    def _folder_is_inside(self) -> Self:
        path = PureWindowsPath(self.folder or "")
        if path.anchor or ".." in path.parts:
            raise UserError(
                "bad_folder", "folder lies outside the bot", 'name a subfolder, such as "src"'
            )
        return self

    def check_fit(self, game: Game) -> None:
        """Refuses a bot that cannot play this game."""
        if self.protocol == "lines" and game.object_type:
            raise UserError(
                "wrong_protocol",
                f'{game.name} has no protocol = "lines", as its bots see a list of objects '
                "that fits no fixed columns",
                "use an SDK, or JSON over a socket",
            )
        if self.protocol == "legacy" and not game.older_protocol:
            raise UserError(
                "wrong_protocol",
                f"{game.name} has no older protocol",
                'use protocol = "lines", or an SDK',
            )
        for at, name in enumerate(names := self.sensors or []):
            if name not in game.sensors:
                close = get_close_matches(name[:40], list(game.sensors), n=1)
                hint = f"did you mean {close[0]}?" if close else f"use {', '.join(game.sensors)}"
                if name in ("trial", "step"):
                    hint = "every line begins with trial and step, so leave them out"
                raise UserError(
                    "no_such_sensor",
                    f"in {MANIFEST}, {name!r:.40} is not a sensor of {game.name}",
                    hint,
                )
            if name in names[:at]:
                raise UserError(
                    "repeated_sensor", f"in {MANIFEST}, sensors has {name} twice", "name it once"
                )

    @property
    def script(self) -> str | None:
        """The Python file that it runs, if it does nothing else."""
        found = re.fullmatch(r'python3? ("?)(?:\./)?([\w.-]+\.py)\1', self.run.strip())
        if not found or self.build:
            return None
        return str(PurePosixPath(self.folder or "", found[2]))

    @property
    def program(self) -> str | None:
        """The program with which its first command begins, unless that is Python or a path."""
        named = re.match(r"\s*([\w+.-]{1,80})(\s|$)", self.build or self.run)
        return named[1] if named and named[1] not in ("python", "python3") else None

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, f"{self.build or ''}\n{self.run}"))


def parse_manifest(data: bytes) -> Manifest:
    manifest = parse_toml(MANIFEST, data, Manifest.parse)
    if manifest.run.isspace():
        raise UserError(
            "bad_command", f"in {MANIFEST}, run is empty", "write the command that starts the bot"
        )
    for key, command in (("build", manifest.build), ("run", manifest.run)):
        if "\0" in (command or ""):
            raise UserError(
                "bad_command",
                f"in {MANIFEST}, {key} has the character \\u0000, which no command can hold",
                "delete it",
            )
        unquoted = re.sub(r"([\"']).*?\1", "", command or "")
        if re.search(r"[\xa0\u2000-\u200b\u202f\u3000]", unquoted):
            raise UserError(
                "bad_command",
                f"in {MANIFEST}, {key} has a non-breaking or invisible space",
                "type that line again",
            )
    return manifest


def stored_manifest(archive: bytes) -> Manifest:
    """The bot.toml of an accepted entry. It skips the newer checks, so the entry still plays."""
    with zipfile.ZipFile(io.BytesIO(archive)) as files, files.open(MANIFEST) as file:
        return Manifest.parse(tomllib.loads(io.TextIOWrapper(file, "utf-8-sig").read()))


def manifest_for(script: str) -> bytes:
    """Write the bot.toml of a Python script.

    These bytes are part of an entry's hash, so they must not change.
    """
    # Windows knows only double quotes, inside which a POSIX shell still reads these four.
    quoted = shlex.quote(f"./{script}") if set(script) & set('"$`\\') else f'"./{script}"'
    command = f"python {quoted}".replace("\\", "\\\\").replace('"', '\\"')
    return f'run = "{command}"\n'.encode()
