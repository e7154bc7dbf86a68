"""What staff should know of the league and its host at a glance."""

from dataclasses import dataclass

from simplerace_league.contest.disk import refusal_warnings
from simplerace_league.contest.entries import update_problem
from simplerace_league.course.marks import course_warnings
from simplerace_league.course.sending import sending_warnings
from simplerace_league.operations import Group, Said, operation
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.play.coordinator import Activity
from simplerace_league.records import Status
from simplerace_league.sandbox import doctor
from simplerace_league.service import Service
from simplerace_league.store.folder import League
from simplerace_league.times import Moment
from simplerace_protocol.machine import cores


@dataclass(order=True)
class Deadline:
    time: Moment
    what: str


@dataclass
class FailedTeam:
    milestone: str
    id: int
    team: str


@dataclass
class Overview:
    phase: str
    teams: int  # without the benchmarks
    benchmarks: int
    milestones: int
    sign_ups: int  # that wait for approval
    nothing_in: int
    broken: int  # teams and benchmarks whose latest version failed
    failed_in_milestones: list[FailedTeam]  # in the latest, and in those not yet released
    next_deadline: Deadline | None
    unreleased: list[str]  # milestones that have fallen due
    warnings: list[str]
    trials_left: int
    seconds_left: float | None
    workers: int | None
    busy_workers: int
    plays_elsewhere: bool
    waiting_for: list[str]
    troubles: list[str]
    sandbox: str | None
    sandbox_problem: str | None
    free_bytes: int


@dataclass
class HostChecks(Said):
    findings: list[doctor.HostCheck]


@operation("overview", "read", Group.RESULTS, *STAFF, command=None)
async def overview(service: Service, caller: Caller) -> Overview:
    """Say what needs attention, and what the server is doing."""
    return await service.read(
        _overview, caller, service.activity(), await service.sandbox_problem()
    )


def _overview(league: League, caller: Caller, activity: Activity, problem: str | None) -> Overview:
    with league.db.reading():
        status, teams, now = league.status(), league.read.teams().values(), league.now()
        warnings = refusal_warnings(league) + course_warnings(league, caller)
        warnings += sending_warnings(league, caller)
        failed = _failed_in_milestones(league, status)
    deadlines = [Deadline(each.due, f"{each.name} is due") for each in status.milestones]
    ends = [
        (status.entries_close, "Entries close"),
        (status.updates_close, "Updates close"),
        (status.ladder.freeze if status.ladder else None, "The ladder freezes"),
    ]
    deadlines += [Deadline(time, what) for time, what in ends if time and not status.closed]
    benchmarks = sum(team.is_benchmark for team in teams)
    return Overview(
        phase=status.phase,
        teams=len(teams) - benchmarks,
        benchmarks=benchmarks,
        milestones=len(status.milestones),
        sign_ups=sum(team.awaits_approval for team in teams),
        nothing_in=sum(not (team.versions or team.awaits_approval) for team in teams),
        broken=sum(bool(update_problem(team)) for team in teams),
        failed_in_milestones=failed,
        next_deadline=min((each for each in deadlines if each.time >= now), default=None),
        unreleased=[e.name for e in status.milestones if e.seed and e.key not in status.released],
        warnings=warnings,
        **activity._asdict(),
        sandbox=None if status.entry == "connected" else league.settings.sandbox,
        sandbox_problem=problem,
        free_bytes=league.free_bytes(),
    )


def _failed_in_milestones(league: League, status: Status) -> list[FailedTeam]:
    teams, due = league.read.teams(), [each for each in status.milestones if each.seed]
    return [
        FailedTeam(each.name, team, teams[team].name)
        for each in due
        if each is due[-1] or each.key not in status.released
        for team in league.read.teams_that_failed(each.key)
        if team in teams
    ]


@operation("doctor", "task", Group.FILES, "organiser")
async def examine_host(service: Service, caller: Caller) -> HostChecks:
    """Check that this machine can run a league.

    It tests the sandbox and the timing, lists the languages that can be built, and estimates how
    long the close will take.
    """
    settings, folder = service.league.settings, service.league.folder
    teams = await service.read(lambda league: len(league.read.team_names()))
    checks = doctor.examine(settings, folder, teams, settings.workers or cores())
    return HostChecks([], [each async for each in checks])
