"""Aravind Gowrisankar's entry: NEAT learns five set tracks, then random ones, then to race."""

from array import array
from itertools import cycle, islice
from math import cos, pi, sin

import numpy
from numpy.random import Generator

from simplerace import Action, Rules, Sensors
from simplerace_bots.evolution import against, competition_fitness
from simplerace_bots.method import Fitness, Stage
from simplerace_bots.policy import Array, Policy, play_out
from simplerace_bots.race import neat
from simplerace_bots.race.driving import race_method
from simplerace_bots.race.neat import NODES, activate
from simplerace_bots.race.networks import read_inputs
from simplerace_games.game import Rows
from simplerace_games.jit import jitable
from simplerace_games.simplerace import GAME
from simplerace_games.simplerace.batch import BLOCK, RaceBatch
from simplerace_games.simplerace.car import signed_speed
from simplerace_games.simplerace.world import bearing, cars

INPUTS = 12
SQUARE = [(340, 60), (340, 340), (60, 340), (60, 60)]
CIRCLE = [(200 + 150 * cos(n * pi / 4), 200 - 150 * sin(n * pi / 4)) for n in range(8)]
CURVED = [(300, 100), (360, 200), (300, 300), (100, 300), (40, 200), (100, 100)]
THERE_AND_BACK = [(300, 180), (200, 200), (320, 260), (90, 150), (180, 120), (70, 240)]
COMPLEX = [(330, 60), (350, 190), (220, 140), (270, 340), (150, 260), (50, 350), (90, 70)]


@jitable
def incremental(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    read_inputs(s, memory)  # of which the last two are replaced
    other, present = cars(s)[1], s.opponent_present
    angle, distance = bearing(other, s.waypoint_x, s.waypoint_y)
    next_angle, next_distance = bearing(other, s.next_waypoint_x, s.next_waypoint_y)
    memory[6], memory[7] = present * angle / pi, present * distance
    memory[8], memory[9] = present * next_angle / pi, present * next_distance
    memory[10], memory[11] = signed_speed(other) / 10, present
    return activate(weights, memory, INPUTS)


POLICY = Policy(GAME, incremental, neat.size_for(INPUTS), INPUTS + NODES)


def _laps_of(track: list[tuple[float, float]] | list[tuple[int, int]]) -> Fitness:
    class Laps(RaceBatch):
        def block(self, number: int) -> Rows:
            points = islice(cycle(track), number * BLOCK, (number + 1) * BLOCK)
            return array("d", [each for point in points for each in point]) * len(self._trials)

    def fitness(rows: Array, random: Generator) -> Array:
        GAME.compile()
        batch = Laps(Rules(), 0, range(len(rows)), [None])
        return numpy.ravel(play_out(POLICY, batch, Rules(), [rows]))

    return fitness


METHOD = race_method(
    POLICY,
    lambda random: neat.minimal(random, INPUTS),
    [
        *(
            Stage(10, neat.evolution(_laps_of(track)))
            for track in (SQUARE, CIRCLE, CURVED, THERE_AND_BACK, COMPLEX)
        ),
        Stage(100, neat.evolution(against(POLICY, None))),
        Stage(100, neat.evolution(competition_fitness(POLICY))),
    ],
)
