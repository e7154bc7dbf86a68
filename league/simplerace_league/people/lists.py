"""The staff, and what they see of the teams, the students and the history."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from simplerace_league.access import query
from simplerace_league.contest.entries import receipt, update_problem
from simplerace_league.history import Event, worded
from simplerace_league.people.callers import STAFF, Caller, NotAllowed
from simplerace_league.people.students import Student
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_server.launch import bundle

SHOWN_BYTES = 200 * 1024  # of one version's source


class TeamSummary(NamedTuple):
    id: int
    name: str
    alias: str
    has_token: bool
    has_chosen_version: bool
    extension: float | None
    disqualified: str | None
    versions: int
    counts: int | None
    update_problem: str | None
    is_benchmark: bool
    awaits_approval: bool


class HistoryLine(NamedTuple):
    time: float
    who: str
    team: str | None
    what: str


class Announcement(NamedTuple):
    time: float
    text: str


class SourceFile(NamedTuple):
    name: str
    size: int
    text: str | None  # None if it is no text, or too long to show


@query(*STAFF)
def staff(league: League, caller: Caller) -> list[Caller]:
    return league.people.staff()


@query(*STAFF)
def students(league: League, caller: Caller, team_id: int | None = None) -> list[Student]:
    return league.people.students(team_id)


@query("organiser")
def count_links(league: League, caller: Caller) -> tuple[int, int]:
    """The number of students who have a sign-in link, and the number of all students."""
    students = {each.number for each in league.people.students()}
    return len(students & league.people.with_tokens()), len(students)


@query("team", *STAFF)
def announcement(league: League, caller: Caller) -> Announcement | None:
    if caller.team and league.team_with_id(caller.team).awaits_approval:
        return None
    found = league.metadata().get("announcement")
    return Announcement(*found) if found else None


@query("team", *STAFF)
def entry_archive(league: League, caller: Caller, team_id: int, version: int) -> Path:
    """The zip of what was handed in, which never changes."""
    if caller.role == "team" and caller.team != team_id:
        raise NotAllowed("tbd", "that is another team's code")
    entry = league.team_with_id(team_id).version(version)
    path = league.archive_path(entry.content)
    if entry.kind != "code" or not path.is_file():
        raise UserError(
            "tbd", f"the league holds no files of version {version}", "choose another version"
        )
    return path


def source(league: League, caller: Caller, team_id: int, version: int) -> list[SourceFile]:
    """The smallest files get their text first, so that a large table of weights hides no code."""
    with entry_archive(league, caller, team_id, version).open("rb") as file:
        members, left, found = bundle.list_zip(file), SHOWN_BYTES, []
        for name, member in sorted(members.items(), key=lambda each: each[1].size):
            data = member.read(member.size) if member.size <= left else b"\0"
            left -= len(data)
            text = None if b"\0" in data else data.decode(errors="replace")
            found.append(SourceFile(name, member.size, text))
    return sorted(found)


@query(*STAFF)
def teams(league: League, caller: Caller) -> list[TeamSummary]:
    return [
        TeamSummary(
            id=team.id,
            name=team.name,
            alias=team.alias,
            has_token=team.has_token,
            has_chosen_version=bool(team.chosen),
            extension=team.extension,
            disqualified=team.disqualified,
            versions=len(team.versions),
            counts=entry.version if (entry := team.counting_version()) else None,
            update_problem=update_problem(team),
            is_benchmark=team.is_benchmark,
            awaits_approval=team.awaits_approval,
        )
        for team in league.read.teams().values()
    ]


@query(*STAFF)
def receipts_of_removed_teams(league: League, caller: Caller) -> list[tuple[str, list[str]]]:
    removed = league.read.removed_teams().values()
    teams = (team for team in removed if team.versions and not team.is_merged)
    return [
        (team.name, [receipt(team, entry, league.settings.zone) for entry in team.versions])
        for team in teams
    ]


@query(*STAFF)
def history(league: League, caller: Caller, team_id: int | None = None) -> list[HistoryLine]:
    names = {team.id: team.name for team in league.read.team_names()}
    names |= {team.id: team.name for team in league.read.removed_teams().values()}
    person = cache(league.people.person)

    def line(event: Event) -> HistoryLine:
        actor, about = person(event.person), person(event.about)
        who = (actor.name or actor.key) if actor else event.role
        whom = about and (about.student_id or about.email or about.name)
        what = worded(event, whom, league.settings.zone)
        return HistoryLine(event.time, who, names.get(event.team or 0), what)

    return [line(event) for event in league.read.history(team_id)]


@query(*STAFF)
def dropped_students(league: League, caller: Caller) -> list[Student]:
    return league.people.dropped_students()


@query(*STAFF)
def settings_edited_since_the_close(league: League, caller: Caller) -> list[str]:
    fixed = league.status().run_settings
    edited = {
        key
        for kind, current in league.settings.run_settings.items()
        for key, value in current._asdict().items()
        if kind not in ("provisional", "ladder") and value != getattr(fixed[kind], key)
    }
    return sorted(edited)
