"""The packages in a Python's folders, and which of them are meant for students."""

from functools import lru_cache
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

_OF_THE_SERVER = ("simplerace", "pip", "setuptools", "wheel")
_ALSO_FOR_BOTS = {"gymnasium", "numba", "numpy", "scikit-learn", "scipy"}


class Packages(NamedTuple):
    """Each has names and versions."""

    installed: dict[str, str]
    for_students: dict[str, str]  # without those that only the server needs


def packages_in(folders: list[str]) -> Packages:
    paths = (path for path in map(Path, folders) if path.is_dir())
    # The organiser may install a package while the league runs.
    return _read(tuple((str(path), path.stat().st_mtime_ns) for path in paths))


def modules_in(folders: list[str]) -> list[str]:
    names = {path.name.partition(".")[0] for each in folders for path in Path(each).glob("*")}
    return sorted(filter(str.isidentifier, names))


@lru_cache(maxsize=16)
def _read(folders_and_times: tuple[tuple[str, int], ...]) -> Packages:
    everything = distributions(path=[folder for folder, _ in folders_and_times])
    found = {canonicalize_name(each.name): each for each in everything if each.name}
    servers, waiting = set(), [*map(canonicalize_name, _OF_THE_SERVER)]
    while waiting:
        if (name := waiting.pop()) in servers or name not in found:
            continue
        servers.add(name)
        for line in found[name].requires or ():
            try:
                needed = Requirement(line)
            except InvalidRequirement:
                continue
            if name == "simplerace" or "extra" not in str(needed.marker):
                waiting.append(canonicalize_name(needed.name))
    hidden = servers - _ALSO_FOR_BOTS
    return Packages(
        {found[name].name: found[name].version for name in sorted(found)},
        {found[name].name: found[name].version for name in sorted(found.keys() - hidden)},
    )
