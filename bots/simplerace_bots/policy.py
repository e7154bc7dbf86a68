"""A policy is a jitable function of sensors and weights. One kernel trains it and plays it.

Its neurons work on flat arrays, and their values lie in its memory.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from math import tanh
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from simplerace_games.game import Batch, Game, blank
from simplerace_games.jit import compiled, jitable, load, store

Array = NDArray[numpy.float64]

LINE = 8  # numbers in a line of the processor's cache


class Policy(NamedTuple):
    game: Game
    act: Callable[[Any, Array, Array, Any], Any]  # takes sensors, weights, memory and rules
    size: int  # of its weights
    memory: int = 0  # numbers that it keeps through a trial, or works in


@cache
def drive(policy: Policy) -> Callable[..., None]:
    """Make the kernel that writes every lane's action.

    The lanes are shared evenly among the rows of `weights`.
    """
    act, rules_type = policy.act, policy.game.rules_type
    like = blank(policy.game.sensor_type)

    def kernel(values: Any, sensors: Any, actions: Any, weights: Array, memory: Array) -> None:
        lanes_each, rules = len(memory) // len(weights), rules_type(*values)
        for lane in range(len(memory)):
            s = load(like, sensors, lane)
            store(actions, lane, act(s, weights[lane // lanes_each], memory[lane], rules))

    return compiled(kernel)


def rule_values(rules: Any) -> tuple[float, ...]:
    """List the rules for `drive`'s kernel, without a map's text, which would slow each call."""
    return tuple(0 if isinstance(value, str) else value for value in rules)


def play_out(policy: Policy, batch: Batch, rules: Any, seats: Sequence[Array]) -> Array:
    """Play the batch to its end, and return seat 0's scores, a line for each row of weights."""
    kernel, lanes = drive(policy), len(batch.actions[0]) // len(policy.game.actions)
    calls = [
        (numpy.frombuffer(sensors), numpy.frombuffer(actions), weights, _memory(policy, lanes))
        for sensors, actions, weights in zip(batch.sensors, batch.actions, seats, strict=False)
    ]
    values, playing = rule_values(rules), True
    while playing:
        for arguments in calls:
            kernel(values, *arguments)
        playing = batch.step()
    return numpy.reshape(numpy.array(batch.scores(0), float), (len(seats[0]), -1))


def _memory(policy: Policy, lanes: int) -> Array:
    return aligned_zeros(lanes, policy.memory)


def aligned_zeros(rows: int, width: int) -> Array:
    """Make a table that begins a cache line, as loads across two lines are slow."""
    room = numpy.zeros(rows * width + LINE)
    first = -room.ctypes.data // room.itemsize % LINE
    return room[first : first + rows * width].reshape(rows, width)


def whole_lines(count: int) -> int:
    """Round a count of numbers up to whole cache lines."""
    return count + -count % LINE


def mean_scores(
    policy: Policy,
    population: Array,
    seed: int,
    trials: range,
    opponent: str | Array | None,
    changes: Mapping[str, object] | None = None,
) -> Array:
    """Score each row over the same trials. The opponent is a house bot, or a rival for each row."""
    game, rules = policy.game, policy.game.rules(changes or {})
    game.compile()
    seats, house = [population], [None, opponent] if isinstance(opponent, str) else [None]
    if isinstance(opponent, numpy.ndarray):
        seats, house = [population, opponent], [None, None]
    batch = game.batch(rules, seed, [*trials] * len(population), house)
    return numpy.asarray(play_out(policy, batch, rules, seats).mean(axis=1))


def competition_scores(policy: Policy, population: Array, seed: int, trials: int) -> Array:
    """Score each row over the same few trials of each condition."""
    by_condition = [
        mean_scores(policy, population, seed, range(n * trials, (n + 1) * trials), opponent)
        for n, opponent in enumerate(policy.game.conditions.values())
    ]
    return numpy.asarray(numpy.mean(by_condition, axis=0))


@jitable
def neuron(weights: Array, first_weight: int, values: Array, first_value: int, count: int) -> float:
    total = 0.0
    for at in range(count):
        total += weights[first_weight + at] * values[first_value + at]
    return total


@jitable
def layer(weights: Array, first_weight: int, values: Array, at: int, reads: int, units: int) -> int:
    """Reads the values from `at` and writes its tanh units after them. Returns the next weight."""
    for unit in range(units):
        total = neuron(weights, first_weight + unit * reads, values, at, reads)
        values[at + reads + unit] = tanh(total)
    return first_weight + units * reads


@jitable
def elman(weights: Array, first_weight: int, values: Array, at: int, reads: int, units: int) -> int:
    """A layer that also reads its own last values, which it keeps between inputs and units."""
    for unit in range(at + reads, at + reads + units):
        values[unit] = values[unit + units]
    return layer(weights, first_weight, values, at, reads + units, units)
