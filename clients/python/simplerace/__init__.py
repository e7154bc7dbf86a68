"""Write a bot for simplerace: a class with `act`, or a function, handed to `run`."""

from simplerace._bots import Trial
from simplerace._connection import SimpleraceError
from simplerace._learning import evaluate, from_policy
from simplerace._model import simulate
from simplerace._notes import draw, is_watched, note, plot
from simplerace._run import run
from simplerace_games.shapes import Circle, Line, Polygon, Rect, Text
from simplerace_games.simplerace.rows import Action, Rules, Sensors

__all__ = [
    "Action",
    "Circle",
    "Line",
    "Polygon",
    "Rect",
    "Rules",
    "Sensors",
    "SimpleraceError",
    "Text",
    "Trial",
    "draw",
    "evaluate",
    "from_policy",
    "is_watched",
    "note",
    "plot",
    "run",
    "simulate",
]
