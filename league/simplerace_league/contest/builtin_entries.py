"""Telling whether an entry is a built-in bot, for a league that takes none from teams."""

import io
import json
import math
import zipfile
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import islice

from simplerace_games.registry import built_in_games
from simplerace_server import bundle

MAX_FILE_BYTES = 4 * 1024**2  # that of a weights file
MAX_FILES = 20  # of an entry that are read as weights
TOLERANCE = 0.001
SAME_SHARE = 0.9


def builtin_in(archive: bytes) -> str | None:
    """What the entry holds of a built-in bot, whatever the file's name and layout."""
    packages = [game.bots_module for game in built_in_games() if game.bots_module]
    programs = "|".join(["house", "shipped", *(each.rpartition(".")[2] for each in packages)])
    if bundle.stored_manifest(archive).mentions(rf"simplerace_bots[./]({programs})\b"):
        return f"its {bundle.MANIFEST} runs a built-in bot"
    for file, data in islice(_files_with_weights(archive), MAX_FILES):
        try:
            weights = json.loads(data, parse_int=float).get("weights")
        except (ValueError, RecursionError):
            continue
        for name, shipped in _shipped().items():
            if isinstance(weights, list) and _are_the_same(weights, shipped):
                return f"{file!r:.80} holds the weights of the built-in bot {name}"
    return None


def _files_with_weights(archive: bytes) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(io.BytesIO(archive)) as held:
        for each in held.infolist():
            data = held.read(each) if each.file_size <= MAX_FILE_BYTES else b""
            if data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and b'"weights"' in data:
                yield each.filename, data


@cache
def _shipped() -> dict[str, list[float]]:
    """These are read as data, since the league runs the bots' code only in other processes."""
    return {
        each.name.removesuffix(".json"): json.loads(each.read_bytes())["weights"]
        for each in files("simplerace_bots").joinpath("shipped").iterdir()
        if each.name.endswith(".json")
    }


def _are_the_same(weights: list[object], shipped: list[float]) -> bool:
    # An earlier stage of training, or an earlier release, has only the first of the weights.
    if not len(shipped) / 4 <= len(weights) <= len(shipped):
        return False
    # Unused weights are 0 in every network of a kind.
    same = [
        isinstance(theirs, float)
        and math.isclose(theirs, ours, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
        for theirs, ours in zip(weights, shipped, strict=False)
        if ours
    ]
    return any(same) and sum(same) >= SAME_SHARE * len(same)
