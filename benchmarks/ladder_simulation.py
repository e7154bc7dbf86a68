"""The ladder's fit and matchmaking on simulated teams of known strength, beside Elo's."""

import random
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from statistics import fmean

from simplerace_league.ladder.ratings import RatedMatch, chance, fit, next_matches

TRIALS = 50
Play = Callable[[random.Random, float], int]  # from the chance of a trial to the trials won


def independent(dice: random.Random, expected: float) -> int:
    return sum(dice.random() < expected for _ in range(TRIALS))


def in_pairs(dice: random.Random, expected: float) -> int:
    """Two trials share their luck."""
    return 2 * sum(dice.random() < expected for _ in range(TRIALS // 2))


def by_match(dice: random.Random, expected: float) -> int:
    """All trials of a match share some luck."""
    return independent(dice, dice.betavariate(25 * expected, 25 * (1 - expected)))


def simulate(
    seed: int, teams: int = 120, play: Play = independent
) -> tuple[list[float], list[RatedMatch]]:
    """The true strengths, and ten matches for each team. Player 0 is the anchor."""
    return _simulated(seed, teams, play)


@cache
def _simulated(seed: int, teams: int, play: Play) -> tuple[list[float], list[RatedMatch]]:
    dice = random.Random(seed)
    truth = [0, *(dice.gauss(0.5, 1.2) for _ in range(teams))]
    results: list[RatedMatch] = []
    while pairs := _pairs(results, teams, 10):
        results += [
            RatedMatch(a, b, play(dice, chance(truth[a] - truth[b])), TRIALS) for a, b in pairs
        ]
    return truth, results


def _pairs(results: list[RatedMatch], teams: int, matches: int) -> list[tuple[int, int]]:
    played = [(each.one, each.other) for each in results]
    return next_matches(range(teams + 1), 0, played, [], matches, partial(fit, results, 0))


def coverage(play: Play, seeds: Iterable[int]) -> float:
    covered = []
    for seed in seeds:
        truth, results = simulate(seed, play=play)
        for team, (mean, variance) in fit(results, 0).items():
            covered += [abs(mean - truth[team]) <= 1.96 * variance**0.5] * bool(team)
    return fmean(covered)


def elo(seed: int, truth: Sequence[float], matches: int) -> list[float]:
    """Random pairs. Each update takes the match's share of trials, with a step that shrinks."""
    dice, points = random.Random(seed), [0.0] * len(truth)
    for number in range(matches):
        order = dice.sample(range(1, len(truth)), len(truth) - 1)
        for a, b in zip(order[::2], order[1::2], strict=True):
            share = independent(dice, chance(truth[a] - truth[b])) / TRIALS
            change = 8 / (4 + number) * (share - chance(points[a] - points[b]))
            points[a], points[b] = points[a] + change, points[b] - change
    return points


def places_off(seeds: Iterable[int]) -> tuple[float, float]:
    """How far a team is from its true place, on average: ours, and Elo's with 20 matches."""

    def error(truth: Sequence[float], estimates: Sequence[float]) -> float:
        true, found = (
            sorted(range(1, len(truth)), key=each.__getitem__) for each in (truth, estimates)
        )
        return fmean(abs(place - found.index(team)) for place, team in enumerate(true))

    ours, theirs = [], []
    for seed in seeds:
        truth, results = simulate(seed)
        ours.append(error(truth, [each.mean for _, each in sorted(fit(results, 0).items())]))
        theirs.append(error(truth, elo(seed, truth, 20)))
    return fmean(ours), fmean(theirs)


if __name__ == "__main__":
    for model in (independent, in_pairs, by_match):
        print(f"{model.__name__}: the intervals cover {coverage(model, range(100, 130)):.1%}")
    print("places off: {:.2f}, and Elo {:.2f}".format(*places_off(range(100, 130))))
    _, many = simulate(0, teams=1200)
    began = time.process_time()
    _pairs(many[1:], 1200, 20)
    print(f"fitting and pairing 1,200 teams: {time.process_time() - began:.1f} s")
