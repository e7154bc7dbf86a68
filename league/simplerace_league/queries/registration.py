"""Whether a team can sign up, and which teams wait for approval."""

from typing import NamedTuple

from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.people.students import Student
from simplerace_league.queries.access import query
from simplerace_league.store.folder import League


class WaitingTeam(NamedTuple):
    id: int
    name: str
    alias: str
    members: list[Student]


@query()
def why_no_sign_up(league: League, caller: Caller) -> str | None:
    return league.why_no_sign_up()


@query(*STAFF)
def count_sign_ups(league: League, caller: Caller) -> int:
    """How many teams wait for approval."""
    return sum(team.awaits_approval for team in league.read.teams().values())


@query(*STAFF)
def sign_ups(league: League, caller: Caller) -> list[WaitingTeam]:
    """The teams that wait for approval, earliest first."""
    return [
        WaitingTeam(team.id, team.name, team.alias, league.read.students(team.id))
        for team in league.read.teams().values()
        if team.awaits_approval
    ]
