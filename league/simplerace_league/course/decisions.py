"""Staff's decisions about milestones and marks."""

from typing import NamedTuple

from simplerace_errors import UserError
from simplerace_league.course.milestones import Milestone
from simplerace_league.operations import command, record
from simplerace_league.people.callers import Caller
from simplerace_league.people.students import Student
from simplerace_league.records import Decision
from simplerace_league.settings.course import MAX_POINTS
from simplerace_league.store.folder import League


class Override(NamedTuple):
    who: str
    milestone: Milestone
    points: float | None
    exceptions: list[str]  # the team's students who have an override of their own

    @property
    def sentences(self) -> list[str]:
        mark = f"The mark of {self.who} for {self.milestone.name} is"
        done = "the one that was earned" if self.points is None else f"{self.points:g}"
        kept = f"These students keep a mark of their own: {', '.join(self.exceptions)}."
        return [
            f"{mark} now {done}, out of {self.milestone.max_points:g}.",
            *[kept] * bool(self.exceptions),
        ]


@command("organiser")
def override_mark(
    league: League, caller: Caller, who: str, milestone: str, points: float | None, reason: str
) -> Override:
    """Set the mark of a team, or of one student. With None, the mark that was earned counts."""
    found = league.status().milestone_named(milestone)
    if points is not None and not 0 <= points <= MAX_POINTS:
        raise UserError(f"a mark of {points:g} is not possible; give 0 to {MAX_POINTS:,} points")
    require_reason(reason)
    decision = Decision("override", found.key, points, league.now(), reason)
    what = "override undone" if points is None else f"mark set to {points:g}"
    target = league.team_or_student(who)
    if isinstance(target, Student):
        league.write.add_decision(decision, student=target.number)
        what = f"{found.name}: {what} for student {target.key}: {reason}"
        record(league, caller, "override_mark", what, target.team)
        return Override(target.name or target.key, found, points, [])
    league.write.add_decision(decision, team=target.id)
    record(league, caller, "override_mark", f"{found.name}: {what}: {reason}", target.id)
    own = league.read.student_overrides()
    members = league.read.students(target.id)
    exceptions = [each.name or each.key for each in members if (each.number, found.key) in own]
    return Override(f"the team {target.name}", found, points, exceptions)


@command("organiser")
def release_marks(league: League, caller: Caller, milestone: str, *, undo: bool = False) -> str:
    """Let each team see its own mark. Returns the milestone's name."""
    found = league.status().milestone_named(milestone)
    if found.seed is None:
        raise UserError(
            f"{found.name} has not been played; once it is due, the server or `league run` plays it"
        )
    league.update_milestone(found, released=not undo)
    what = f"marks for {found.name} {'hidden again' if undo else 'released'}"
    record(league, caller, "release_marks", what)
    return found.name


def require_reason(reason: str) -> None:
    if not reason.strip():
        raise UserError("the reason is missing; give one, as it is kept for appeals")
