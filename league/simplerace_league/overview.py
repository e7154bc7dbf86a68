"""What staff should know of the league at a glance. It reads no trial, so it stays cheap."""

from typing import NamedTuple

from simplerace_league.access import query
from simplerace_league.contest.entries import update_problem
from simplerace_league.contest.results import phase
from simplerace_league.course.marks import course_warnings
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.people.signing_up import count_sign_ups
from simplerace_league.store.folder import League


class Deadline(NamedTuple):
    time: float
    what: str


class Overview(NamedTuple):
    phase: str
    teams: int  # without the benchmarks
    benchmarks: int
    milestones: int
    sign_ups: int  # that wait for approval
    nothing_in: int
    broken: int  # teams and benchmarks whose latest version failed
    next_deadline: Deadline | None
    unreleased: list[str]  # milestones that have fallen due
    warnings: list[str]


@query(*STAFF)
def overview(league: League, caller: Caller) -> Overview:
    status, teams, now = league.status(), league.read.teams().values(), league.now()
    deadlines = [(each.due, f"{each.name} is due") for each in status.milestones]
    ends = [
        (status.entries_close, "Entries close"),
        (status.updates_close, "Updates close"),
        (status.ladder.freeze if status.ladder else None, "The ladder freezes"),
    ]
    deadlines += [(time, what) for time, what in ends if time and not status.closed]
    benchmarks = sum(team.is_benchmark for team in teams)
    return Overview(
        phase=phase(league, caller),
        teams=len(teams) - benchmarks,
        benchmarks=benchmarks,
        milestones=len(status.milestones),
        sign_ups=count_sign_ups(league, caller),
        nothing_in=sum(not (team.versions or team.awaits_approval) for team in teams),
        broken=sum(bool(update_problem(team)) for team in teams),
        next_deadline=min((Deadline(*each) for each in deadlines if each[0] >= now), default=None),
        unreleased=[
            each.name for each in status.milestones if each.seed and each.key not in status.released
        ],
        warnings=course_warnings(league, caller),
    )
