"""The players' strengths, and which matches would teach most about them.

The fit is Bradley-Terry: a trial's odds are e to the difference of two strengths. It is written out
here because the libraries that do it need numpy. A test compares it with choix.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from math import exp, log, log1p, pi, sqrt
from operator import mul
from statistics import fmean
from typing import NamedTuple

# A weak normal prior around the anchor keeps a player who never loses at a finite strength.
PRIOR_PRECISION = 1 / 10**2
# Until there are many matches to measure it, a match counts as half as many independent trials.
PRIOR_DISPERSION, PRIOR_MATCHES = 2, 3
WIDE_FIELD = 4**2  # the spread that is expected of a field, until its players show their own
MAX_GROUPS = 200

NEIGHBOURS = 30  # on each side, among whom an opponent is chosen
BACKLOG = 16  # with more matches under way, it is better to wait for their results
BOTH_NEED_IT = 3  # times as much as a match that only one of its players still needs

Pair = tuple[int, int]
Weights = dict[tuple[int, int], float]  # how much each pair's trials tell about their difference


class RatedMatch(NamedTuple):
    """One match. A drawn trial gives each side half a point."""

    one: int
    other: int
    points: float  # of `one`
    trials: int


class Strength(NamedTuple):
    mean: float  # the anchor's is 0
    variance: float


class _Prior(NamedTuple):
    mean: float
    precision: float


UNKNOWN = Strength(0, 1 / PRIOR_PRECISION)


def chance(lead: float) -> float:
    """The chance of winning a trial, with this lead in strength."""
    return 1 / (1 + exp(-lead if lead > -500 else 500))  # `min` would be most of a fit's time


def fit(results: Iterable[RatedMatch], anchor: int) -> Mapping[int, Strength]:
    """The strength of everyone who has played. The order of the results makes no difference."""
    return _fit(tuple(sorted(results)), anchor)


@lru_cache(maxsize=4)
def _fit(results: tuple[RatedMatch, ...], anchor: int) -> Mapping[int, Strength]:
    played = {player for each in results for player in (each.one, each.other)}
    players = [anchor, *sorted(played - {anchor})]
    index = {player: number for number, player in enumerate(players)}
    matches = [RatedMatch(index[e.one], index[e.other], e.points, e.trials) for e in results]
    means = _most_likely(matches, _Prior(0, PRIOR_PRECISION), [0.0] * len(players))
    dispersion = _dispersion(matches, means)
    # Neighbours meet because their results were alike, which stretches a plain fit by a tenth.
    # A prior with the spread of the whole field undoes that.
    centre = fmean(means)
    spread = (sum((mean - centre) ** 2 for mean in means) + WIDE_FIELD) / len(means)
    means = _most_likely(matches, _Prior(centre, dispersion / spread), means)
    variances = _variances(_weights(matches, means), means)
    return {
        player: Strength(mean, dispersion * variance)
        for player, mean, variance in zip(players, means, variances, strict=True)
    }


def fit_one(matches: Sequence[tuple[Strength, float, int]]) -> Strength:
    """Fit one player, from each opponent's strength, the points against it, and the trials."""
    low, high = -50.0, 50.0
    for _ in range(40):
        mean = (low + high) / 2
        surplus = sum(points - n * chance(mean - other.mean) for other, points, n in matches)
        low, high = (mean, high) if surplus > PRIOR_PRECISION * mean else (low, mean)
    precision = PRIOR_PRECISION
    for other, _, trials in matches:
        weight = trials * chance(mean - other.mean) * chance(other.mean - mean) / PRIOR_DISPERSION
        precision += weight / (1 + weight * other.variance)
    return Strength(mean, 1 / precision)


def _most_likely(matches: Sequence[RatedMatch], prior: _Prior, means: list[float]) -> list[float]:
    """Find the likeliest strengths by Newton's method. Player 0 is the anchor, and stays at 0."""
    cost = _cost(matches, prior, means)
    for _ in range(100):
        slope = [prior.precision * (prior.mean - mean) for mean in means]
        for one, other, points, trials in matches:
            surplus = points - trials * chance(means[one] - means[other])
            slope[one] += surplus
            slope[other] -= surplus
        step = _solve(_weights(matches, means), prior, slope)
        length = 1.0
        while True:  # far from the answer, a whole step can overshoot
            tried = [mean + length * change for mean, change in zip(means, step, strict=True)]
            if (new_cost := _cost(matches, prior, tried)) <= cost + 1e-7 or length < 1e-6:
                break
            length /= 2
        means, cost = tried, new_cost
        if max(map(abs, step)) < 1e-6:
            break
    return means


def _cost(matches: Sequence[RatedMatch], prior: _Prior, means: Sequence[float]) -> float:
    """The negative logarithm of the posterior."""
    total = prior.precision * sum((mean - prior.mean) ** 2 for mean in means) / 2
    for one, other, points, trials in matches:
        lead = means[one] - means[other]
        total += trials * ((lead if lead > 0 else 0) + log1p(exp(-abs(lead)))) - points * lead
    return total


def _weights(matches: Sequence[RatedMatch], means: Sequence[float]) -> Weights:
    weights: Weights = defaultdict(float)
    for one, other, _, trials in matches:
        expected = chance(means[one] - means[other])
        pair = (one, other) if one < other else (other, one)
        weights[pair] += trials * expected * (1 - expected)
    return weights


def _totals(weights: Weights, priors: Sequence[float]) -> list[float]:
    totals = list(priors)
    for (one, other), weight in weights.items():
        totals[one] += weight
        totals[other] += weight
    return totals


def _solve(weights: Weights, prior: _Prior, slope: list[float]) -> list[float]:
    """Newton's step by conjugate gradients, whose work grows only with the number of matches."""
    totals = _totals(weights, [prior.precision] * len(slope))
    pairs = [(*pair, weight) for pair, weight in weights.items()]
    step, direction = [0.0] * len(slope), [0.0] * len(slope)
    residual, size, first_size = [0.0, *slope[1:]], 1.0, 0.0
    for _ in range(2 * len(slope)):
        scaled = [each / total for each, total in zip(residual, totals, strict=True)]
        earlier_size, size = size, sum(map(mul, residual, scaled))
        first_size = first_size or size
        if size <= 1e-6 * first_size:
            break
        direction = [a + size / earlier_size * b for a, b in zip(scaled, direction, strict=True)]
        image = list(map(mul, totals, direction))
        for one, other, weight in pairs:
            image[one] -= weight * direction[other]
            image[other] -= weight * direction[one]
        image[0] = 0
        length = size / sum(map(mul, direction, image))
        step = [a + length * b for a, b in zip(step, direction, strict=True)]
        residual = [a - length * b for a, b in zip(residual, image, strict=True)]
    return step


def _dispersion(matches: Sequence[RatedMatch], means: Sequence[float]) -> float:
    """How many times more whole matches scatter than they would if their trials were independent.

    The trials of a match share a seed, and one bot may suit another's style. Both show up here.
    """
    deviance, informative = 0.0, 0.0
    for one, other, points, trials in matches:
        expected = trials * chance(means[one] - means[other])
        for got, due in ((points, expected), (trials - points, trials - expected)):
            deviance += 2 * got * log(got / max(due, 1e-12)) if got else 0
        informative += min(1, 2 * expected, 2 * (trials - expected))  # a sure win tells nothing
    freedom = max(0, informative - (len(means) - 1))
    return max(1, (deviance + PRIOR_DISPERSION * PRIOR_MATCHES) / (freedom + PRIOR_MATCHES))


def _variances(weights: Weights, means: Sequence[float]) -> list[float]:
    """The diagonal of the inverse of the information matrix.

    That is exact for up to MAX_GROUPS players. More are taken in groups of neighbours, and each
    player then adds what its own matches leave open beyond its group's.
    """
    order = sorted(range(1, len(means)), key=lambda player: means[player])
    count = min(len(order), MAX_GROUPS)
    group_of = [0] * len(means)
    priors = [0.0] * (count + 1)
    for place, player in enumerate(order):
        group_of[player] = 1 + place * count // len(order)
        priors[group_of[player]] += PRIOR_PRECISION
    between: Weights = defaultdict(float)
    for pair, weight in weights.items():
        one, other = sorted((group_of[pair[0]], group_of[pair[1]]))
        if one != other:
            between[one, other] += weight
    exact = [0.0, *_inverse_diagonal(between, _totals(between, priors))]
    of_groups = _local_variances(between, priors)
    own = _local_variances(weights, [PRIOR_PRECISION] * len(means))
    extra = (max(0, own[player] - of_groups[group]) for player, group in enumerate(group_of))
    return [
        exact[group] + more if group else 0 for group, more in zip(group_of, extra, strict=True)
    ]


def _local_variances(weights: Weights, priors: Sequence[float]) -> list[float]:
    """Each player's variance, if the opponents of its opponents were known exactly."""
    totals = _totals(weights, priors)
    precisions = list(totals)
    for (one, other), weight in weights.items():
        if one:  # the anchor is known exactly
            precisions[one] -= weight * weight / totals[other]
            precisions[other] -= weight * weight / totals[one]
    return [0.0, *(1 / each for each in precisions[1:])]


def _inverse_diagonal(weights: Weights, totals: Sequence[float]) -> list[float]:
    """The inverse's diagonal, by a Cholesky factor of the matrix without the anchor."""
    factor: list[list[float]] = []
    for player in range(1, len(totals)):
        row: list[float] = []
        for other, above in enumerate(factor, 1):
            row.append((-weights.get((other, player), 0) - sum(map(mul, row, above))) / above[-1])
        factor.append([*row, sqrt(totals[player] - sum(map(mul, row, row)))])
    diagonal = []
    for first, top in enumerate(factor):
        column = [1 / top[-1]]
        for row in factor[first + 1 :]:
            column.append(-sum(map(mul, row[first:], column)) / row[-1])
        diagonal.append(sum(map(mul, column, column)))
    return diagonal


def next_matches(
    players: Sequence[int],
    anchor: int,
    played: Sequence[Pair],
    under_way: Sequence[Pair],
    wanted: int,
    strengths: Callable[[], Mapping[int, Strength]],
) -> list[Pair]:
    """Choose at most one match for each player with fewer than `wanted`, and none under way.

    A new player meets the anchor, which puts it on the scale at once. After that it meets the
    neighbour whose order with it is most in doubt, and seldom the same one twice.
    """
    pairs = [*played, *under_way]
    counts = Counter(player for pair in pairs for player in pair)
    matches = [(each, anchor) for each in sorted(players) if each != anchor and not counts[each]]
    busy = {player for pair in (*under_way, *matches) for player in pair}
    too_few = [each for each in players if each != anchor and counts[each] < wanted]
    free = sorted({*too_few} - busy, key=lambda each: (counts[each], each))
    if not free or len(under_way) > BACKLOG:
        return matches
    known = {**dict.fromkeys(players, UNKNOWN), **strengths()}
    order = sorted((each for each in players if counts[each]), key=lambda each: (known[each], each))
    place = {player: number for number, player in enumerate(order)}
    meetings = Counter(frozenset(pair) for pair in pairs)

    def worth(player: int, other: int) -> float:
        doubt = min(known[player].variance, 1) + min(known[other].variance, 1)
        expected = chance((known[player].mean - known[other].mean) / sqrt(1 + pi * doubt / 8))
        needs_it = other != anchor and counts[other] < wanted and other not in busy
        repeats = 1 + meetings[frozenset((player, other))]
        return expected * (1 - expected) * doubt * (BOTH_NEED_IT if needs_it else 1) / repeats**2

    for player in free:
        if player in busy:
            continue
        near = order[max(0, place[player] - NEIGHBOURS) : place[player] + NEIGHBOURS + 1]
        rated = (each for each in near if each != player and known[each] != UNKNOWN)
        other = max([anchor, *rated], key=lambda each: worth(player, each))
        matches.append((player, other))
        busy |= {player, other}
        counts.update((player, other))
    return matches
