"""The types of rover, for a bot that plays it."""

from simplerace_games.rover import Action, Rules, Sensors, Thing

__all__ = ["Action", "Rules", "Sensors", "Thing"]
