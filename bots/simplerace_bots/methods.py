"""The learners by name, and the loop that they share."""

from collections.abc import Iterator

import numpy

from simplerace_bots import networks, temporal, trees
from simplerace_bots.evolution import Evolution
from simplerace_bots.policy import competition_scores
from simplerace_bots.weights import Weights

CURVE_TRIALS = 10  # for each condition
DECIMALS = 4  # all that a file keeps, so a resumed run goes as an unbroken one

METHODS: dict[str, Evolution | temporal.TemporalDifference] = {
    "perceptron": Evolution(networks.PERCEPTRON),
    "mlp": Evolution(networks.MLP),
    "recurrent": Evolution(networks.RECURRENT),
    "trees": Evolution(trees.TREES, trees.mutate_trees, trees.random_trees),
    "value-perceptron": Evolution(networks.VALUE_PERCEPTRON),
    "value-mlp": Evolution(networks.VALUE_MLP),
    "td": temporal.TD,
    "sarsa": temporal.SARSA,
}


def find_method(name: str) -> Evolution | temporal.TemporalDifference:
    if name not in METHODS:
        raise ValueError(f"there is no method {name!r:.40}; choose from {', '.join(METHODS)}")
    return METHODS[name]


def check_fit(file: Weights) -> None:
    method = find_method(file.method)
    sizes = [len(row) for row in (file.weights, *file.rivals)]
    if sizes != [method.policy.size] * method.rows:
        raise ValueError(f"its weights do not fit {file.method}; train it again")


def train(name: str, seed: int, generations: int, earlier: Weights | None) -> Iterator[Weights]:
    """Yields after each generation, whose randomness depends only on the seed and its number."""
    method = find_method(name)
    state, curve = method.begin(numpy.random.default_rng([seed, 0])), []
    if earlier:
        state, curve = numpy.array([earlier.weights, *earlier.rivals]), list(earlier.curve)
    for generation in range(len(curve) + 1, generations + 1):
        random = numpy.random.default_rng([seed, generation])
        state = method.improve(state, random, generation).round(DECIMALS)
        unseen = int(random.integers(2**63))
        (score,) = competition_scores(method.policy, state[:1], unseen, CURVE_TRIALS)
        curve.append(round(float(score), 2))
        yield Weights(
            method=name,
            command=f"simplerace train {name} --seed {seed} --generations {generation}",
            seed=seed,
            curve=curve,
            weights=state[0].tolist(),
            rivals=state[1:].tolist(),
        )
