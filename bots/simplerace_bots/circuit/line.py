"""A racing line, and steering along it by seek, obstacle avoidance and wall avoidance."""

from math import atan, atan2, cos, sin, sqrt

import numpy

from simplerace_bots.policy import Array
from simplerace_games.circuit import Sensors
from simplerace_games.circuit.car import LOCK, WHEELBASE
from simplerace_games.circuit.road import length_of, point_at, section
from simplerace_games.circuit.rows import OPPONENTS
from simplerace_games.circuit.tracks import catmull_rom
from simplerace_games.game import Rows
from simplerace_games.jit import jitable

WAYPOINTS = 100  # evenly along the track; a segment lies between two
LINE_SIZE = 1 + 2 * WAYPOINTS  # the track's length, then each one's x and y
MARGIN = 2.5  # m, from the road's edge


def racing_line(road: Rows) -> Array:
    """Slides each waypoint across the road, again and again, to where the line bends least."""
    length, room = length_of(road), section(road, 0).half_width - MARGIN
    _, x, y, direction = numpy.transpose(
        [point_at(road, length * n / WAYPOINTS, 0) for n in range(WAYPOINTS)]
    )
    centres, lefts, offsets = x + 1j * y, 1j * numpy.exp(1j * direction), numpy.zeros(WAYPOINTS)

    def bends(points: Array) -> Array:
        return numpy.roll(points, 1) - 2 * points + numpy.roll(points, -1)

    for _ in range(3000):
        slopes = (bends(bends(centres + offsets * lefts)) / lefts).real
        offsets = numpy.clip(offsets - 0.1 * slopes, -room, room)
    points = centres + offsets * lefts
    return numpy.concatenate([[length], numpy.column_stack([points.real, points.imag]).ravel()])


@jitable
def segment_at(line: Array, along: float) -> int:
    return int(along / line[0] * WAYPOINTS) % WAYPOINTS


@jitable
def _waypoint(line: Array, number: int) -> complex:
    return complex(line[1 + 2 * (number % WAYPOINTS)], line[2 + 2 * (number % WAYPOINTS)])


@jitable
def on_line(line: Array, along: float) -> complex:
    n, t = segment_at(line, along), along / line[0] * WAYPOINTS % 1
    a, b = _waypoint(line, n - 1), _waypoint(line, n)
    return catmull_rom(a, b, _waypoint(line, n + 1), _waypoint(line, n + 2), t)[0]


@jitable
def seek(
    line: Array, along: float, car: complex, heading: float, speed: float, aside: float
) -> float:
    """Steers on an arc through a point that is ahead on the line, moved `aside` to the left."""
    way = (on_line(line, along + 6 + 0.25 * abs(speed)) - car) * complex(
        cos(heading), -sin(heading)
    )
    left = way.imag + aside
    curvature = 2 * sin(atan2(left, way.real)) / sqrt(way.real * way.real + left * left + 1e-9)
    return atan(WHEELBASE * curvature) / LOCK


@jitable
def avoid_cars(s: Sensors) -> tuple[float, bool]:
    """Metres to move left, and whether to brake for a car that is just ahead."""
    aside, is_blocked = 0.0, False
    for sector in range(8, 28):
        distance, bearing = s[OPPONENTS + sector], (sector - 17.5) * 0.1745
        ahead, right = distance * cos(bearing), distance * sin(bearing)
        if ahead < 12 + s.speed_x / 6 and abs(right) < 4.5:
            aside += (1.0 if right > 0 else -1.0) * min(4.5 - abs(right), 2.5)
            is_blocked = is_blocked or (abs(right) < 1.9 and 0 < ahead < 5 + s.speed_x / 12)
    return min(max(aside, -3.5), 3.5), is_blocked


@jitable
def avoid_walls(s: Sensors) -> tuple[float, bool]:
    """Find how far to move left, and whether to brake, for the edge of the road."""
    excess = max(abs(s.track_pos) - 0.8, 0.0)
    return (-10 if s.track_pos > 0 else 10) * excess, excess > 0.1 and s.angle * s.track_pos < 0
