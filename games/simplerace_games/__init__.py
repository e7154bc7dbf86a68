"""The games: rules, sensors and house bots. No game does I/O or reads a clock."""

from simplerace_games.registry import DEFAULT_GAME, GAMES, find_game

__all__ = ["DEFAULT_GAME", "GAMES", "find_game"]
