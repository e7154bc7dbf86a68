"""Evolution strategies, and what they select by."""

from collections.abc import Callable, Mapping

import numpy
from numpy.random import Generator
from numpy.typing import ArrayLike

from simplerace_bots.method import Fitness, Improve, new_seed
from simplerace_bots.policy import Array, Policy, competition_scores, mean_scores

PARENTS = 15
SPREAD = 0.2

Mutate = Callable[[Generator, Array], Array]


def competition_fitness(policy: Policy, trials: int = 4) -> Fitness:
    """Make a fitness that scores all rows on the same trials, new in every generation."""
    return lambda rows, random: competition_scores(policy, rows, new_seed(random), trials)


def against(
    policy: Policy, opponent: str | None, trials: int = 5, rules: Mapping[str, object] | None = None
) -> Fitness:
    return lambda rows, random: mean_scores(
        policy, rows, new_seed(random), range(trials), opponent, rules
    )


def noise(spread: ArrayLike = SPREAD, rate: float = 1) -> Mutate:
    """Make a mutation that adds Gaussian noise.

    `spread` may be given for each weight. `rate` is the share of the weights that change.
    """

    def mutate(random: Generator, parents: Array) -> Array:
        change = random.normal(0, 1, parents.shape) * numpy.asarray(spread, float)
        if rate < 1:
            change *= random.random(parents.shape) < rate
        return numpy.asarray(parents + change)

    return mutate


def spread_of_part(part: slice, size: int, spread: ArrayLike = SPREAD) -> Array:
    """A spread that leaves all other weights alone."""
    chosen = numpy.zeros(size)
    chosen[part] = 1
    chosen *= numpy.asarray(spread, float)
    return chosen


def repeated_to(rows: Array, count: int) -> Array:
    """The first rows, repeated if there are too few."""
    return numpy.resize(rows, (count, rows.shape[1]))


def best_first(rows: Array, scores: Array) -> Array:
    return rows[numpy.argsort(-scores, kind="stable")]


def truncation(
    fitness: Fitness, mutate: Mutate, parents: int = PARENTS, children: int = 1
) -> Improve:
    """Make a generation in which every parent has children, and the best of all go on."""

    def improve(rows: Array, random: Generator, generation: int) -> Array:
        rows = repeated_to(rows, parents)
        everyone = numpy.concatenate([rows, mutate(random, repeated_to(rows, parents * children))])
        return best_first(everyone, fitness(everyone, random))[:parents]

    return improve


def from_the_best(improve: Improve) -> Improve:
    """Make a stage begin from the best row alone, to hold fixed what an earlier one found."""
    return lambda rows, random, number: improve(rows[:1] if number == 1 else rows, random, number)


def near_zero(policy: Policy, count: int = PARENTS) -> Callable[[Generator], Array]:
    return lambda random: random.normal(0, SPREAD, (count, policy.size))
