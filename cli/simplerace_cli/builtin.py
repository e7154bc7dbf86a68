"""The built-in bots. `python -m simplerace_cli.builtin GAME NAME` runs one as an ordinary bot."""

import inspect
import sys
from typing import Any

from simplerace import run
from simplerace_games import GAMES


def builtin_bots(game: str) -> dict[str, Any]:
    return dict(GAMES[game].house_bots)


def descriptions(game: str) -> dict[str, str]:
    bots = builtin_bots(game).items()
    return {name: (inspect.getdoc(bot) or "").partition("\n")[0] for name, bot in bots}


def command(game: str, name: str) -> list[str]:
    return [sys.executable, "-P", "-m", "simplerace_cli.builtin", game, name]


if __name__ == "__main__":
    game_name, bot_name = sys.argv[1:]
    run(builtin_bots(game_name)[bot_name], name=bot_name, game=game_name)
