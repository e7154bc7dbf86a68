"""The types of hockey, for a bot that plays it."""

from simplerace_games.hockey import Action, Rules, Sensors

__all__ = ["Action", "Rules", "Sensors"]
