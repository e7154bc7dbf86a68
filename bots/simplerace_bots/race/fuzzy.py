"""Sugeno fuzzy systems of two inputs: trapezoidal sets, and a constant for each pair of sets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy

from simplerace_bots.policy import Array
from simplerace_games.jit import jitable

PLATEAU = 0.1  # of the way to the next set's centre


class System(NamedTuple):
    """Its place in the weights, which hold both inputs' centres and then the rules' constants."""

    start: int
    stop: int
    first_sets: int
    second_sets: int


class Layout:
    """Collects the first values of a policy's weights, and how far a mutation moves each."""

    def __init__(self) -> None:
        self.values: list[float] = []
        self.spreads: list[float] = []

    def add(self, values: Sequence[float], spread: float) -> int:
        self.values += values
        self.spreads += [spread] * len(values)
        return len(self.values) - len(values)

    def system(
        self, first: list[float], second: list[float], rules: list[list[float]], spread: float
    ) -> System:
        start = len(self.values)
        for centres in (first, second):
            self.add(centres, float(numpy.diff(centres).min()) / 8)
        for row in rules:
            self.add(row, spread)
        return System(start, len(self.values), len(first), len(second))


@jitable
def _membership(weights: Array, at: int, sets: int, value: float) -> tuple[int, float]:
    """The lower of the two sets that hold the value, and its degree in the upper."""
    lower = 0
    while lower < sets - 2 and value > weights[at + lower + 1]:
        lower += 1
    way = (value - weights[at + lower]) / max(weights[at + lower + 1] - weights[at + lower], 1e-6)
    return lower, min(max((way - PLATEAU) / (1 - 2 * PLATEAU), 0.0), 1.0)


@jitable
def infer(weights: Array, system: System, first: float, second: float) -> float:
    start, _, rows, columns = system
    row, down = _membership(weights, start, rows, first)
    column, across = _membership(weights, start + rows, columns, second)
    rule = start + rows + columns + row * columns + column
    upper = (1 - across) * weights[rule] + across * weights[rule + 1]
    lower = (1 - across) * weights[rule + columns] + across * weights[rule + columns + 1]
    return float((1 - down) * upper + down * lower)
