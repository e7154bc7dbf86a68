"""What a course asks for: its milestones, their goals, and what lateness costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from math import ceil, floor
from typing import Any, Literal, NamedTuple

GoalKind = Literal["score", "between", "above", "beats", "finals_place", "ladder_place"]


class Goal(NamedTuple):
    kind: GoalKind
    points: float
    figures: tuple[float, ...] = ()  # a score, two scores, or a place
    rival: str = ""  # the name of a built-in bot or a benchmark
    rival_id: int | None = None  # of a benchmark that has been renamed

    @property
    def is_place(self) -> bool:
        return self.kind in ("finals_place", "ladder_place")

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


class LateRules(NamedTuple):
    grace_days: int = 0  # for each student, over the whole course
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
        sentences = ["After a deadline, a team can ask for a version to count late."]
        if self.grace_days:
            grace = days_text(self.grace_days)
            sentences.append(f"Each student has {grace} of grace for the whole course.")
        if self.penalty_percent and self.useful_days > self.grace_days:
            day = "further late day" if self.grace_days else "late day"
            sentences.append(f"Each {day} costs {self.penalty_percent:g}% of the points earned.")
        sentences.append(
            f"A version may be at most {days_text(self.useful_days)} late, and a day that has "
            "begun counts as a whole one. Only the last late version is marked, and the better of "
            "it and the one that was on time counts. The days are spent either way."
        )
        return " ".join(sentences)


@dataclass(frozen=True)
class Milestone:
    key: str  # under which its runs, decisions and marks are stored
    name: str
    due: float
    goals: Sequence[Goal]
    late: LateRules
    own_rules: dict[str, Any]  # those in which it differs from the league
    is_secret: bool  # its own rules are hidden while anyone can still hand in for it
    seed: int | None = None  # drawn when it falls due

    @property
    def max_points(self) -> float:
        return sum(goal.points for goal in self.goals)

    @property
    def preview_key(self) -> str:
        """The key of the runs that show staff what known bots would earn. No name has this form."""
        return f"{self.key}\npreview"


@dataclass(frozen=True, slots=True)
class GoalMark:
    goal: str  # in words
    max_points: float
    points: float | None = None  # None while it is undecided
    result: str = ""
    is_close: bool = False  # the margin is within its 95% interval


class Basis(NamedTuple):
    """The ids of the decisions that a mark has taken into account."""

    choice: int | None = None
    extension: int | None = None
    late: int | None = None


class Mark(NamedTuple):
    """What a student earns for one milestone, before any override. A release stores it."""

    team: int  # the one that the student was in when the milestone was due
    deadline: float
    points: float | None  # None until it is due and played, and while it is held
    goals: tuple[GoalMark, ...]
    basis: Basis
    entry: int | None = None  # the version that counts
    has_failed: bool = False  # that version did not start
    run: int | None = None
    score: float | None = None
    ci95: float | None = None
    days_late: int = 0
    penalty_percent: float = 0
    late_entry: int | None = None  # the version that was handed in late, whether or not it counts
    grace_days: int = 0  # that were spent on it


def days_text(days: int) -> str:
    return "1 day" if days == 1 else f"{days} days"


def days_after(deadline: float, days: int, zone: tzinfo) -> float:
    """The same time of day, also when the clocks change in between."""
    second = floor(deadline)
    later = datetime.fromtimestamp(second, zone) + timedelta(days=days)
    return deadline + (later.timestamp() - second) if days else deadline
