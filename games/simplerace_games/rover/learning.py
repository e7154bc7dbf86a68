"""What a learner sees. All of it is relative to the rover."""

from math import atan2, cos, hypot, radians, sin

from simplerace_games.game import Learning
from simplerace_games.rover.rows import Sensors, Thing

NEAREST = 8  # objects
KINDS = ("boulder", "crater", "martian")


def _towards(s: Sensors, x: float, y: float) -> tuple[float, float]:
    angle = atan2(y - s.y, x - s.x) - radians(s.heading)
    return sin(angle), cos(angle)


def observe(s: Sensors) -> tuple[float, ...]:
    def gap(thing: Thing) -> float:
        return hypot(thing.x - s.x, thing.y - s.y) - thing.radius

    view = max(s.front_view, s.rear_view, 1)
    row = [s.running, s.speed / (s.max_speed or 1), s.pedal, s.steering / 2]
    row += *_towards(s, 0, 0), hypot(s.x, s.y) / s.size
    things = sorted((each for each in s.objects if each.kind in KINDS), key=gap)[:NEAREST]
    for each in things:
        row += *_towards(s, each.x, each.y), gap(each) / view, each.radius / view
        row += (each.kind == kind for kind in KINDS)
    return (*row, *[0, 0, 1, 0, 0, 0, 0] * (NEAREST - len(things)))


def potential(s: Sensors) -> tuple[float]:
    """The way home at full speed, in the score's milliseconds."""
    return (-1000 * s.running * hypot(s.x, s.y) / (s.max_speed or 1),)


LEARNING = Learning(observe, potential, score="score")
