"""What a learner sees of the race, and its shaped reward."""

from math import cos, sin

from simplerace_games.game import Learning
from simplerace_games.jit import jitable
from simplerace_games.simplerace.car import Pair, length
from simplerace_games.simplerace.rows import Sensors

FAST = 15.0  # px/step
FAR = 400.0  # px
NEAR = 40.0  # px


@jitable
def _towards(s: Sensors, ahead: Pair, x: float, y: float) -> tuple[float, float, float]:
    """The sine and cosine of the angle to a point, and its distance, with no trigonometry."""
    dx, dy = x - s.x, y - s.y
    distance = length(dx, dy)
    scale = 1 / max(distance, 1e-9)
    sine, cosine = ahead[1] * dx - ahead[0] * dy, ahead[0] * dx + ahead[1] * dy
    return sine * scale, cosine * scale, distance


@jitable
def observe(s: Sensors) -> tuple[float, ...]:
    """Scale what a learner sees."""
    return observe_facing(s, (cos(s.heading), sin(s.heading)))


@jitable
def observe_facing(s: Sensors, ahead: Pair) -> tuple[float, ...]:
    sine, cosine, distance = _towards(s, ahead, s.waypoint_x, s.waypoint_y)
    next_sine, next_cosine, next_distance = _towards(s, ahead, s.next_waypoint_x, s.next_waypoint_y)
    other_sine, other_cosine, other_distance = 0.0, 0.0, FAR
    lead, approach = FAR, 0.0
    if s.opponent_present:
        other_sine, other_cosine, other_distance = _towards(s, ahead, s.opponent_x, s.opponent_y)
        dx, dy = s.waypoint_x - s.opponent_x, s.waypoint_y - s.opponent_y
        theirs = length(dx, dy)
        lead = theirs - distance
        approach = (s.opponent_vx * dx + s.opponent_vy * dy) / max(theirs, 1e-9)
    return (
        s.speed / FAST, 3 * (s.vx * ahead[1] - s.vy * ahead[0]) / FAST, 2.5 * s.spin,
        sine, cosine, distance / FAR, NEAR / (NEAR + distance),
        next_sine, next_cosine, next_distance / FAR, NEAR / (NEAR + next_distance),
        s.opponent_present, other_sine, other_cosine, other_distance / FAR,
        2 * lead / FAR, approach / FAST,
    )  # fmt: skip


@jitable
def potential(s: Sensors) -> tuple[float]:
    return (-s.distance_to_waypoint,)


LEARNING = Learning(observe, potential, score="score")
