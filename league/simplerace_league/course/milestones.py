"""What a course asks for: its milestones, their goals, and what lateness costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from math import ceil, floor
from typing import Any, Literal, NamedTuple

GoalKind = Literal["score", "between", "above", "beats", "finals_place", "ladder_place"]
PLACES = ("finals_place", "ladder_place")


class Goal(NamedTuple):
    kind: GoalKind
    points: float
    figures: tuple[float, ...] = ()  # a score, two scores, or a place
    rival: str = ""  # a built-in bot or a benchmark

    def describe(self, *, higher_wins: bool) -> str:
        first, last = self.figures[:1] or [0], self.figures[-1:] or [0]
        figure = f"{first[0]:g}"
        top = "first place" if figure == "1" else f"a place in the top {figure}"
        return {
            "score": f"Score {figure} or {'more' if higher_wins else 'less'}",
            "between": f"Points that rise evenly from a score of {figure} to one of {last[0]:g}",
            "above": f"Score better than {self.rival} on the same trials",
            "beats": f"Beat {self.rival} head to head",
            "finals_place": f"Take {top} in the finals",
            "ladder_place": f"Hold {top} on the ladder when the league ends",
        }[self.kind]


@dataclass(frozen=True)
class Milestone:
    name: str
    due: float
    goals: Sequence[Goal]
    own_rules: dict[str, Any]  # those in which it differs from the league
    is_secret: bool  # its own rules are hidden until it is due
    seed: int | None = None  # drawn when it falls due
    released: bool = False  # teams see their marks

    @property
    def key(self) -> str:
        return self.name.casefold()

    @property
    def max_points(self) -> float:
        return sum(goal.points for goal in self.goals)


class LateRules(NamedTuple):
    grace_days: int = 0  # for each team, over the whole course
    penalty_percent: float = 100  # of the points earned, for each further day
    max_days: int = 0  # for one milestone, with the grace days

    @property
    def useful_days(self) -> int:
        """The most days that a version can be late and still earn points."""
        if not self.penalty_percent:
            return self.max_days
        return min(self.max_days, self.grace_days + ceil(100 / self.penalty_percent) - 1)

    def penalty(self, days: int, grace_left: int) -> float:
        """In percent."""
        return min(100, max(0, days - grace_left) * self.penalty_percent)

    def describe(self) -> str:
        if not self.useful_days:
            return "A version that comes after a milestone is due earns nothing for it."
        grace = f"Each team has {days_text(self.grace_days)} of grace for the whole course. "
        further = "further " * bool(self.grace_days)
        penalty = f"Each {further}late day costs {self.penalty_percent:g}% of the points earned. "
        return (
            grace * bool(self.grace_days)
            + penalty * bool(self.penalty_percent and self.useful_days > self.grace_days)
            + f"A version may be at most {days_text(self.useful_days)} late, and a day that has "
            "begun counts as a whole one. A late version is used only if it raises the mark."
        )


def days_text(days: int) -> str:
    return f"{days} day{'s' * (days != 1)}"


def days_after(deadline: float, days: int, zone: tzinfo | None) -> float:
    """The same time of day, also when the clocks change in between."""
    second = floor(deadline)
    later = datetime.fromtimestamp(second, zone) + timedelta(days=days)
    return deadline + (later.timestamp() - second) if days else deadline
