"""A mark with all that led to it, in words."""

from dataclasses import dataclass
from datetime import tzinfo

from simplerace_league.contest import entries, failures
from simplerace_league.course.marking import Marking
from simplerace_league.course.milestones import Basis, GoalMark, Mark, Milestone, days_text
from simplerace_league.records import Member
from simplerace_league.store.folder import League
from simplerace_league.times import Moment, show_time


@dataclass
class MarkReport:
    milestone: str
    team: str
    points: float | None  # None until it is due and played
    max_points: float
    deadline: Moment
    extension_reason: str | None
    is_due: bool
    may_rise: bool
    goals: list[GoalMark]
    version: int | None
    receipt: str | None
    score: float | None
    ci95: float | None
    verdict: str | None
    failure: str | None  # what went wrong in how many trials, in words
    run: int | None
    days_late: int
    late_version: int | None  # whether or not it counts
    grace_days: int
    penalty_percent: float
    earned: float | None  # before any override
    override_reason: str | None
    awaits_late: bool  # the late version is no part of this mark yet
    held_for: str | None = None  # the trained built-in bot that it drives like; only for staff

    @property
    def is_waiting(self) -> bool:
        return self.is_due and self.points is None

    @property
    def remarks(self) -> str:
        """A letter or sign for each thing that staff may want to look at."""
        signs = {
            "H": self.held_for and self.override_reason is None,
            "L": self.days_late,
            "+": self.may_rise,
            "*": self.override_reason is not None,
            "≈": any(goal.is_close for goal in self.goals),
        }
        return "".join(f"{sign} " for sign, applies in signs.items() if applies)

    def sentences(self, zone: tzinfo) -> list[str]:
        """Explain all but the goals."""
        lines = []
        if self.extension_reason is not None:
            until = show_time(self.deadline, zone)
            lines.append(f"The team has an extension until {until}: {self.extension_reason}")
        if not self.is_due:
            lines.append(f"It is marked after {show_time(self.deadline, zone)}.")
        elif self.version is not None:
            lines.append(f"Version {self.version} of {self.team} counts for this milestone.")
            lines.append(self.receipt or "")
        elif not self.is_waiting and self.earned is not None:
            lines.append("No version that earns points was handed in for it.")
        if self.held_for and self.override_reason is None:
            lines.append(
                f"A marked version drives like the built-in bot {self.held_for}, so its points are "
                "held until an organiser accepts the version or overrides the mark."
            )
        elif self.is_waiting:
            lines.append("The mark is not decided yet.")
        if self.score is not None:
            width = "" if self.ci95 is None else f" ± {self.ci95:.2f}"
            lines.append(f"It scored {self.score:.2f}{width}.")
        if self.failure:
            lines.append(self.failure)
        grace = f"{days_text(self.grace_days)} of grace"
        if self.days_late:
            lines.append(
                f"It was {days_text(self.days_late)} late, used {grace}, and lost "
                f"{self.penalty_percent:g}% of its points."
            )
        elif self.awaits_late:
            lines.append(
                f"Version {self.late_version} counts late, and its result is still to come."
            )
        elif self.late_version not in (None, self.version):
            lines.append(f"Version {self.late_version} was late, used {grace}, and earned no more.")
        if self.override_reason is not None:
            earned = "" if self.earned is None else f", in place of {self.earned:g}"
            why = f": {self.override_reason}" if self.override_reason else "."
            lines.append(f"Staff set this mark{earned}{why}")
        elif self.may_rise:
            lines.append("A later version may still raise this mark.")
        return lines


def explain(league: League, marking: Marking, member: Member, milestone: Milestone) -> MarkReport:
    """Explain the stored mark if the milestone is released, or else the one of this moment."""
    status, deadlines = marking.tables.status, marking.deadlines
    mark = _shown_mark(marking, member, milestone)
    team = marking.tables.team(mark.team)
    override = marking.override(member, milestone.key, team.id)
    extension = team.decision("extension", milestone.key)
    entry, late_entry = (deadlines.entry(member, each) for each in (mark.entry, mark.late_entry))
    late = deadlines.lateness(member, milestone)
    is_pending = late and late.decision != mark.basis.late
    most = milestone.max_points if is_pending else marking.most_points_left(member, milestone)
    verdict = "start_failed" if mark.has_failed else None
    failure = failures.NEVER_STARTED if mark.has_failed else None
    if mark.run and (run := league.read.run(mark.run)):
        verdict = league.read.score(run).verdict
        failure = None if verdict == "ok" else failures.in_words(league.read.trials(run))
    held = marking.held_entry(member, milestone)
    return MarkReport(
        milestone=milestone.name,
        team=team.name,
        points=override.value if override else mark.points,
        max_points=milestone.max_points,
        deadline=team.deadline_for(milestone),
        extension_reason=extension.reason if extension else None,
        is_due=mark.deadline < marking.now,
        may_rise=mark.points is not None and mark.points < round(most, 2) and not override,
        goals=list(mark.goals),
        version=entry.version if entry else None,
        receipt=entries.receipt(team, entry, status.zone) if entry else None,
        score=mark.score,
        ci95=mark.ci95,
        verdict=verdict,
        failure=failure,
        run=mark.run,
        days_late=mark.days_late,
        late_version=late.entry.version if late else late_entry and late_entry.version,
        grace_days=mark.grace_days,
        penalty_percent=mark.penalty_percent,
        earned=mark.points,
        override_reason=override.reason if override else None,
        awaits_late=bool(late and late.decision != mark.basis.late),
        held_for=held.drives_like if held else None,
    )


def _shown_mark(marking: Marking, member: Member, milestone: Milestone) -> Mark:
    if milestone.key not in marking.tables.status.released:
        return marking.mark(member, milestone)
    if stored := member.released.get(milestone.key):
        return stored
    team = marking.deadlines.team_for(member, milestone)
    goals = tuple(map(marking.goals.undecided, milestone.goals))
    return Mark(team.id, team.deadline_for(milestone), None, goals, Basis())
