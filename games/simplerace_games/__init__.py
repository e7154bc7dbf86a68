"""The games: rules, sensors and house bots. Nothing here does I/O or reads a clock."""

from simplerace_errors import UserError
from simplerace_games import circuit, hockey, rover, simplerace
from simplerace_games.game import Game

GAMES = {game.name: game for game in [simplerace.GAME, hockey.GAME, circuit.GAME, rover.GAME]}
DEFAULT_GAME = simplerace.GAME.name


def find_game(name: str) -> Game:
    if name not in GAMES:
        raise UserError(f"there is no game {name!r:.40}; choose from {', '.join(GAMES)}")
    return GAMES[name]
