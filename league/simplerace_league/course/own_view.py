"""The course as the public, a team and a student see it."""

from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any

from simplerace_league.access import sees_final_results, shown_rules
from simplerace_league.course import late_work
from simplerace_league.course.deadlines import Cost
from simplerace_league.course.explanations import MarkReport, explain
from simplerace_league.course.late_work import LateOffer
from simplerace_league.course.marking import Marking
from simplerace_league.course.milestones import Goal, GoalMark, Milestone
from simplerace_league.operations import (
    Internal,
    guarded,
)
from simplerace_league.people.callers import Caller
from simplerace_league.records import Member, Team
from simplerace_league.store.folder import League
from simplerace_league.times import Moment


@dataclass
class MilestoneView:
    name: str
    due: Moment
    deadline: Moment  # the reader's own
    max_points: float
    trials: int  # for each condition
    rules: dict[str, Any] | None  # its own; None while they are secret
    goals: list[GoalMark]  # with a forecast, while a version may still count
    forecast_version: int | None = None
    is_due: bool = False
    marked_version: int | None = None  # the one that was on time, once it is due
    late_version: int | None = None
    late_cost: str | None = None
    mark: MarkReport | None = None  # once it is released
    marks_differ: bool = False  # among the team's members, so a shared token is shown none


@dataclass
class CourseView:
    milestones: list[MilestoneView]
    late_rules: str
    grace_days: int
    grace_days_used: int
    late_offers: list[LateOffer]
    student: str | None  # the reader, unless they have the team's shared token
    zone: Internal[tzinfo]


@guarded("read")
def course(league: League, caller: Caller) -> CourseView:
    """List the milestones. A team also gets its own deadlines, forecasts and released marks."""
    status = league.status()
    late = status.late
    view = CourseView([], late.describe(), late.grace_days, 0, [], None, status.zone)
    if not status.marked_milestones:
        return view
    marking = league.marking()
    listed = {each.key: each for each in status.milestones}
    milestones = [listed.get(each.key, each) for each in status.marked_milestones]
    team = league.team_with_id(caller.team) if caller.team else None
    if not (team and team.members):
        return replace(view, milestones=[_view(marking, each) for each in status.milestones])
    readers = [each for each in team.members if caller.person in (None, each.person)]
    return replace(
        view,
        milestones=[_own_view(league, caller, marking, team, readers, each) for each in milestones],
        grace_days_used=max(map(marking.deadlines.grace_days_used, readers)),
        late_offers=late_work.offers(marking.deadlines, caller, team, marking.now),
        student=caller.name if caller.person else None,
    )


def _view(marking: Marking, milestone: Milestone) -> MilestoneView:
    is_hidden = milestone.is_secret and milestone.own_rules and marking.is_open_to_anyone(milestone)
    return MilestoneView(
        name=milestone.name,
        due=milestone.due,
        deadline=milestone.due,
        max_points=milestone.max_points,
        trials=marking.tables.status.settings_of("milestone", milestone.key).trials,
        rules=None if is_hidden else shown_rules(milestone.own_rules),
        goals=[marking.goals.undecided(goal) for goal in milestone.goals],
        is_due=milestone.due < marking.now,
    )


def _own_view(
    league: League,
    caller: Caller,
    marking: Marking,
    team: Team,
    readers: list[Member],
    milestone: Milestone,
) -> MilestoneView:
    status, deadlines = marking.tables.status, marking.deadlines
    # A shared token is shown what the team did, and not what a member did in another team.
    members = [each for each in readers if caller.person or each.team_at(milestone.due) == team.id]
    view = _view(marking, milestone)
    late = [found for each in readers if (found := deadlines.lateness(each, milestone))]
    if late := [each for each in late if caller.person or each.entry in team.versions]:
        costs = [Cost(each.days, each.grace_days, each.penalty_percent) for each in late]
        view = replace(
            view, late_version=late[0].entry.version, late_cost=late_work.cost_text(costs)
        )
    released = status.released.get(milestone.key)
    if released and any(goal.is_place for goal in released.goals):
        released = released if sees_final_results(caller, status) else None
    if not members:
        return replace(view, marks_differ=bool(released))
    deadline = deadlines.deadline(members[0], milestone)
    view = replace(view, deadline=deadline, is_due=deadline < marking.now)
    if view.is_due and (on_time := deadlines.on_time(members[0], milestone)):
        view = replace(view, marked_version=on_time.version)
    if forecast := marking.forecast(members[0], milestone):
        goals = list(map(_as_forecast, milestone.goals, forecast.goals))
        view = replace(view, goals=goals, forecast_version=forecast.entry.version)
    if released:
        mark = _told_mark(league, caller, marking, members, released, whole_team=members == readers)
        view = replace(view, mark=mark, marks_differ=mark is None)
    return view


def _told_mark(
    league: League,
    caller: Caller,
    marking: Marking,
    members: list[Member],
    released: Milestone,
    *,
    whole_team: bool,
) -> MarkReport | None:
    """A student's own mark. A shared token gets the team's, and nothing that is one student's."""
    as_team = [explain(league, marking, replace(each, decisions=()), released) for each in members]
    own = [explain(league, marking, each, released) for each in members]
    if caller.person:
        return replace(own[0], held_for=None)
    if (
        len({each.points for each in own}) == 1
        and whole_team
        and own[0].points != as_team[0].points
    ):
        return replace(own[0], held_for=None, override_reason="")
    if len({each.points for each in as_team}) == 1:
        return replace(as_team[0], held_for=None)
    return None


def _as_forecast(goal: Goal, mark: GoalMark) -> GoalMark:
    """Each provisional run has a seed of its own, while a milestone's runs share one."""
    if goal.kind == "above" and mark.result:
        mark = replace(mark, result=f"{mark.result}, each on different trials")
    return replace(mark, points=mark.points and round(mark.points, 2))
