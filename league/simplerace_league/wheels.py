"""Wheels for students, packed from what is installed, with no build tool and no network."""

import csv
import hashlib
import io
import os
import re
import tomllib
from base64 import urlsafe_b64encode
from collections.abc import Iterator, Mapping
from importlib.metadata import Distribution, distribution
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from simplerace_games.registry import Origin, entry_points
from simplerace_league.access import hides_game_source
from simplerace_league.sandbox.game_files import shown_source, written_files
from simplerace_league.store.folder import League
from simplerace_server.launch.starters import CHECKOUT

_WHEEL = "Wheel-Version: 1.0\nGenerator: simplerace\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


class Wheel(NamedTuple):
    stem: str  # the package and its version
    game: str | None = None  # the plug-in that it holds; None for simplerace itself

    @property
    def file_name(self) -> str:
        return f"{self.stem}-py3-none-any.whl"


def offered_wheels(league: League | None) -> list[Wheel]:
    """List our own wheel, and that of the league's plug-in game if its source is shown."""
    games: list[str | None] = [None]
    if league and Origin.of(league.game).package and not hides_game_source(league, league.game):
        games.append(league.game.name)
    return [Wheel(_stem(_package(game)), game) for game in games]


def pack_wheel(wheel: Wheel) -> bytes:
    package, info = _package(wheel.game), f"{wheel.stem}.dist-info"
    sources = shown_source(wheel.game) if wheel.game else _own_sources(package)
    files = read_sources(sources)
    licences = [f"licenses/{each}" for each in package.metadata.get_all("License-File", [])]
    for name in ("METADATA", "entry_points.txt", *licences):
        if text := package.read_text(name):
            files[f"{info}/{name}"] = text.encode()
    files[f"{info}/WHEEL"] = _WHEEL.encode()
    files[f"{info}/RECORD"] = _record(files, f"{info}/RECORD")
    return zipped(files)


def files_to_play(game_name: str) -> dict[str, bytes]:
    """Give another Python the games' entry points, and this game's source if it is a plug-in."""
    entries = {name: text.encode() for name, text in written_files(game_name, True).items()}
    return read_sources(shown_source(game_name)) | entries


def read_sources(sources: Mapping[str, Path], suffix: str = "") -> dict[str, bytes]:
    """Read what may be handed out of these modules and folders, by its path under their names."""
    return {
        Path(name, file.relative_to(source)).as_posix(): file.read_bytes()
        for name, source in sources.items()
        if not name.startswith("__editable__")  # setuptools' pointer to a folder on this machine
        for file in _files_in(source)
        if file.name.endswith(suffix)
    }


def zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            entry = ZipInfo(name)
            entry.external_attr = 0o100644 << 16  # a plain file that all may read
            archive.writestr(entry, data, ZIP_DEFLATED)
    return buffer.getvalue()


def _package(game: str | None) -> Distribution:
    package = entry_points()[game][0].dist if game else distribution("simplerace")
    assert package
    return package


def _stem(package: Distribution) -> str:
    return f"{re.sub(r'[-_.]+', '_', package.name).lower()}-{package.version}"


def _own_sources(package: Distribution) -> dict[str, Path]:
    """Find our files and folders, by the names that they have in a wheel."""
    if CHECKOUT:
        project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))
        wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
        packages = {Path(each).name: CHECKOUT / each for each in wheel["packages"]}
        return packages | {name: CHECKOUT / each for each, name in wheel["force-include"].items()}
    tops = {each.parts[0] for each in package.files or []}
    return {top: Path(str(package.locate_file(top))) for top in sorted(tops) if top.isidentifier()}


def _files_in(source: Path) -> Iterator[Path]:
    """List a file, or a folder's files, without caches, hidden files or any league."""
    if source.is_file():
        yield source
    for folder, folders, names in os.walk(source):
        if "league.toml" in names:
            folders.clear()
            continue
        folders[:] = sorted(each for each in folders if not each.startswith((".", "__pycache__")))
        yield from (Path(folder, each) for each in sorted(names) if not each.startswith("."))


def _record(files: Mapping[str, bytes], own_name: str) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for name, data in files.items():
        digest = urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        rows.writerow([name, f"sha256={digest}", len(data)])
    rows.writerow([own_name, "", ""])
    return text.getvalue().encode()
