"""A policy is a jitable function of sensors and weights. One kernel trains it and plays it."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from simplerace import Action, Rules, Sensors
from simplerace_games.jit import compiled, load, store
from simplerace_games.simplerace import GAME

Array = NDArray[numpy.float64]

_SENSORS = Sensors._make([0.0] * len(Sensors._fields))


class Policy(NamedTuple):
    act: Callable[[Sensors, Array, Array, Rules], Action]  # also takes weights and memory
    size: int  # of its weights
    memory: int = 0  # numbers that it keeps through a trial, or works in


@cache
def drive(policy: Policy) -> Callable[..., None]:
    """Writes every lane's action. The lanes are shared evenly among the rows of `weights`."""
    act = policy.act

    def kernel(rules: Any, sensors: Any, actions: Any, weights: Array, memory: Array) -> None:
        lanes_each = len(memory) // len(weights)
        for lane in range(len(memory)):
            s = load(_SENSORS, sensors, lane)
            store(actions, lane, act(s, weights[lane // lanes_each], memory[lane], Rules(*rules)))

    kernel.__qualname__ = act.__qualname__  # which names its file in numba's cache
    return compiled(kernel)


def competition_scores(policy: Policy, population: Array, seed: int, trials: int) -> Array:
    """Of each row, over the same few trials for each condition."""
    GAME.compile()
    kernel, rules, totals = drive(policy), Rules(), numpy.zeros(len(population))
    for number, opponent in enumerate(GAME.conditions.values()):
        lanes = [*range(number * trials, (number + 1) * trials)] * len(population)
        batch = GAME.batch(rules, seed, lanes, [None, opponent] if opponent else [None])
        buffers = numpy.frombuffer(batch.sensors[0]), numpy.frombuffer(batch.actions[0])
        arguments = tuple(rules), *buffers, population, numpy.zeros((len(lanes), policy.memory))
        for _ in range(rules.steps):
            kernel(*arguments)
            batch.step()
        totals += numpy.reshape(batch.scores(0), (-1, trials)).mean(axis=1)
    return totals / len(GAME.conditions)
