"""All that a game of your own needs. `simplerace new game NAME` makes one to start from."""

from simplerace_games.columns import Column
from simplerace_games.plugins import make_game
from simplerace_games.shapes import Circle, Line, Polygon, Rect, Text

__all__ = ["Circle", "Column", "Line", "Polygon", "Rect", "Text", "make_game"]
