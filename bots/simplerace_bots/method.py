"""What a learner is, the loop that all of them share, and the learners by name."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import NamedTuple

import numpy
from numpy.random import Generator

from simplerace_bots.policy import Array, Policy
from simplerace_bots.weights import Weights
from simplerace_games.registry import built_in_games
from simplerace_protocol.errors import UserError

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


def all_methods() -> Iterator[tuple[str, Method]]:
    """List the learners, importing a game's only when their turn comes."""
    for game in built_in_games():
        if game.bots_module:
            yield from getattr(import_module(game.bots_module), "METHODS", {}).items()


@cache
def find_method(name: str) -> Method:
    if found := next((method for each, method in all_methods() if each == name), None):
        return found
    known = ", ".join(each for each, _ in all_methods())
    raise UserError("no_such_method", f"there is no method {name!r:.40}", f"choose from {known}")


def check_fit(file: Weights, game: str | None = None) -> None:
    method = find_method(file.method)
    policy, sizes = method.policy, {len(row) for row in (file.weights, *file.rivals)}
    if sizes not in ({policy.size}, {method.early_size}):
        raise UserError("bad_weights", f"its weights do not fit {file.method}", "train it again")
    if game and game != policy.game.name:
        raise UserError("wrong_game", f"it plays {policy.game.name}, not {game}", "name that game")
