"""Thomas Haferlach's entry: three continuous-time recurrent networks, evolved by CoSyNE."""

from math import exp, tanh

import numpy
from numpy.random import Generator

from simplerace import Action, Rules, Sensors
from simplerace_bots.evolution import best_first, competition_fitness, noise, repeated_to
from simplerace_bots.method import Stage
from simplerace_bots.policy import Array, Policy, neuron
from simplerace_bots.race.driving import chosen, pixels, race_method, waypoints
from simplerace_bots.race.networks import direct
from simplerace_games.jit import jitable
from simplerace_games.simplerace import GAME
from simplerace_games.simplerace.car import length
from simplerace_games.simplerace.world import cars

INPUTS, HIDDEN = 4, 2
READS = INPUTS + HIDDEN
WEIGHTS = HIDDEN * (READS + 2)  # of one network: each neuron also has a rate, and an output
VALUES = READS + HIDDEN
POPULATION, KEPT = 60, 15


@jitable
def _network(weights: Array, memory: Array, number: int, a: float, b: float, c: float) -> float:
    """One Euler step. Its memory is the inputs, the neurons' outputs, and their potentials."""
    at, output = number * VALUES, 0.0
    memory[at], memory[at + 1], memory[at + 2], memory[at + 3] = 1.0, a, b, c
    for unit in range(HIDDEN):
        first, potential = number * WEIGHTS + unit * (READS + 2), at + READS + unit
        rate = 1 / (1 + exp(-2 - weights[first + READS]))  # the step over its time constant
        memory[potential] += rate * (neuron(weights, first, memory, at, READS) - memory[potential])
    for unit in range(HIDDEN):
        memory[at + INPUTS + unit] = tanh(memory[at + READS + unit])
        output += (
            weights[number * WEIGHTS + (unit + 1) * (READS + 2) - 1] * memory[at + INPUTS + unit]
        )
    return output


@jitable
def ctrnn(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    concedes = False
    if s.opponent_present:
        (own, other), waypoint = cars(s), waypoints(s)[0]
        behind = (pixels(own, waypoint) - pixels(other, waypoint)) / 100
        own_speed, their_speed = length(own.vx, own.vy) / 10, length(other.vx, other.vy) / 10
        concedes = _network(weights, memory, 0, behind, own_speed, their_speed) > 0.3
    angle, distance = chosen(s, concedes)
    return direct(
        _network(weights, memory, 1, s.speed / 5, 4 * distance, abs(angle)),
        _network(weights, memory, 2, s.speed / 5, 4 * distance, angle),
    )


POLICY = Policy(GAME, ctrnn, 3 * WEIGHTS, 3 * VALUES)


def _cosyne(rows: Array, random: Generator, generation: int) -> Array:
    """Breed a generation, in which each weight below the best quarter is permuted."""
    best = repeated_to(rows, KEPT)
    mutants = noise(0.3, 0.3)(random, repeated_to(best, POPULATION - KEPT))
    permuted = numpy.where(
        random.random(mutants.shape) < 0.3, random.permuted(mutants, axis=0), mutants
    )
    everyone = numpy.concatenate([best, permuted])
    return best_first(everyone, competition_fitness(POLICY, 3)(everyone, random))[:KEPT]


METHOD = race_method(
    POLICY, lambda random: random.normal(0, 1, (KEPT, POLICY.size)), [Stage(200, _cosyne)]
)
