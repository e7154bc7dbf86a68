"""How two cars collide. The 2007 engine did this on whole pixels, and results depend on it."""

from math import atan2, cos, sin

from simplerace_games.jit import jitable
from simplerace_games.simplerace.car import Car, Point, length

HALF_LENGTH = 10
HALF_WIDTH = 5
OUT_OF_REACH = 26  # two half diagonals, and the rounding of both centres

Corners = tuple[tuple[int, int], tuple[int, int], tuple[int, int], tuple[int, int]]


@jitable
def corners(x: float, y: float, heading: float) -> Corners:
    cx, cy = int(x), int(y)
    lx, ly = int(HALF_LENGTH * cos(heading)), int(HALF_LENGTH * sin(heading))
    wx, wy = int(HALF_WIDTH * sin(heading)), -int(HALF_WIDTH * cos(heading))
    return (
        (cx + lx + wx, cy + ly + wy),
        (cx + lx - wx, cy + ly - wy),
        (cx - lx - wx, cy - ly - wy),
        (cx - lx + wx, cy - ly + wy),
    )


@jitable
def is_inside(x: int, y: int, outline: Corners) -> bool:
    """Say whether a point is inside.

    The even-odd rule: left and top borders are inside, right and bottom ones outside.
    """
    inside = False
    for edge in range(4):
        (x0, y0), (x1, y1) = outline[edge], outline[(edge + 1) % 4]
        if min(y0, y1) <= y < max(y0, y1) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
            inside = not inside
    return inside


@jitable
def contact(one: Car, other: Car) -> tuple[bool, Point]:
    """Whether the cars touch, and where."""
    found, sum_x, sum_y = 0, 0, 0
    if abs(one.x - other.x) < OUT_OF_REACH and abs(one.y - other.y) < OUT_OF_REACH:
        outlines = corners(one.x, one.y, one.heading), corners(other.x, other.y, other.heading)
        for side in range(2):
            for x, y in outlines[side]:
                if is_inside(x, y, outlines[1 - side]):
                    found, sum_x, sum_y = found + 1, sum_x + x, sum_y + y
                    break
    return found > 0, Point(sum_x / max(found, 1), sum_y / max(found, 1))


@jitable
def bounce(car: Car, other: Car, point: Point, speed_before: float, still_touching: bool) -> Car:
    away = atan2(car.y - point.y, car.x - point.x)
    x, y, spin = car.x + cos(away), car.y + sin(away), car.spin
    if not still_touching:
        kick = (length(other.vx, other.vy) + speed_before) / 20
        spin += kick if _nearest_corner(corners(x, y, car.heading), point) % 2 else -kick
    return Car(x, y, other.vx, other.vy, car.heading, spin)


@jitable
def _nearest_corner(outline: Corners, point: Point) -> int:
    nearest, least = 0, 0
    for corner, (x, y) in enumerate(outline):
        distance = int(length(x - point.x, y - point.y))
        if corner == 0 or distance < least:
            nearest, least = corner, distance
    return nearest
