"""The entry of Philip Hingston's class: an MLP picks the waypoint, and four fuzzy systems drive.

Ours drives tail first, so its speeds and angles are those of the tail.
"""

from math import pi

import numpy
from numpy.random import Generator

from simplerace import Action, Rules, Sensors
from simplerace_bots.evolution import (
    Mutate,
    competition_fitness,
    from_the_best,
    noise,
    spread_of_part,
    truncation,
)
from simplerace_bots.method import Stage
from simplerace_bots.policy import Array, Policy, layer
from simplerace_bots.race.driving import chosen, from_tail, race_method, ratios
from simplerace_bots.race.fuzzy import Layout, infer
from simplerace_bots.race.networks import direct
from simplerace_games.jit import jitable
from simplerace_games.simplerace import GAME
from simplerace_games.simplerace.world import bearing, cars

DRIVE_THROUGH = 0.12  # added to the distance of a waypoint at which there is no need to stop

_layout = Layout()
MLP = _layout.add([1, 0, -0.1, *[0] * 12, 1, 0, 0, 0, 0, -1, 0, 0, 0, 0], 0.1)
DRIFT = _layout.system(  # by distance and speed
    [0.03, 0.06, 0.09, 0.15, 0.3], [0, 2, 4, 7, 10],
    [[0, 0, 1, 1, 1], [0, 0, 0, 0.5, 1], [0] * 5, [0] * 5, [0] * 5], 0.15,
)  # fmt: skip
SPEED = _layout.system(  # by distance and angle
    [0.015, 0.06, 0.12, 0.2, 0.35], [0, 0.3, 0.7, 1.2, 1.8, 2.4, pi],
    [[0] * 7, [3, 3, 2, 1, 1, 1, 1], [8] * 7, [11] * 7, [11] * 7],
    0.8,
)  # fmt: skip
STEER = _layout.system(  # by angle and spin
    [-0.3, 0, 0.3], [-0.15, 0, 0.15], [[0, 2, 2], [-1, 0, 1], [-2, -2, 0]], 0.2
)
STALEMATE = _layout.system(  # by the opponent's distance and angle to the waypoint
    [0.03, 0.07, 0.12, 0.2, 0.4], [0, 0.4, 0.8, 1.3, 1.9, 2.5, pi],
    [[0, 0, 0, 1, 1, 1, 1]] * 5, 0.2,
)  # fmt: skip


@jitable
def fuzzy_mlp(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    concedes = False
    if s.opponent_present:
        (memory[0], memory[1]), memory[2] = ratios(s), 1.0
        layer(weights, layer(weights, MLP, memory, 0, 3, 5), memory, 3, 5, 2)
        their_angle, their_distance = bearing(cars(s)[1], s.waypoint_x, s.waypoint_y)
        is_stuck = infer(weights, STALEMATE, their_distance, abs(their_angle)) > 0.5
        concedes = memory[8] > memory[9] and not is_stuck
    angle, distance = chosen(s, concedes)
    wanted = infer(weights, SPEED, distance + DRIVE_THROUGH * (not concedes), abs(from_tail(angle)))
    if infer(weights, DRIFT, distance, -s.speed) > 0.4:
        angle = s.angle_to_next_waypoint
    return direct(-s.speed - wanted, infer(weights, STEER, from_tail(angle), s.spin))


POLICY = Policy(GAME, fuzzy_mlp, len(_layout.values), 10)


def _breeding(part: slice) -> Mutate:
    """Uniform crossover with another parent, then mutation of one subsystem."""
    mutate = noise(spread_of_part(part, POLICY.size, _layout.spreads) * 1.5, 0.4)

    def breed(random: Generator, parents: Array) -> Array:
        mates = random.permutation(parents)
        return mutate(random, numpy.where(random.random(parents.shape) < 0.5, parents, mates))

    return breed


_parts = [
    slice(DRIFT.start),
    *(slice(each.start, each.stop) for each in (SPEED, DRIFT, STEER, STALEMATE)),
]
METHOD = race_method(
    POLICY,
    lambda _: numpy.array([_layout.values]),
    [
        Stage(15, from_the_best(truncation(competition_fitness(POLICY, 8), _breeding(part), 10)))
        for part in 3 * _parts
    ],
)
