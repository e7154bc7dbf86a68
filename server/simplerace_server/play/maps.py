"""From a map that a person names to the rule `map`."""

from codecs import BOM_UTF8
from io import BytesIO, TextIOWrapper
from pathlib import Path

from simplerace_games.columns import MAX_MAP_BYTES
from simplerace_games.game import Game
from simplerace_protocol.errors import UserError

MAX_FILE_BYTES = 2 << 20


def read_map(game: Game, name: str, folder: Path) -> str:
    """A built-in map's name as it is, or else that file as the text of one of our maps."""
    if not game.maps:
        raise UserError(
            "no_maps",
            f"{game.name} has no maps",
            "leave out the map, or choose a game that has maps",
        )
    if name in game.maps.names:
        return name
    try:
        with (folder / name).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UserError(
                "map_too_large",
                f"the file is over {MAX_FILE_BYTES >> 20} MiB, too large for a map",
                "name another file",
            )
        if game.maps.from_xml and data.removeprefix(BOM_UTF8).lstrip().startswith(b"<"):
            text = game.maps.from_xml(data)
        else:
            text = TextIOWrapper(BytesIO(data), encoding="utf-8-sig").read()
        if not text.strip():
            raise UserError("bad_map", "the file is empty", "save the map in it")
        if len(text) > MAX_MAP_BYTES or "{" not in text:
            raise UserError(
                "bad_map",
                "the file is not a map",
                f"a map is a JSON object, of up to {MAX_MAP_BYTES >> 10} KiB",
            )
        game.maps.check(text)
    except OSError as error:
        known = ", ".join(game.maps.names)
        raise UserError(
            "no_such_map",
            f"cannot read the map {name!r:.80} ({error.strerror})",
            f"name a file, or {known}",
        ) from None
    except UnicodeDecodeError:
        raise UserError("bad_map", f"{name} is not UTF-8 text", "save it as UTF-8") from None
    except UserError as error:
        raise UserError(error.code, f"{name}: {error.cause}", error.remedy) from None
    return text
