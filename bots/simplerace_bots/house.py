"""`python -m simplerace_bots.house GAME NAME` runs a house bot as an ordinary bot."""

import sys

from simplerace import run
from simplerace_games import GAMES

if __name__ == "__main__":
    game, name = sys.argv[1:]
    run(GAMES[game].house_bots[name], name=name, game=game)
