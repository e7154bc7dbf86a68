"""The SDKs, the starter bots and the game that `simplerace new` writes."""

import re
from pathlib import Path

from simplerace_games import DEFAULT_GAME, find_game
from simplerace_games.plugins import NAME, NAME_RULE
from simplerace_games.registry import built_in_games
from simplerace_protocol.errors import UserError
from simplerace_server.launch.starters import fill_templates


def kits() -> Path:
    """A wheel has them beside this package; a checkout, where their SDKs are."""
    checkout = Path(__file__).parents[3] / "clients"
    return (
        checkout if (checkout / "c/sdk").is_dir() else Path(__file__).parents[2] / "simplerace_kits"
    )


def starter_files(game_name: str, language: str = "python") -> dict[str, bytes]:
    """A starter that is written out is used if there is one, and otherwise a template."""
    game, kit = find_game(game_name), kits() / language
    if game.object_type and language != "python":
        raise UserError(
            "no_starter",
            f"only Python has a starter for {game.name}, whose bots see a list of objects",
            "use python, or read the objects with the SDK of Java, JavaScript or C, as the "
            f"manual's page on {game.name} shows",
        )
    if game.python_starter and language == "python":
        return {"bot.py": game.python_starter.read_bytes()}
    files = _read(kit / "sdk") | _read(kit / "starter")
    if files and game.name == DEFAULT_GAME:
        return files
    files.pop("model.txt", None)
    return files | fill_templates(kit / "template", language, game)


def game_files(name: str) -> dict[str, bytes]:
    """A package with a small game, for its author to change."""
    if not re.fullmatch(NAME, name):
        raise UserError(
            "bad_name",
            f"the game is named after its folder, and {name!r:.60} is not a valid name",
            f"use {NAME_RULE}",
        )
    if name in (game.name for game in built_in_games()):
        raise UserError("name_taken", f"{name} is a built-in game", "choose another name")

    def renamed(text: str) -> str:
        module = f"{name.replace('-', '_')}_game"
        return re.sub(r"example(_game)?", lambda found: module if found[1] else name, text)

    files = _read(kits() / "game").items()
    return {
        renamed(path).removesuffix(".in"): renamed(text.decode()).encode() for path, text in files
    }


def _read(folder: Path) -> dict[str, bytes]:
    return {
        each.relative_to(folder).as_posix(): each.read_bytes()
        for each in folder.rglob("*")
        if each.is_file() and each.parent.name != "__pycache__"
    }
