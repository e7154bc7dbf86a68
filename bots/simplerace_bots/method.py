"""What a learner is, and the loop that all of them share."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy
from numpy.random import Generator

from simplerace_bots.policy import Array, Policy
from simplerace_bots.weights import Weights

DECIMALS = 4  # all that a file keeps, so a resumed run goes as an unbroken one

# Takes the rows of weights and the generation's number in its stage, from 1. The best row is first.
Improve = Callable[[Array, Generator, int], Array]
Fitness = Callable[[Array, Generator], Array]  # a score for each row


class Stage(NamedTuple):
    generations: int
    improve: Improve


class Measure(NamedTuple):
    """What the learning curve shows, and a mark to compare it with."""

    label: str
    fitness: Fitness  # of the one row that it chooses
    mark_label: str
    mark: float


class Method(NamedTuple):
    policy: Policy
    begin: Callable[[Generator], Array]
    stages: Sequence[Stage]  # the last goes on for as long as asked
    measure: Measure
    early_size: int | None = None  # of the weights before a later stage adds to them

    @property
    def generations(self) -> int:
        return sum(stage.generations for stage in self.stages)

    def improve(self, rows: Array, random: Generator, generation: int) -> Array:
        for stage in self.stages[:-1]:
            if generation <= stage.generations:
                return stage.improve(rows, random, generation)
            generation -= stage.generations
        return self.stages[-1].improve(rows, random, generation)


def new_seed(random: Generator) -> int:
    return int(random.integers(2**63))


def train(
    name: str, method: Method, seed: int, generations: int, earlier: Weights | None
) -> Iterator[Weights]:
    """Train, and yield the weights after each generation.

    A generation's randomness depends only on the seed and its number.
    """
    rows, curve = method.begin(numpy.random.default_rng([seed, 0])), []
    if earlier:
        rows, curve = numpy.array([earlier.weights, *earlier.rivals]), list(earlier.curve)
    for generation in range(len(curve) + 1, generations + 1):
        random = numpy.random.default_rng([seed, generation])
        rows = method.improve(rows, random, generation).round(DECIMALS)
        (score,) = method.measure.fitness(rows, random)
        curve.append(round(float(score), 2))
        yield Weights(
            method=name,
            command=f"simplerace train {name} --seed {seed} --generations {generation}",
            seed=seed,
            curve=curve,
            weights=rows[0].tolist(),
            rivals=rows[1:].tolist(),
        )
