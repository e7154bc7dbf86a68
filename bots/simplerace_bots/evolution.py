"""The (15+15) evolution strategy of 2007."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy
from numpy.random import Generator

from simplerace_bots.policy import Array, Policy, competition_scores

PARENTS = 15
TRIALS = 4  # for each condition; new ones in every generation, and the same for all
SPREAD = 0.2


def add_noise(random: Generator, parents: Array) -> Array:
    return parents + random.normal(0, SPREAD, parents.shape)


@dataclass(frozen=True)
class Evolution:
    policy: Policy
    mutate: Callable[[Generator, Array], Array] = add_noise
    create: Callable[[Generator, int], Array] | None = None
    rows: int = PARENTS

    def begin(self, random: Generator) -> Array:
        if self.create:
            return self.create(random, self.rows)
        return add_noise(random, numpy.zeros((self.rows, self.policy.size)))

    def improve(self, parents: Array, random: Generator, generation: int) -> Array:
        """Every parent has a child, and the better half of them all goes on, best first."""
        everyone = numpy.concatenate([parents, self.mutate(random, parents)])
        scores = competition_scores(self.policy, everyone, int(random.integers(2**63)), TRIALS)
        return everyone[numpy.argsort(-scores, kind="stable")[: self.rows]]
