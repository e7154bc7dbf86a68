"""Pete Burrow's entry: a 3-2-1 network picks the waypoint, and a recurrent 4-4-2 one drives."""

import numpy
from numpy.random import Generator

from simplerace import Action, Rules, Sensors
from simplerace_bots.evolution import (
    against,
    best_first,
    near_zero,
    noise,
    repeated_to,
    spread_of_part,
    truncation,
)
from simplerace_bots.method import Stage
from simplerace_bots.policy import Array, Policy, elman, layer
from simplerace_bots.race.driving import chosen, race_method, ratios
from simplerace_bots.race.networks import direct
from simplerace_games.jit import jitable
from simplerace_games.simplerace import GAME

DRIVER, CHOOSER, STRIKES, SIZE = 0, 40, 48, 49  # where each begins among the weights
OUT = 3  # strikes


@jitable
def modular(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    concedes = False
    if s.opponent_present:
        (memory[14], memory[15]), memory[16] = ratios(s), 1.0
        layer(weights, layer(weights, CHOOSER, memory, 14, 3, 2), memory, 17, 2, 1)
        concedes = memory[19] < 0
    angle, distance = chosen(s, concedes)
    memory[0], memory[1], memory[2], memory[3] = s.speed / 10, 2 * distance, angle, 1.0
    layer(weights, elman(weights, DRIVER, memory, 0, 4, 4), memory, 8, 4, 2)
    return direct(memory[12], memory[13])


POLICY = Policy(GAME, modular, SIZE, 20)


def _strikes_out(rows: Array, random: Generator, generation: int) -> Array:
    """Pairs meet. The loser gets a strike, and when it is out, the winner's child replaces it."""
    mutate = noise(spread_of_part(slice(CHOOSER, STRIKES), SIZE, 0.4))
    rows = mutate(random, repeated_to(rows[:1], 30)) if generation == 1 else repeated_to(rows, 30)
    scores = against(POLICY, "sensible", 10)(rows, random)
    for pair in random.permutation(len(rows)).reshape(-1, 2):
        loser, winner = pair[numpy.argsort(scores[pair])]
        rows[loser, STRIKES] += 1
        if rows[loser, STRIKES] >= OUT:
            rows[loser] = mutate(random, rows[winner])
            rows[loser, STRIKES] = 0
    return best_first(rows, scores)


def _begin(random: Generator) -> Array:
    return near_zero(POLICY)(random) * spread_of_part(slice(CHOOSER), SIZE, 1)


_drive_alone = truncation(
    against(POLICY, None, 8), noise(spread_of_part(slice(CHOOSER), SIZE, 0.15))
)
METHOD = race_method(POLICY, _begin, [Stage(300, _drive_alone), Stage(100, _strikes_out)])
