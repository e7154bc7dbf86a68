"""Neurons over flat arrays. Their values lie in a policy's memory."""

from math import tanh

from simplerace_bots.policy import Array
from simplerace_games.jit import jitable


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
