"""Teams that sign themselves up, and the organiser's answer to them."""

from hmac import compare_digest
from itertools import count
from typing import NamedTuple

from simplerace_league.access import query
from simplerace_league.operations import command, record
from simplerace_league.people import names
from simplerace_league.people.callers import STAFF, Caller, NotAllowed, token_hash
from simplerace_league.people.corrections import remove_team
from simplerace_league.people.enrolment import made_up_alias
from simplerace_league.people.mentions import gives_away
from simplerace_league.people.names import NameTaken, TeamName
from simplerace_league.people.registration import SignUp
from simplerace_league.people.students import Student, may_be_listed
from simplerace_league.records import Team
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError


class WrongCode(NotAllowed):
    """The server counts these, to limit guessing."""


@command("public")
def sign_up(league: League, caller: Caller, asked: SignUp) -> tuple[Team, str]:
    """Returns the team and its token."""
    settings = league.settings
    if reason := league.why_no_sign_up():
        raise NotAllowed("tbd", reason)
    is_right = compare_digest(token_hash(asked.code), token_hash(settings.registration_code))
    if settings.registration == "code" and not is_right:
        raise WrongCode("tbd", "that is not this league's code", "ask the organiser for it")
    name, teams = names.clean_name(asked.name), league.read.team_names()
    given = (Student(None, 0, each.student_id, each.name, each.email) for each in asked.members)
    members = [each for each in dict.fromkeys(given) if each.key]
    if name.casefold() in (team.alias.casefold() for team in teams):
        raise NameTaken("tbd", f"{name!r} is another team's name or alias", "choose another")
    alias = made_up_alias({*names.by_name(teams)}) if gives_away(name, members) else name
    name = _private_name(name, teams)
    names.check_unique([*teams, TeamName(-1, name, alias)])
    team_id = league.write.add_team(name, alias)
    token = league.people.issue("token", caller, team=team_id)
    league.write.update_team(team_id, "awaits_approval", settings.registration == "approval")
    added = _add_members(league, team_id, members)
    record(league, caller, "sign_up", team_id, students=added, left_out=len(members) - added)
    return league.team_with_id(team_id), token


def _private_name(name: str, teams: list[TeamName]) -> str:
    """Add a number if any team's name is private, since a clash with that would give it away."""
    if all(team.name == team.alias for team in teams):
        return name
    taken = names.by_name(teams)
    numbered = (f"{name[: names.MAX_NAME - 8]} ({number})" for number in count(len(teams) + 1))
    return next(each for each in numbered if each.casefold() not in taken)


def _add_members(league: League, team_id: int, members: list[Student]) -> int:
    """Anyone who is listed already is left out in silence, as a refusal would give them away."""
    listed, added, left_out = league.people.students(), [], []
    for member in members:
        if may_be_listed(member, listed):
            left_out.append(member._replace(team=team_id))
        else:
            added.append(member._replace(team=team_id))
            # Teammates may share an address.
            listed.append(member._replace(email=""))
    league.people.save_students(added, league.now())
    league.people.add_left_out_members(left_out)
    return len(added)


@command("organiser")
def approve_team(league: League, caller: Caller, name: str) -> Team:
    team = _waiting_team(league, name)
    league.write.update_team(team.id, "awaits_approval", False)
    record(league, caller, "approve", team.id)
    return league.team_with_id(team.id)


@command("organiser")
def reject_team(league: League, caller: Caller, name: str) -> Team:
    """Its token stops working, and its name is free again."""
    team = _waiting_team(league, name)
    record(league, caller, "reject", team.id)
    return remove_team(league, caller, team.name)[0]


def _waiting_team(league: League, name: str) -> Team:
    team = league.team_named(name)
    if not team.awaits_approval:
        raise UserError(
            "tbd", f"{team.name} is not waiting for approval", "it is in the league already"
        )
    return team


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
        WaitingTeam(team.id, team.name, team.alias, league.people.students(team.id))
        for team in league.read.teams().values()
        if team.awaits_approval
    ]
