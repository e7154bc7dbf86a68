"""Simulates every route of two stages of controls, and finds the quickest that survives."""

from math import cos, inf, radians, sqrt
from typing import NamedTuple

from simplerace_bots.policy import Array
from simplerace_games.jit import jitable
from simplerace_games.rover.motion import (
    HOME_RADIUS,
    Handling,
    Vehicle,
    bearing,
    move,
    steering_for,
)

CONTROLS = 10  # it always accelerates or brakes, with one of five steerings
SLICE = 0.05  # s
FIRST_ENDS, SECOND_ENDS, HORIZON = 6, 20, 50  # slices; after the second it heads for the target
DEATH = 100.0  # s


class Aim(NamedTuple):
    x: float
    y: float
    speed_limit: float
    half_size: float  # of the map


@jitable
def controls(number: int) -> tuple[float, float]:
    return 1.0 if number < 5 else -1.0, (0.0, 1.0, -1.0, 2.0, -2.0)[number % 5]


@jitable
def _seconds_to_go(v: Vehicle, h: Handling, aim: Aim) -> float:
    distance, off = sqrt((aim.x - v.x) ** 2 + (aim.y - v.y) ** 2), bearing(v, aim.x, aim.y)
    closing = v.speed * cos(radians(off))
    accelerating = (sqrt(closing * closing + 2 * h.accel * distance) - closing) / h.accel
    return max(accelerating, distance / h.max_speed) + 0.5 * abs(off) / h.hard_turn


@jitable
def _cost(v: Vehicle, h: Handling, aim: Aim, hazards: Array, first: int, second: int) -> float:
    """Price a route in seconds.

    A hazard is x, y, their velocities, a radius, a margin, and what a hit costs.
    """
    grazing = 0.0
    for step in range(HORIZON):
        pedal, steering = controls(first if step < FIRST_ENDS else second)
        if step >= SECOND_ENDS:
            steering = steering_for(
                bearing(v, aim.x, aim.y) - v.turn_rate * abs(v.turn_rate) / (2 * h.rot_accel)
            )
        v, seconds = (
            move(v, pedal if v.speed < aim.speed_limit else -1.0, steering, h, SLICE),
            (step + 1) * SLICE,
        )
        from_home = sqrt(v.x * v.x + v.y * v.y) - HOME_RADIUS
        if from_home < -0.1:
            return seconds + from_home / max(v.speed, 1) + grazing - 1
        harm = 0.1 * DEATH if max(abs(v.x), abs(v.y)) > aim.half_size - 0.6 else 0.0
        for at in range(len(hazards)):
            x, y, vx, vy, radius, margin, price = hazards[at]
            dx, dy = x + vx * seconds - v.x, y + vy * seconds - v.y
            if dx * dx + dy * dy < (radius + margin) * (radius + margin):
                depth = (radius + margin - sqrt(dx * dx + dy * dy)) / margin
                grazing += 0.1 * min(depth, 1.0) / (1 + seconds)
                harm = max(harm, price if depth >= 1 else 0.0)
        if harm:  # the sooner the worse, as there is less time to find a way out
            return seconds + _seconds_to_go(v, h, aim) + grazing + harm / (seconds * seconds + 0.2)
    return HORIZON * SLICE + _seconds_to_go(v, h, aim) + grazing


def best_control(
    vehicle: tuple[float, ...],
    handling: tuple[float, ...],
    target: tuple[float, ...],
    hazards: Array,
) -> int:
    v, h, aim = Vehicle(*vehicle), Handling(*handling), Aim(*target)
    best, least = 0, inf
    for first in range(CONTROLS):
        for second in range(CONTROLS):
            cost = _cost(v, h, aim, hazards, first, second)
            if cost < least:
                best, least = first, cost
    return best
