"""A quicker learner for hockey's networks. It tries only players that treat both sides alike."""

from collections.abc import Callable

import numpy
from numpy.random import Generator

from simplerace_bots.evolution import best_first
from simplerace_bots.hockey import paper
from simplerace_bots.hockey.paper import HIDDEN, INPUTS, OUTPUTS
from simplerace_bots.method import Method, Stage
from simplerace_bots.policy import Array
from simplerace_games.hockey import Rules
from simplerace_games.hockey.rink import FRACTIONS

ROUNDS = 10  # in a generation
MUTANTS, PARENTS, GAMES = 48, 12, 16  # in a round
LINEAR_SPREAD, INPUT_SPREAD, RECURRENT_SPREAD, OUTPUT_SPREAD = 0.35, 0.05, 0.03, 0.5


def _quantities() -> Array:
    """What a player steers by, each as a row of weights on the inputs, and scaled to about 1."""
    inputs = numpy.eye(INPUTS)
    constant, (puck, left, right, puck_v, left_v, right_v) = inputs[:1], numpy.split(inputs[1:], 6)
    to_puck, blade = puck - (left + right) / 2, right - left
    from_goal = puck - numpy.outer([0, 1], constant)  # from a point in front of the goal
    return numpy.vstack(
        [
            constant,
            3 * to_puck,
            from_goal,
            3 * blade,
            2 * puck_v,
            left_v + right_v,
            right_v - left_v,
        ]
    )


QUANTITIES = _quantities()
# In a mirror, x changes its sign and the skates change places.
MIRROR_INPUTS = numpy.diag([1, *[-1, 1] * 6])[[0, 1, 2, 5, 6, 3, 4, 7, 8, 11, 12, 9, 10]]
MIRROR_OUTPUTS = numpy.diag([-1, 1, -1, 1])[[2, 3, 0, 1]]


def _linear_change(random: Generator) -> Array:
    change = QUANTITIES.T @ random.normal(0, LINEAR_SPREAD, (INPUTS, OUTPUTS))
    return numpy.ravel(change + MIRROR_INPUTS @ change @ MIRROR_OUTPUTS)


def _elman_change(random: Generator) -> Array:
    """Draw a mutation in which the last four hidden units mirror the first four."""
    half = HIDDEN // 2
    inputs = QUANTITIES.T @ random.normal(0, INPUT_SPREAD, (INPUTS, half))
    own, other = random.normal(0, RECURRENT_SPREAD, (2, half, half))
    outputs = random.normal(0, OUTPUT_SPREAD, (half, OUTPUTS))
    bias = random.normal(0, OUTPUT_SPREAD / 2, OUTPUTS)
    first, last = [inputs, own, other], [MIRROR_INPUTS @ inputs, other, own]
    to_outputs = [outputs, outputs @ MIRROR_OUTPUTS, bias + bias @ MIRROR_OUTPUTS]
    return numpy.vstack([*first, *last, *to_outputs]).ravel()


def _method(papers: Method, change: Callable[[Generator], Array], generations: int) -> Method:
    """Make the learner. Its rows are as in the paper's method, with the phase left at 0."""
    policy = papers.policy

    def improve(rows: Array, random: Generator, generation: int) -> Array:
        play, memory, values = paper.game_of(policy), numpy.zeros(policy.memory), tuple(Rules())
        player = rows[0]
        for _ in range(ROUNDS):
            changes = numpy.array([[*change(random), 0] for _ in range(MUTANTS // 2)])
            mutants = numpy.concatenate([player + changes, player - changes])
            starts = random.random((GAMES, FRACTIONS))
            merits = [sum(play(row, at, memory, values)[1] for at in starts) for row in mutants]
            player = best_first(mutants, numpy.array(merits))[:PARENTS].mean(axis=0)
        return numpy.array([player])

    return papers._replace(stages=[Stage(generations, improve)])


METHODS = {
    "linear-mirrored": _method(paper.METHODS["linear"], _linear_change, 20),
    "elman-mirrored": _method(paper.METHODS["elman"], _elman_change, 20),
}
