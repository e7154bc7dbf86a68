"""The built-in bots: a game's house bots, and those that ship as weights.

`python -m simplerace_cli.builtin GAME NAME` runs a house bot as an ordinary bot.
"""

import inspect
import sys

from simplerace import run
from simplerace_bots.catalogue import SHIPPED, shipped_path
from simplerace_cli import extras
from simplerace_errors import UserError
from simplerace_games import GAMES


def descriptions(game: str) -> dict[str, str]:
    bots = GAMES[game].house_bots.items()
    house = {name: (inspect.getdoc(bot) or "").partition("\n")[0] for name, bot in bots}
    return house | SHIPPED.get(game, {})


def command(game: str, name: str) -> list[str]:
    if name in GAMES[game].house_bots:
        return [sys.executable, "-P", "-m", "simplerace_cli.builtin", game, name]
    if reason := extras.missing("fast"):
        raise UserError(f"{name} cannot play, because {reason}")
    if not shipped_path(name).exists():  # it has nothing to learn beforehand
        return [sys.executable, "-P", "-m", f"simplerace_bots.{game}"]
    return [sys.executable, "-P", "-m", "simplerace_bots", str(shipped_path(name))]


if __name__ == "__main__":
    game_name, bot_name = sys.argv[1:]
    run(GAMES[game_name].house_bots[bot_name], name=bot_name, game=game_name)
