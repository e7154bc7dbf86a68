"""The files with which another Python can play a game. `access` says who may have a plug-in's."""

from pathlib import Path

from simplerace_league.sandbox import game_files


def registration(game_name: str) -> dict[str, str]:
    """Make the files that declare the game's entry point, by their paths."""
    return game_files.written_files(game_name, True)


def plugin_source(game_name: str) -> dict[str, Path]:
    """Find a plug-in's modules and folders by their names. A built-in game has none."""
    return game_files.shown_source(game_name)
