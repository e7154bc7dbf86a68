"""The SDKs and starter bots that `simplerace new` copies."""

from pathlib import Path

from simplerace_games import DEFAULT_GAME


def kits() -> Path:
    """A wheel has them beside this package; a checkout, where their SDKs are."""
    checkout = Path(__file__).parents[2] / "clients"
    return (
        checkout if (checkout / "c/sdk").is_dir() else Path(__file__).parents[1] / "simplerace_kits"
    )


def starter_files(game: str) -> dict[str, bytes]:
    """Those of Python's starter. The starters of the other languages drive in the same way."""
    if game != DEFAULT_GAME:
        return {"bot.py": (kits() / "python/starters" / f"{game}.py").read_bytes()}
    folder = kits() / "python/starter"
    return {each.name: each.read_bytes() for each in folder.iterdir() if each.is_file()}
