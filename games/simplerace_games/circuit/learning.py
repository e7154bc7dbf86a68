"""What a learner sees."""

from math import cos, sin, sqrt

from simplerace_games.circuit.car import WRECKED
from simplerace_games.circuit.rows import OPPONENTS, RANGE, TRACK, Sensors
from simplerace_games.game import Learning
from simplerace_games.jit import jitable


@jitable
def _ray(s: Sensors, number: int) -> float:
    """Scale a ray by its root, which favours near distances. Off the road it is -1."""
    metres = s[TRACK + number]
    return sqrt(metres / RANGE) if metres >= 0 else -1.0


@jitable
def _nearest_car(s: Sensors, sixth: int) -> float:
    at = OPPONENTS + 6 * sixth
    return float(min(s[at], s[at + 1], s[at + 2], s[at + 3], s[at + 4], s[at + 5]) / RANGE)


@jitable
def observe(s: Sensors) -> tuple[float, ...]:
    return (
        sin(s.angle), cos(s.angle), s.track_pos / 2,
        s.speed_x / 300, s.rpm / 10_000, s.gear / 6, s.damage / WRECKED,
        _ray(s, 0), _ray(s, 3), _ray(s, 5), _ray(s, 7), _ray(s, 8), _ray(s, 9),
        _ray(s, 10), _ray(s, 11), _ray(s, 13), _ray(s, 15), _ray(s, 18),
        _nearest_car(s, 0), _nearest_car(s, 1), _nearest_car(s, 2),
        _nearest_car(s, 3), _nearest_car(s, 4), _nearest_car(s, 5),
    )  # fmt: skip


@jitable
def potential(s: Sensors) -> tuple[float]:
    return (-5 * abs(s.track_pos),)


LEARNING = Learning(observe, potential)
