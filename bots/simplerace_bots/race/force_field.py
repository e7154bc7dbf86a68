"""Chin Hiong Tan's entry: steer along the field of three charges, at a speed set by distance."""

from math import pi, tanh

import numpy
from numpy.random import Generator

from simplerace import Action, Rules, Sensors
from simplerace_bots.evolution import best_first, noise, repeated_to
from simplerace_bots.method import Stage, new_seed
from simplerace_bots.policy import Array, Policy, mean_scores
from simplerace_bots.race.driving import chosen, pixels, race_method, toward, waypoints
from simplerace_games.jit import jitable
from simplerace_games.simplerace import GAME
from simplerace_games.simplerace.car import Car, Point
from simplerace_games.simplerace.world import DISTANCE_UNIT, bearing, cars

OPPONENT, TARGET, NEXT, SPEED, REVERSING = (
    0,
    2,
    4,
    6,
    10,
)  # a charge and a power for the first three
# The charges and powers that he published, and a speed that rises to 7 over a distance of 0.2.
FIRST = [-0.028, -0.102, -0.897, -0.088, -0.063, -0.377, 7, 10, 0, 0, pi / 2]
SPREAD = [0.01, 0.03, 0.05, 0.03, 0.01, 0.03, 0.4, 0.8, 0.04, 0.3, 0.08]
POPULATION, ELITE, TRIALS = 25, 4, range(5)


@jitable
def _field(weights: Array, at: int, car: Car, charge: Point) -> Point:
    distance = pixels(car, charge) + 1e-9
    strength = weights[at] * (distance / DISTANCE_UNIT) ** weights[at + 1] / distance
    return Point(strength * (car.x - charge.x), strength * (car.y - charge.y))


@jitable
def _seconds(car: Car, point: Point) -> float:
    """Estimate the time to a point, by the part of the velocity that points there."""
    closing = (car.vx * (point.x - car.x) + car.vy * (point.y - car.y)) / (pixels(car, point) + 1)
    return pixels(car, point) / max(closing, 0.01)


@jitable
def force_field(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    (own, other), (first, second) = cars(s), waypoints(s)
    concedes = (
        s.opponent_present > 0
        and pixels(other, first) < pixels(own, first)
        and _seconds(other, first) < _seconds(own, first)
    )
    pull = _field(weights, TARGET, own, second if concedes else first)
    ahead = _field(weights, NEXT, own, second)
    rival = _field(weights, OPPONENT, own, Point(other.x, other.y))
    angle = bearing(
        own,
        own.x + pull.x + ahead.x + s.opponent_present * rival.x,
        own.y + pull.y + ahead.y + s.opponent_present * rival.y,
    )[0]
    # A waypoint that counts now is driven through, so it is not the place to stop.
    distance = chosen(s, concedes)[1] + (0.0 if concedes else 0.1)
    speed = weights[SPEED] * tanh(weights[SPEED + 1] * distance + weights[SPEED + 2])
    speed += weights[SPEED + 3]
    return toward(angle, s.speed, -speed if abs(angle) > weights[REVERSING] else speed)


POLICY = Policy(GAME, force_field, len(FIRST))


def _improve(rows: Array, random: Generator, generation: int) -> Array:
    """Breed a generation by races against `sensible` and another of the population."""
    parents = repeated_to(rows, 2 * ELITE)
    children = noise(SPREAD)(random, repeated_to(parents, POPULATION - ELITE))
    everyone, seed = numpy.concatenate([parents[:ELITE], children]), new_seed(random)
    scores = mean_scores(POLICY, everyone, seed, TRIALS, "sensible")
    scores += mean_scores(POLICY, everyone, seed, TRIALS, random.permutation(everyone))
    return best_first(everyone, scores)[: 2 * ELITE]


METHOD = race_method(POLICY, lambda _: numpy.array([FIRST]), [Stage(60, _improve)])
