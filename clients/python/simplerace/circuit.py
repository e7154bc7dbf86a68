"""The types of circuit, for a bot that plays it."""

from simplerace_games.circuit import Action, Rules, Sensors

__all__ = ["Action", "Rules", "Sensors"]
