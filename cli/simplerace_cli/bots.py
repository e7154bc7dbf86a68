"""`simplerace bots`."""

from simplerace_bots import builtin
from simplerace_cli.terminal import GameName, print_table
from simplerace_games import DEFAULT_GAME, find_game


def bots(game: GameName = DEFAULT_GAME) -> None:
    """List a game's built-in bots.

    A house bot is one that the game itself drives, so it can also be your opponent on any server.
    """
    house = find_game(game).house_bots
    described = builtin.descriptions(game).items()
    rows = [[bot, "yes" if bot in house else "", how] for bot, how in described]
    print_table(["Bot", "House", "How it drives"], rows, left=3)
