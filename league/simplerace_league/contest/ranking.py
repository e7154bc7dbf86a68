"""From the scores of trials to ranks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from math import comb, hypot
from typing import Any, NamedTuple, Protocol, TypeVar

from simplerace_games.game import Game
from simplerace_league.records import TrialScore
from simplerace_protocol.records import Estimate
from simplerace_server.play.scoring import estimate, overall

ABSENT = "absent"


class BriefScore(NamedTuple):
    score: float
    ci95: float | None


@dataclass
class Score:
    score: float | None = None
    ci95: float | None = None
    trials: int = 0
    late_steps: int = 0
    verdict: str = "pending"  # or ok, disqualified, or the first fault
    conditions: dict[str, dict[str, Any]] = field(default_factory=dict)  # mean and ci95


@dataclass(kw_only=True)
class Qualifier(Score):
    rank: int | None = None
    team: str
    entry: str  # hosted or connected
    version: int
    fresh_seed: bool = False  # not the common one
    level_with_next: bool = False  # the difference is within its 95% interval
    benchmark: bool = False  # a staff solution, which has no rank


@dataclass
class Pairing:
    teams: list[str]
    trials: int
    totals: list[float]
    means: list[float]
    wins: list[float]
    difference: float  # of the means
    ci95: float | None
    level: bool  # the difference is within its 95% interval
    verdicts: list[str]


@dataclass
class Heat:
    teams: list[str]  # best first; the last drops out
    trials: int
    means: list[float]
    ci95: float | None  # of the difference between the last two
    level: bool  # that difference is within its 95% interval


@dataclass
class Finalist:
    team: str
    qualifying_score: float
    rank: int | None = None
    wins: float = 0  # pairings won, or heats survived
    difference: float = 0  # its total less its opponents'


class _HasRank(Protocol):
    rank: int | None


Ranked = TypeVar("Ranked", bound=_HasRank)


def _verdict(trials: Sequence[TrialScore]) -> str:
    return next((each.verdict for each in trials if each.verdict != "ok"), "ok")


def _by_condition(game: Game, scores: Sequence[float]) -> dict[str, Estimate]:
    size = len(scores) // len(game.conditions)
    return {
        name: estimate(scores[number * size : (number + 1) * size])
        for number, name in enumerate(game.conditions)
    }


def _brief(scores: Sequence[float], conditions: dict[str, Estimate]) -> BriefScore:
    mean = sum(scores) / len(scores)  # so that equal totals tie exactly
    return BriefScore(mean, overall(list(conditions.values())).ci95)


def brief_score_of(game: Game, scores: Sequence[float]) -> BriefScore:
    return _brief(scores, _by_condition(game, scores))


def score_of(game: Game, trials: Sequence[TrialScore]) -> Score:
    """Score a qualifying run from all its trials, in order."""
    scores = [each.score for each in trials]
    conditions = _by_condition(game, scores)
    return Score(
        *_brief(scores, conditions),
        trials=len(trials),
        late_steps=sum(each.late_steps for each in trials),
        verdict=_verdict(trials),
        conditions={name: asdict(each) for name, each in conditions.items()},
    )


def pairing_of(game: Game, teams: list[str], sides: Sequence[Sequence[TrialScore]]) -> Pairing:
    totals = [sum(each.score for each in side) for side in sides]
    lead = estimate([one.score - other.score for one, other in zip(*sides, strict=True)])
    present = [any(each.verdict != ABSENT for each in side) for side in sides]
    if not all(present):
        wins = [float(each) for each in present]
    elif totals[0] == totals[1]:
        wins = [0.5, 0.5]
    else:
        wins = [1.0, 0.0] if (totals[0] > totals[1]) == game.higher_wins else [0.0, 1.0]
    return Pairing(
        teams=teams,
        trials=len(sides[0]),
        totals=totals,
        means=[total / len(sides[0]) for total in totals],
        wins=wins,
        difference=lead.mean,
        ci95=lead.ci95,
        level=all(present) and abs(lead.mean) <= (lead.ci95 or 0),
        verdicts=[_verdict(side) for side in sides],
    )


def heats_of(game: Game, finalists: Mapping[str, Sequence[TrialScore]], size: int) -> list[Heat]:
    """Drop the worst finalist after each `size` trials. In a tie, that is the lower qualifier."""
    sign, left, heats = -1 if game.higher_wins else 1, list(finalists), list[Heat]()
    while len(left) > 1:
        first = len(heats) * size
        scores = {team: [t.score for t in finalists[team][first : first + size]] for team in left}
        totals = {team: sign * sum(scores[team]) for team in left}
        order = sorted(left, key=totals.__getitem__)
        gap = estimate([a - b for a, b in zip(scores[order[-2]], scores[order[-1]], strict=True)])
        means = [sum(scores[team]) / size for team in order]
        heats.append(Heat(order, size, means, gap.ci95, abs(gap.mean) <= (gap.ci95 or 0)))
        left.remove(order[-1])
    return heats


def rank_qualifiers(game: Game, rows: list[Qualifier]) -> list[Qualifier]:
    """Rank the rows. Equal scores share a rank and keep their order, and invalid ones go last."""
    sign = -1 if game.higher_wins else 1
    scored = [row for row in rows if row.score is not None and row.verdict != "disqualified"]
    ranked = assign_ranks(
        [row for row in scored if not row.benchmark], lambda row: sign * (row.score or 0)
    )
    for row, below in pairwise(ranked):
        gap = abs((row.score or 0) - (below.score or 0))
        row.level_with_next = gap <= hypot(row.ci95 or 0, below.ci95 or 0)
    listed = {row.team for row in scored}
    unlisted = [row for row in rows if row.team not in listed]
    return sorted(scored, key=lambda row: sign * (row.score or 0)) + unlisted


def rank_finalists(
    game: Game,
    qualifiers: Sequence[Qualifier],
    pairings: Sequence[Pairing],
    heats: Sequence[Heat] = (),
) -> list[Finalist]:
    sign = -1 if game.higher_wins else 1
    rows = {each.team: Finalist(each.team, each.score or 0) for each in qualifiers}
    for pairing in pairings:
        for side, team in enumerate(pairing.teams):
            rows[team].wins += pairing.wins[side]
            rows[team].difference += pairing.totals[side] - pairing.totals[1 - side]
    for heat in heats:
        for team in heat.teams[:-1]:
            rows[team].wins += 1
    return assign_ranks(
        list(rows.values()),
        lambda row: (-row.wins, sign * row.difference, sign * row.qualifying_score),
    )


def champion_of(
    finalists: Sequence[Finalist], pairings: Sequence[Pairing], heats: Sequence[Heat] = ()
) -> str | None:
    """Name the champion: nobody until all is played, or if first place is shared."""
    first = [each.team for each in finalists if each.rank == 1]
    is_over = heats or len(pairings) == comb(len(finalists), 2)
    return first[0] if len(first) == 1 and is_over else None


def assign_ranks(rows: list[Ranked], key: Callable[[Ranked], Any]) -> list[Ranked]:
    """Rank the rows, and return them in order. Those with equal keys share a rank."""
    rows = sorted(rows, key=key)
    places: dict[Any, int] = {}
    for place, row in enumerate(rows, 1):
        row.rank = places.setdefault(key(row), place)
    return rows
