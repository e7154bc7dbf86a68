"""Which of two bots is better, from their scores in the same trials."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Literal, NamedTuple

from simplerace_protocol.records import Estimate
from simplerace_server.play.scoring import estimate, overall


class Paired(NamedTuple):
    trial: int
    condition: str
    a: float
    b: float

    @property
    def difference(self) -> float:
        return self.a - self.b


class Comparison(NamedTuple):
    trials: Sequence[Paired]
    conditions: Mapping[str, Estimate]  # of A's score less B's
    difference: Estimate
    verdict: Literal["a", "b", "same", "unclear"]  # the first two name the better bot

    def trials_needed(self) -> int:
        """Estimate the trials in each condition that would show a difference of this size."""
        ratio = (self.difference.ci95 or 0) / max(abs(self.difference.mean), 1e-9)
        # Four times the trials halve the interval. Twice that many leave room for bad luck.
        return 10 * ceil(2 * len(self.trials) / len(self.conditions) * ratio**2 / 10)

    def most_different(self, count: int) -> list[Paired]:
        """Pick the trials that differ most, in turn from those in which A and B scored more."""
        by_size = sorted(self.trials, key=lambda each: -abs(each.difference))
        sides = [[each for each in by_size if sign * each.difference > 0] for sign in (1, -1)]
        in_turn = [side[at] for at in range(count) for side in sides if at < len(side)]
        return sorted(in_turn[:count], key=lambda each: -abs(each.difference))


def compare_trials(trials: Sequence[Paired], *, higher_wins: bool) -> Comparison:
    """Compare two bots trial by trial.

    Luck that both bots share in a trial cancels out of its difference.
    """
    conditions = {
        name: estimate([each.difference for each in trials if each.condition == name])
        for name in dict.fromkeys(each.condition for each in trials)
    }
    whole = overall(list(conditions.values()))
    if not any(each.difference for each in trials):
        return Comparison(trials, conditions, whole, "same")
    if whole.ci95 is None or abs(whole.mean) <= whole.ci95:
        return Comparison(trials, conditions, whole, "unclear")
    return Comparison(trials, conditions, whole, "a" if (whole.mean > 0) == higher_wins else "b")
