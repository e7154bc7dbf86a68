"""The SDKs and starter bots that `simplerace new` writes."""

from pathlib import Path

from simplerace_errors import UserError
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_server.starters import fill_templates


def kits() -> Path:
    """A wheel has them beside this package; a checkout, where their SDKs are."""
    checkout = Path(__file__).parents[2] / "clients"
    return (
        checkout if (checkout / "c/sdk").is_dir() else Path(__file__).parents[1] / "simplerace_kits"
    )


def starter_files(game_name: str, language: str = "python") -> dict[str, bytes]:
    """A game's starters drive alike in all languages. One that is written out beats a template."""
    game, kit = find_game(game_name), kits() / language
    if game.object_type and language != "python":
        raise UserError(
            f"only Python has a starter for {game.name}, whose bots see a list of objects; "
            "use python, or read the objects with the SDK of Java, JavaScript or C, as the "
            f"manual's page on {game.name} shows"
        )
    if (written := kit / "starters" / f"{game.name}.py").exists():
        return {"bot.py": written.read_bytes()}
    files = _read(kit / "sdk") | _read(kit / "starter")
    if files and game.name == DEFAULT_GAME:
        return files
    files.pop("model.txt", None)
    return files | fill_templates(kit / "template", language, game)


def _read(folder: Path) -> dict[str, bytes]:
    return {
        each.relative_to(folder).as_posix(): each.read_bytes()
        for each in folder.rglob("*")
        if each.is_file() and each.parent.name != "__pycache__"
    }
