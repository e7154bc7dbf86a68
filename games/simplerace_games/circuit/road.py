"""A road is a flat table of cross-sections. Its last row is the first again, a lap later."""

from math import cos, inf, sin
from typing import NamedTuple

from simplerace_games.circuit.rows import RANGE
from simplerace_games.game import Rows, blank
from simplerace_games.jit import jitable, load

VERGE = 6.0  # m, from the road's edge to the wall


class Section(NamedTuple):
    x: float
    y: float
    direction: float  # not wrapped
    along: float
    ahead_x: float
    ahead_y: float
    half_width: float


class Place(NamedTuple):
    section: float  # the one behind it
    along: float
    offset: float  # to the left of the centre line
    direction: float


_SECTION = blank(Section)


@jitable
def section(road: Rows, number: int) -> Section:
    return load(_SECTION, road, number)


@jitable
def count_of(road: Rows) -> int:
    return len(road) // len(_SECTION) - 1


@jitable
def length_of(road: Rows) -> float:
    return section(road, count_of(road)).along


@jitable
def _seen_from(s: Section, x: float, y: float) -> tuple[float, float]:
    """How far ahead of the section, and how far to its left."""
    return (x - s.x) * s.ahead_x + (y - s.y) * s.ahead_y, (y - s.y) * s.ahead_x - (
        x - s.x
    ) * s.ahead_y


@jitable
def locate(road: Rows, near: int, x: float, y: float) -> Place:
    """Find a point's place by walking from a near section, so a road may cross itself."""
    count = count_of(road)
    for _ in range(count):
        if _seen_from(section(road, near + 1), x, y)[0] >= 0:
            near = (near + 1) % count
        elif _seen_from(section(road, near), x, y)[0] < 0:
            near = (near - 1) % count
        else:
            break
    back, front = section(road, near), section(road, near + 1)
    (past, left), (short, left_there) = _seen_from(back, x, y), _seen_from(front, x, y)
    share = past / max(past - short, 1e-9)
    return Place(
        1.0 * near,
        back.along + share * (front.along - back.along),
        left + share * (left_there - left),
        back.direction + share * (front.direction - back.direction),
    )


@jitable
def point_at(road: Rows, along: float, offset: float) -> tuple[int, float, float, float]:
    """Its section, x, y and the road's direction."""
    near = 0
    while section(road, near + 1).along <= along:
        near += 1
    back, front = section(road, near), section(road, near + 1)
    share = (along - back.along) / (front.along - back.along)
    direction = back.direction + share * (front.direction - back.direction)
    x, y = back.x + share * (front.x - back.x), back.y + share * (front.y - back.y)
    return near, x - offset * sin(direction), y + offset * cos(direction), direction


@jitable
def _leaves_through(s: Section, x: float, y: float, dx: float, dy: float, way: float) -> float:
    """How far the ray goes to cross the section in that way, or -1 if it does not."""
    ahead, left = _seen_from(s, x, y)
    closing, drift = dx * s.ahead_x + dy * s.ahead_y, dy * s.ahead_x - dx * s.ahead_y
    if way * closing <= 0 or abs(left * closing - ahead * drift) > s.half_width * abs(closing):
        return -1.0
    return abs(ahead / closing)


@jitable
def _to_edge(back: Section, front: Section, side: float, ray: tuple[float, ...]) -> float:
    x, y, dx, dy = ray
    reach = side * back.half_width
    from_x, from_y = back.x - reach * back.ahead_y, back.y + reach * back.ahead_x
    run_x, run_y = (
        front.x - reach * front.ahead_y - from_x,
        front.y + reach * front.ahead_x - from_y,
    )
    outward = run_x * dy - run_y * dx
    return (run_x * (from_y - y) - run_y * (from_x - x)) / outward if side * outward > 0 else inf


@jitable
def range_to_edge(road: Rows, near: int, x: float, y: float, bearing: float) -> float:
    """Follows the ray through the sections, forward or back, to the stretch in which it ends."""
    dx, dy, count = cos(bearing), sin(bearing), count_of(road)
    way = 1 if _leaves_through(section(road, near + 1), x, y, dx, dy, 1.0) >= 0 else -1
    for _ in range(count):
        distance = _leaves_through(section(road, near + (way > 0)), x, y, dx, dy, 1.0 * way)
        if distance < 0:
            break
        if distance >= RANGE:
            return RANGE
        near += way
        near = 0 if near == count else count - 1 if near < 0 else near
    back, front, ray = section(road, near), section(road, near + 1), (x, y, dx, dy)
    return max(min(_to_edge(back, front, 1.0, ray), _to_edge(back, front, -1.0, ray), RANGE), 0.0)
