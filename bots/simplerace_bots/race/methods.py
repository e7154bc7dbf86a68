"""What simplerace's learners have in common."""

from collections.abc import Callable, Sequence

from numpy.random import Generator

from simplerace_bots.evolution import competition_fitness, near_zero, noise, truncation
from simplerace_bots.method import Measure, Method, Stage
from simplerace_bots.policy import Array, Policy


def race_method(
    policy: Policy,
    begin: Callable[[Generator], Array],
    stages: Sequence[Stage],
    curve_trials: int = 10,
) -> Method:
    score = competition_fitness(policy, curve_trials)
    measure = Measure(
        "CompetitionScore", lambda rows, random: score(rows[:1], random), "sensible", 11.66
    )
    return Method(policy, begin, stages, measure)


def sample_strategy(policy: Policy) -> Method:
    """The (15+15) strategy that came with the game in 2007."""
    return race_method(
        policy, near_zero(policy), [Stage(100, truncation(competition_fitness(policy), noise()))]
    )
