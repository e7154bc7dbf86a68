"""Differential evolution of a 13-16-3 network on distance raced."""

from math import exp

import numpy
from numpy.random import Generator

from simplerace_bots.evolution import against, best_first, repeated_to
from simplerace_bots.method import Measure, Method, Stage
from simplerace_bots.policy import Array, Policy, neuron
from simplerace_games.circuit import GAME, Action, Rules, Sensors
from simplerace_games.circuit.house import gear_for
from simplerace_games.circuit.rows import TRACK
from simplerace_games.jit import jitable

INPUTS, HIDDEN, OUTPUTS = 14, 16, 3  # the inputs begin with a constant
RAYS = (0, 4, 7, 8, 9, 10, 11, 12, 14, 18)
POPULATION, CROSSOVER, MUTATION = 10, 0.7, 0.02
DIFFERENCE = 0.5  # its weight
MINUTE = {"steps": 3000, "noise": 1}


@jitable
def _sigmoids(weights: Array, first: int, memory: Array, at: int, reads: int, units: int) -> None:
    for unit in range(units):
        total = neuron(weights, first + unit * reads, memory, at, reads)
        memory[at + reads + unit] = 1 / (1 + exp(-total))


@jitable
def differential(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    memory[0], memory[1], memory[2], memory[3] = (
        1.0,
        5 * s.angle,
        s.dist_raced / 50_000,
        s.speed_x / 100,
    )
    for number, ray in enumerate(RAYS):
        memory[4 + number] = s[TRACK + ray] / (20 if ray in (0, 4, 14, 18) else 60)
    _sigmoids(weights, 0, memory, 0, INPUTS, HIDDEN)
    _sigmoids(weights, INPUTS * HIDDEN, memory, INPUTS, HIDDEN, OUTPUTS)
    accel, brake, steer = (
        memory[INPUTS + HIDDEN],
        memory[INPUTS + HIDDEN + 1],
        memory[INPUTS + HIDDEN + 2],
    )
    brake = max(2 * brake - 1, 0.0)  # or the slightest touch of it would hold the car
    return Action(min(1.5 * accel, 1.0), brake, gear_for(s.speed_x), 2 * steer - 1, 0.0, 360.0, 0.0)


POLICY = Policy(GAME, differential, HIDDEN * (INPUTS + OUTPUTS), INPUTS + HIDDEN + OUTPUTS)
_distance = against(POLICY, None, 1, MINUTE)


def _improve(rows: Array, random: Generator, generation: int) -> Array:
    """Cross each parent with a third plus the difference of two more, and keep the better."""
    rows = repeated_to(rows, POPULATION)
    others = [random.choice(POPULATION - 1, 3, replace=False) for _ in rows]
    main, one, other = rows[
        (numpy.transpose(others) + numpy.arange(1, POPULATION + 1)) % POPULATION
    ]
    donors = main + DIFFERENCE * (one - other)
    children = numpy.where(random.random(rows.shape) < CROSSOVER, donors, rows)
    children += random.normal(0, 0.5, rows.shape) * (random.random(rows.shape) < MUTATION)
    old, new = _distance(numpy.concatenate([rows, children]), random).reshape(2, -1)
    return best_first(numpy.where((new >= old)[:, None], children, rows), numpy.maximum(old, new))


METHOD = Method(
    POLICY,
    lambda random: random.uniform(-1, 1, (POPULATION, POLICY.size)),
    [Stage(200, _improve)],
    Measure(
        "Metres in a noisy minute",
        lambda rows, random: _distance(rows[:1], random),
        "80 km/h",
        1333,
    ),
)
