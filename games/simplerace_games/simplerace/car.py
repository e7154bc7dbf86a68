"""How a car moves, and how two collide.

The 2007 engine found collisions on whole pixels, and results depend on that.
"""

from math import atan2, copysign, cos, pi, sin, sqrt, tan
from typing import NamedTuple

from simplerace_games.game import wrap
from simplerace_games.jit import jitable
from simplerace_games.simplerace.rows import Action, Rules

SLIP_WITHOUT_GRIP = pi / 16
SLOPE_WITHOUT_GRIP = tan(SLIP_WITHOUT_GRIP)

Pair = tuple[float, float]  # x and y. Plain Python builds one ten times as fast as a Point.


class Point(NamedTuple):
    x: float
    y: float


class Car(NamedTuple):
    x: float
    y: float
    vx: float
    vy: float
    heading: float
    spin: float


@jitable
def length(dx: float, dy: float) -> float:
    return sqrt(dx * dx + dy * dy)


@jitable
def signed_speed(car: Car) -> float:
    return car.vx * cos(car.heading) + car.vy * sin(car.heading)


@jitable
def slip(vx: float, vy: float, heading: float, ahead: Pair, forward: bool) -> tuple[bool, float]:
    """Whether the car slides enough for its tyres to grip, and a number whose sign is the side.

    The angle decides. It is slow to compute, so its slope stands in wherever rounding cannot tell.
    """
    (ahead_x, ahead_y), sign = ahead, 1.0 if forward else -1.0
    along, across = sign * (vx * ahead_x + vy * ahead_y), sign * (vy * ahead_x - vx * ahead_y)
    excess, doubt = abs(across) - SLOPE_WITHOUT_GRIP * along, 1e-9 * (1 + abs(vx) + abs(vy))
    if abs(excess) > doubt and (along > 0 or abs(across) > doubt):
        return excess > 0, across
    angle = wrap(atan2(vy, vx) - heading - (0.0 if forward else pi))
    return abs(angle) > SLIP_WITHOUT_GRIP, angle


@jitable
def facing(heading: float) -> Pair:
    heading = wrap(heading)
    return cos(heading), sin(heading)


@jitable
def move(car: Car, action: Action, rules: Rules) -> Car:
    return move_facing(car, facing(car.heading), action, rules)[0]


@jitable
def move_facing(car: Car, ahead: Pair, action: Action, rules: Rules) -> tuple[Car, Pair]:
    """Move a car, given `facing(car.heading)`. Also return the new heading's cosine and sine."""
    x, y, vx, vy, heading, spin = car
    if abs(heading) > pi:  # seldom, and otherwise the next sine need not wait for `wrap`
        heading = wrap(heading)
    ahead_x, ahead_y = ahead
    speed = vx * ahead_x + vy * ahead_y

    push = action.motor * (rules.forward_force if action.motor > 0 else rules.backward_force)
    force_x = push * ahead_x - rules.drag * vx
    force_y = push * ahead_y - rules.drag * vy

    wanted_spin = action.steer * speed / rules.turning_radius
    spin += min(max(wanted_spin - spin, -rules.traction), rules.traction) / 2
    heading += spin

    ahead = cos(heading), sin(heading)
    slips, side = slip(vx, vy, heading, ahead, speed >= 0)
    if slips:
        grip = min(speed, rules.grip)  # in reverse, flipped and unlimited, as in 2007
        sideways = heading - copysign(pi / 2, side)
        force_x += grip * cos(sideways)
        force_y += grip * sin(sideways)

    vx += force_x / rules.mass
    vy += force_y / rules.mass
    return Car(x + vx, y + vy, vx, vy, heading, spin), ahead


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
