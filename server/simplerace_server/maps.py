"""From a map that a person names to the rule `map`."""

from pathlib import Path

from simplerace_errors import UserError
from simplerace_games.columns import MAX_MAP_BYTES
from simplerace_games.game import Game


def read_map(game: Game, name: str, folder: Path) -> str:
    """A built-in map's name as it is, or else the text of that file."""
    if not game.maps:
        raise UserError(f"{game.name} has no maps; name a game that has")
    if name in game.maps.names:
        return name
    try:
        with (folder / name).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_MAP_BYTES + 1)
        if len(text) > MAX_MAP_BYTES or "{" not in text:
            raise UserError(f"a map is a JSON object, of up to {MAX_MAP_BYTES >> 10} KiB")
        game.maps.check(text)
    except OSError as error:
        known = ", ".join(game.maps.names)
        raise UserError(
            f"cannot read the map {name!r:.80} ({error.strerror}); name a file, or {known}"
        ) from None
    except UnicodeDecodeError:
        raise UserError(f"{name} is not UTF-8 text; save it as UTF-8") from None
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    return text
