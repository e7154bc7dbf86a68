"""One team as its own members and the staff see it, and the files that it handed in."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from simplerace_league.contest import entries, reports, schedule
from simplerace_league.contest.aim import Aim, aim_of
from simplerace_league.contest.reports import Report, RunReport
from simplerace_league.course.decisions import pick_version
from simplerace_league.course.marks import StudentMarks, marks
from simplerace_league.course.own_view import CourseView, course
from simplerace_league.operations import (
    CHANGES,
    File,
    Group,
    Help,
    Internal,
    Link,
    Said,
    guarded,
    operation,
)
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.people.staff import Announcement, HistoryLine, announcement, history_of
from simplerace_league.people.teams import Person
from simplerace_league.records import Team
from simplerace_league.store.folder import League
from simplerace_league.times import Moment
from simplerace_protocol.errors import UserError
from simplerace_protocol.validation import Integer
from simplerace_server.launch import bundle

SHOWN_BYTES = 200 * 1024  # of one version's source
TeamId = Annotated[Integer, Help("The team's id.")]
VersionNumber = Annotated[Integer, Help("The version's number.", "VERSION")]


@dataclass
class Version:
    version: int
    received: Moment
    kind: str
    sha256: str | None
    label: str
    failed: bool
    problem: str | None  # why it failed
    state: entries.VersionState
    provisional_score: float | None
    provisional_ci95: float | None


@dataclass
class RunStatus:
    run: Internal[int]
    kind: str
    version: int
    verdict: str
    problem: str | None
    score: float | None
    ci95: float | None
    trials: int
    conditions: dict[str, dict[str, Any]]
    late_steps: int
    ms_a_step: float | None
    cap_ms: float
    build_log: str
    run_log: str
    replays: dict[str, Link]


@dataclass
class TeamStatus:
    id: int
    team: str
    alias: str
    awaits_approval: bool
    extension: Moment | None
    versions: list[Version]
    counts: int | None
    chosen: int | None
    picked: int | None
    summary: str
    warning: str | None
    problem: str | None
    latest: RunStatus | None
    failed: RunStatus | None
    failed_match: reports.MatchFailure | None


@dataclass
class OwnStatus(TeamStatus):
    refused: str | None  # why no upload is taken now
    queue: int | None  # its place
    may_pick: bool
    announcement: Announcement | None
    course: CourseView
    aim: Aim


@dataclass
class TeamDetails(TeamStatus):
    receipts: list[str]
    disqualified: str | None
    students: list[Person]
    marks: list[StudentMarks]
    history: list[HistoryLine]
    earlier_scores: Internal[list[reports.EarlierScore]]


@dataclass
class Picked(Said):
    counts: int | None


@dataclass
class Script:
    text: str


class SourceFile(NamedTuple):
    name: str
    size: int
    text: str | None  # None if it is no text, or too long to show


@operation("own-team", "read", Group.OWN_TEAM, "team", path="/api/team")
def own_status(league: League, caller: Caller) -> OwnStatus:
    """Describe your team, its versions and its marks."""
    status, team, now = league.status(), league.team_of(caller), league.now()
    place = None
    if (own := schedule.queued_entry(status, team)) and not own.failed:
        queued = league.read.for_each_team(
            "queue", status, lambda each: schedule.queued_entry(status, each)
        )
        place = sum(entry.id <= own.id for entry in filter(None, queued))
    refusal = entries.why_refused(league.deadlines(), team, now)
    return OwnStatus(
        **_status(reports.report_of(league, caller, team)),
        refused=str(refusal) if refusal else None,
        queue=place,
        may_pick=not entries.why_no_pick(status, team, now),
        announcement=announcement(league, caller),
        course=course(league, caller),
        aim=aim_of(league, caller),
    )


@operation("pick", "change", Group.OWN_TEAM, "team", path="/api/team/choose", limit=CHANGES)
def pick(
    league: League,
    caller: Caller,
    version: Annotated[
        Integer | None, Help("The version's number. Without one, the latest counts.")
    ] = None,
) -> Picked:
    """Pick the version that counts, from now until you hand in another that starts."""
    pick_version(league, caller, version)
    report = reports.report_of(league, caller, league.team_of(caller))
    return Picked([report.summary], report.counts)


@operation("team", "read", Group.TEAMS, *STAFF, command=None, path="/api/staff/teams/{team}")
def team_details(league: League, caller: Caller, team: TeamId) -> TeamDetails:
    """Describe one team, with its students, marks and history."""
    report = reports.report_of(league, caller, _listed_team(league, team))
    return TeamDetails(
        **_status(report),
        receipts=report.receipts,
        disqualified=report.disqualified,
        students=[Person.of(each) for each in league.people.students(team)],
        marks=marks(league, caller, explain=report.team).marks,
        history=history_of(league, caller, team),
        earlier_scores=report.earlier_scores,
    )


@operation(
    "version",
    "read",
    Group.TEAMS,
    *STAFF,
    command=None,
    path="/api/staff/teams/{team}/versions/{version}",
)
def version_zip(league: League, caller: Caller, team: TeamId, version: VersionNumber) -> File:
    """Get the files of one of a team's versions, as a zip."""
    return _zip(league, _listed_team(league, team), version, f"team-{team}-version-{version}.zip")


@operation(
    "own-version",
    "read",
    Group.OWN_TEAM,
    "team",
    path="/api/team/versions/{version}",
    limit=("downloads", 60),
)
def own_version_zip(league: League, caller: Caller, version: VersionNumber) -> File:
    """Get the files of one of your team's versions, as a zip."""
    return _zip(league, league.team_of(caller), version, f"version-{version}.zip")


@operation(
    "own-script",
    "read",
    Group.OWN_TEAM,
    "team",
    path="/api/team/scripts/{version}",
    limit=("downloads", 60),
)
def own_script(league: League, caller: Caller, version: VersionNumber) -> Script:
    """Get the code of one of your team's versions that is a single Python file."""
    with _archive(league, league.team_of(caller), version).open("rb") as file:
        members = bundle.list_zip(file)
        # A folder from git brings hidden files along, such as .gitignore.
        names = [each for each in members if each != bundle.MANIFEST and not each.startswith(".")]
        if len(names) == 1 and names[0].lower().endswith(".py"):
            script = members[names[0]]
            if script.size <= SHOWN_BYTES:
                return Script(script.read(script.size).decode("utf-8-sig", errors="replace"))
    cause = f"version {version} is not one Python file of up to {SHOWN_BYTES >> 10} KiB"
    raise UserError("not_one_file", cause, "download it instead")


@guarded("read", *STAFF)
def source(league: League, caller: Caller, team: int, version: int) -> list[SourceFile]:
    """Read a version's files. The smallest come first, so that a table of weights hides no code."""
    found = _listed_team(league, team)
    with _archive(league, found, version).open("rb") as file:
        members, left, files = bundle.list_zip(file), SHOWN_BYTES, []
        for name in sorted(members, key=lambda name: members[name].size):
            member = members[name]
            data = member.read(member.size) if member.size <= left else b"\0"
            left -= len(data)
            text = None if b"\0" in data else data.decode(errors="replace")
            files.append(SourceFile(name, member.size, text))
    return sorted(files)


def _listed_team(league: League, team_id: int) -> Team:
    team = league.read.team(team_id)
    if team is None or team.is_builtin:
        raise UserError("not_found", "there is no such team", "it may have been merged or removed")
    return team


def _archive(league: League, team: Team, version: int) -> Path:
    entry = team.version(version)
    path = league.archive_path(entry.content)
    if entry.kind != "code" or not path.is_file():
        cause = f"the league holds no files of version {version}"
        raise UserError("no_files", cause, "choose another version")
    return path


def _zip(league: League, team: Team, version: int, name: str) -> File:
    return File([], name, _archive(league, team, version))


def _status(report: Report) -> dict[str, Any]:
    """The fields of a TeamStatus."""
    versions = []
    for entry in report.versions:
        score, ci95 = report.scores.get(entry.version, (None, None))
        sha256 = entry.content if entry.kind == "code" and not entry.erased else None
        versions.append(
            Version(
                version=entry.version,
                received=entry.received,
                kind=entry.kind,
                sha256=sha256,
                label=entry.label,
                failed=entry.failed,
                problem=report.problems.get(entry.version),
                state=report.states[entry.version],
                provisional_score=score,
                provisional_ci95=ci95,
            )
        )
    return {
        "id": report.id,
        "team": report.team,
        "alias": report.alias,
        "awaits_approval": report.awaits_approval,
        "extension": report.extension,
        "versions": versions,
        "counts": report.counts,
        "chosen": report.chosen,
        "picked": report.picked,
        "summary": report.summary,
        "warning": report.warning,
        "problem": report.update_problem,
        "latest": report.latest and _run_status(report.latest),
        "failed": report.failed and _run_status(report.failed),
        "failed_match": report.failed_match,
    }


def _run_status(run: RunReport) -> RunStatus:
    return RunStatus(
        run=run.run,
        kind=run.kind,
        version=run.version,
        verdict=run.score.verdict,
        problem=run.problem,
        score=run.score.score,
        ci95=run.score.ci95,
        trials=run.score.trials,
        conditions=run.score.conditions,
        late_steps=run.score.late_steps,
        ms_a_step=run.ms_a_step,
        cap_ms=run.cap_ms,
        build_log=run.build_log,
        run_log=run.run_log,
        replays={
            name: f"/league/replays/{run.run}/{trial.trial}"
            for name, trial in (("best", run.best), ("worst", run.worst))
            if run.has_replays and trial.verdict == "ok"
        },
    )
