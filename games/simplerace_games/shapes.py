"""A picture is a list of shapes, drawn in order. Its view is fitted around the first, the floor.

x grows to the right and y downward, in any unit. A colour is a name in COLOURS, or "#rrggbb".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import cos, sin
from typing import Any, TypeAlias

Point: TypeAlias = tuple[float, float]

COLOURS = {
    "red": "#d2303a",
    "blue": "#1f62d6",
    "green": "#17743f",
    "gold": "#dd9a00",
    "grey": "#8a8f99",
    "ink": "#171a20",
    "floor": "#f3f1ea",
}
SEAT_COLOURS = ("red", "blue", *["grey"] * 8)


# A bot may make a shape at every step, and slots take half the time of a named tuple.
@dataclass(slots=True)
class Circle:
    x: float
    y: float
    radius: float
    colour: str = "ink"


@dataclass(slots=True)
class Rect:
    x: float  # of its top left corner
    y: float
    width: float
    height: float
    colour: str = "ink"


@dataclass(slots=True)
class Line:
    points: Sequence[Point]
    width: float
    colour: str = "ink"


@dataclass(slots=True)
class Polygon:
    points: Sequence[Point]
    colour: str = "ink"


@dataclass(slots=True)
class Text:
    x: float  # of its middle
    y: float
    text: str
    height: float
    colour: str = "ink"


Shape: TypeAlias = Circle | Rect | Line | Polygon | Text

_NO_PICTURE = (Rect(0, 0, 16, 9, "floor"), Text(8, 4.5, "This game has no picture.", 1))


def kind_of(shape: Shape) -> str:
    return type(shape).__name__.lower()


def values_of(shape: Shape) -> list[Any]:
    return [getattr(shape, name) for name in shape.__match_args__]


def picture(batch: Any, lane: int) -> Sequence[Shape]:
    return (batch.draw(lane) if hasattr(batch, "draw") else ()) or _NO_PICTURE


def bounds(shape: Shape) -> tuple[float, float, float, float]:
    """Left, top, right and bottom."""
    if isinstance(shape, Line | Polygon):
        xs, ys = zip(*shape.points, strict=True)
        return min(xs), min(ys), max(xs), max(ys)
    if isinstance(shape, Rect):
        xs, ys = (shape.x, shape.x + shape.width), (shape.y, shape.y + shape.height)
        return min(xs), min(ys), max(xs), max(ys)
    half = abs(shape.radius if isinstance(shape, Circle) else shape.height / 2)
    return shape.x - half, shape.y - half, shape.x + half, shape.y + half


def arrowhead(x: float, y: float, heading: float, length: float, colour: str) -> Polygon:
    """Draw a vehicle. Its heading is clockwise from +x."""
    dx, dy = length / 2 * cos(heading), length / 2 * sin(heading)
    corners = (1, 0), (-1, 0.6), (-0.6, 0), (-1, -0.6)
    return Polygon([(x + a * dx - b * dy, y + a * dy + b * dx) for a, b in corners], colour)
