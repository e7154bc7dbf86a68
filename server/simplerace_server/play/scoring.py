"""Means with their 95% intervals, and the `done` message that sums a match up."""

from collections.abc import Sequence
from dataclasses import asdict
from math import sqrt
from statistics import fmean
from typing import TYPE_CHECKING, Any

from simplerace_protocol.records import Estimate, TrialResult
from simplerace_server.play.match import Match

if TYPE_CHECKING:
    from simplerace_protocol.messages import Done

_Z = 1.959964
_SMALL_T = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}


def _student_t(freedom: int) -> float:
    """The 97.5th percentile, to 0.2%: a table for the smallest samples, then Fisher's series."""
    series = _Z + 2.3723 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3
    return _SMALL_T.get(freedom, series)


def estimate(scores: Sequence[float]) -> Estimate:
    mean, count = fmean(scores), len(scores)
    if count == 1:
        return Estimate(mean=mean, ci95=None)
    variance = sum((score - mean) ** 2 for score in scores) / (count - 1)
    return Estimate(mean=mean, ci95=_student_t(count - 1) * sqrt(variance / count))


def overall(conditions: Sequence[Estimate]) -> Estimate:
    """The mean of independent conditions. How far they lie apart is no part of its error."""
    widths = [each.ci95 for each in conditions if each.ci95 is not None]
    known = len(widths) == len(conditions)
    return Estimate(
        mean=fmean(each.mean for each in conditions),
        ci95=sqrt(sum(width**2 for width in widths)) / len(widths) if known else None,
    )


def with_interval(mean: float, ci95: float | None) -> str:
    return f"{mean:z.2f}" if ci95 is None else f"{mean:z.2f} ± {ci95:.2f}"


def trial_rows(match: Match, results: Sequence[TrialResult]) -> list[dict[str, Any]]:
    """A table with a row for each trial."""
    return [asdict(each) | {"condition": match.condition_of(each.trial)} for each in results]


def by_condition(match: Match, results: Sequence[TrialResult]) -> dict[str, Estimate]:
    scores: dict[str, list[float]] = {}
    for block in match.blocks:
        own = [each.score for each in results if each.trial in block.trials]
        if block.condition and own:
            scores.setdefault(block.condition, []).extend(own)
    return {name: estimate(own) for name, own in scores.items()}


def summarise(match: Match, results: Sequence[TrialResult], *, standard: bool) -> "Done":
    from simplerace_protocol.messages import Done  # it needs pydantic, which a browser lacks

    conditions = by_condition(match, results)
    whole_score = len(conditions) == len(match.game.conditions)
    total = (
        overall(list(conditions.values()))
        if whole_score
        else estimate([each.score for each in results])
    )
    opponents = [each.opponent_score for each in results if each.opponent_score is not None]
    return Done(
        trials=len(results),
        mean=total.mean,
        ci95=total.ci95,
        opponent_mean=fmean(opponents) if opponents else None,
        late_steps=sum(each.late_steps for each in results),
        rules_version=match.game.rules_version,
        standard=standard,
        seed=hex(match.seed),
        competition_score=total.mean if whole_score else None,
        conditions=conditions or None,
    )
