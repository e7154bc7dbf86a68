"""What a hosted bot can see of the games. A plug-in's source is hidden unless it is shown."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import EntryPoint
from importlib.util import find_spec
from pathlib import Path

from simplerace_games import find_game
from simplerace_games.plugins import describe_types
from simplerace_games.registry import GROUP, entry_points, is_ours, package_of

FOLDER = "/tmp/sdk"  # on the bot's PYTHONPATH; the launcher writes it

_STUB = """\
from pathlib import Path as _Path
from simplerace_games.plugins import names_from as _names_from
globals().update(_names_from(_Path("{folder}/types.json").read_text(), {attribute!r}))
"""


def _entries() -> Iterator[EntryPoint]:
    return (each for same in entry_points().values() for each in same)


@cache
def written_files(game_name: str, is_shown: bool) -> dict[str, str]:
    """Make the files that register the games with a bot's Python, which may not be ours."""
    files: dict[str, str] = {}
    for entry in _entries():
        if entry.dist and (is_ours(entry) or entry.name == game_name):
            package, version = package_of(entry), entry.dist.version
            folder = f"{package.replace('-', '_')}-{version}.dist-info"
            files[f"{folder}/METADATA"] = f"Name: {package}\nVersion: {version}\n"
            points = f"{folder}/entry_points.txt"
            files[points] = files.get(points, f"[{GROUP}]\n") + f"{entry.name} = {entry.value}\n"
            if not is_ours(entry) and not is_shown:
                files |= _stub_files(entry)
    return files


def _stub_files(entry: EntryPoint) -> dict[str, str]:
    game, tops = find_game(entry.name), _top_names(entry)
    types = (game.sensor_type, game.action_type, game.rules_type)
    files = {"types.json": describe_types(game)}
    for module in {entry.module, *(each.__module__ for each in types)}:
        parts = module.split(".")
        for depth in range(len(parts) if parts[0] in tops else 0):
            text = _STUB.format(folder=FOLDER, attribute=entry.attr)
            files["/".join([*parts[: depth + 1], "__init__.py"])] = text
    return files


def shown_source(game_name: str) -> dict[str, Path]:
    """A plug-in's modules and folders, by the names that they have on a path."""
    entries = (each for each in entry_points()[game_name] if not is_ours(each))
    return {
        path.name: path
        for each in entries
        for top in _top_names(each)
        for path in _import_paths(top)
    }


def hidden_source(shown_game: str | None, package_folders: Sequence[str]) -> list[Path]:
    """List the source of every plug-in to hide, since next year's game may be installed too."""
    plugins = [each for each in _entries() if not is_ours(each)]
    tops = {top for each in plugins for top in _top_names(each)}
    tops -= {top for each in plugins if each.name == shown_game for top in _top_names(each)}
    paths = {path for top in tops for path in _import_paths(top)}
    for folder in {*map(Path, package_folders), *(path.parent for path in paths)}:
        for top in tops:
            paths |= {folder / top, *folder.glob(f"{top}.*"), *folder.glob(f"__pycache__/{top}.*")}
    return sorted(path for path in paths if path.exists())


@cache
def _top_names(entry: EntryPoint) -> frozenset[str]:
    """All that its package installs. An editable one lists only a pointer to its source."""
    files = (entry.dist and entry.dist.files) or []
    names = {each.parts[0].removesuffix(".py") for each in files} - {"__pycache__"}
    return frozenset(filter(str.isidentifier, {entry.value.split(":")[0].split(".")[0], *names}))


def _import_paths(top: str) -> list[Path]:
    """Where we would import that name from."""
    spec = find_spec(top)
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(each) for each in places if each]
