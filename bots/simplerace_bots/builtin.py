"""The built-in bots: a game's house bots, and those that ship as weights. It needs no extra."""

import inspect
import sys
from pathlib import Path

from simplerace_games import GAMES
from simplerace_protocol.extras import require_extra


def shipped_path(name: str) -> Path:
    return Path(__file__).with_name("shipped") / f"{name}.json"


def descriptions(game: str) -> dict[str, str]:
    bots = GAMES[game].house_bots.items()
    house = {name: (inspect.getdoc(bot) or "").partition("\n")[0] for name, bot in bots}
    return house | dict(GAMES[game].shipped_bots)


def command(game: str, name: str) -> list[str]:
    if name in GAMES[game].house_bots:
        return [sys.executable, "-P", "-m", "simplerace_bots.house", game, name]
    require_extra("fast", f"{name} cannot play")
    if not shipped_path(name).exists():  # it has nothing to learn beforehand
        return [sys.executable, "-P", "-m", str(GAMES[game].bots_module)]
    return [sys.executable, "-P", "-m", "simplerace_bots", str(shipped_path(name))]
