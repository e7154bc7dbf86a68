"""What only staff see."""

from typing import NamedTuple

from simplerace_league.competition.entries import receipt, update_problem
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.queries.access import query
from simplerace_league.store.folder import League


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
    teams = (team for team in league.read.removed_teams() if team.versions)
    return [
        (team.name, [receipt(team, entry, league.settings.zone) for entry in team.versions])
        for team in teams
    ]


@query(*STAFF)
def history(league: League, caller: Caller, team_id: int | None = None) -> list[HistoryLine]:
    names = {team.id: team.name for team in league.read.team_names()}
    names |= {team.id: team.name for team in league.read.removed_teams()}
    return [
        HistoryLine(event.time, event.who, names.get(event.team or 0), event.what)
        for event in league.read.history(team_id)
    ]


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
