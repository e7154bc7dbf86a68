"""Teams that sign themselves up, and the organiser's answer to them."""

from dataclasses import dataclass
from hmac import compare_digest
from itertools import count
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from simplerace_league.operations import (
    Confirm,
    Created,
    Group,
    Help,
    NameOfTeam,
    Said,
    ask_first,
    guarded,
    operation,
    record,
)
from simplerace_league.people import names
from simplerace_league.people.callers import STAFF, Caller, NotAllowed, token_hash
from simplerace_league.people.class_list import MAX_CELL
from simplerace_league.people.corrections import take_off_the_lists
from simplerace_league.people.enrolment import made_up_alias
from simplerace_league.people.mentions import gives_away
from simplerace_league.people.names import NameTaken, TeamName
from simplerace_league.people.students import Student, may_be_listed
from simplerace_league.people.teams import Person
from simplerace_league.records import Team
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_protocol.text import is_printable
from simplerace_protocol.validation import Strict

MAX_MEMBERS = 10
Text = Annotated[str, Field(max_length=MAX_CELL)]


class NewMember(Strict):
    student_id: Text = ""
    name: Text = ""
    email: Text = ""

    @field_validator("*")
    @classmethod
    def _one_printable_line(cls, text: str) -> str:
        text = " ".join(text.split())
        if not is_printable(text):
            raise UserError(
                "unprintable_text",
                f"{text!r:.80} cannot describe a member",
                "use printable characters",
            )
        return text


def _as_map(member: object) -> object:
    return {"name": member} if isinstance(member, str) else member


Members = Annotated[
    list[Annotated[NewMember, BeforeValidator(_as_map, json_schema_input_type=NewMember | Text)]],
    Field(max_length=MAX_MEMBERS),
]


@dataclass
class SignedUp(Created):
    team: str
    alias: str
    token: str
    awaits_approval: bool


@dataclass
class WaitingTeam:
    id: int
    name: str
    alias: str
    students: list[Person]


@dataclass
class SignUps:
    teams: list[WaitingTeam]


@operation("sign-up", "change", Group.OWN_TEAM, path="/api/teams")
def sign_up(
    league: League,
    caller: Caller,
    name: Annotated[Text, Help("The team's name.")],
    code: Annotated[Text, Help("The league's code, if it has one.")] = "",
    members: Annotated[
        Members | None, Help("Each member's name, or a map with more details.")
    ] = None,
) -> SignedUp:
    """Make a team, if the league takes sign-ups."""
    settings = league.settings
    if refusal := league.why_no_sign_up():
        raise refusal
    is_right = compare_digest(token_hash(code), token_hash(settings.registration_code))
    if settings.registration == "code" and not is_right:
        cause = "that is not this league's code"
        raise NotAllowed("wrong_code", cause, "ask the organiser for it", field="code")
    name, teams = names.clean_name(name), league.read.team_names()
    given = (Student(None, 0, each.student_id, each.name, each.email) for each in members or [])
    students = [each for each in dict.fromkeys(given) if each.key]
    if name.casefold() in (team.alias.casefold() for team in teams):
        raise NameTaken(
            "name_taken",
            f"{name!r} is another team's name or alias",
            "choose another",
            field="name",
        )
    alias = made_up_alias({*names.by_name(teams)}) if gives_away(name, students) else name
    name = _private_name(name, teams)
    names.check_unique([*teams, TeamName(-1, name, alias)])
    team_id = league.write.add_team(name, alias)
    token = league.people.issue("token", caller, team=team_id)
    league.write.update_team(team_id, "awaits_approval", settings.registration == "approval")
    added = _add_members(league, team_id, students)
    record(league, caller, "sign_up", team_id, students=added, left_out=len(students) - added)
    waits = settings.registration == "approval"
    return SignedUp(
        [f"This is the token of {name}.", "It is shown just this once."], name, alias, token, waits
    )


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


@operation("approve", "change", Group.TEAMS, "organiser")
def approve_team(league: League, caller: Caller, team: NameOfTeam) -> Said:
    """Approve a team that has signed up."""
    found = _waiting_team(league, team)
    league.write.update_team(found.id, "awaits_approval", False)
    record(league, caller, "approve", found.id)
    return Said([f"{found.name} is approved."])


@operation("reject", "change", Group.TEAMS, "organiser", command="approve --reject")
def reject_team(
    league: League, caller: Caller, team: NameOfTeam, *, confirm: Confirm = False
) -> Said:
    """Reject the team, which removes it."""
    found = _waiting_team(league, team)
    ask_first(confirm, f"{found.name} is removed, and its token stops working.", routine=True)
    take_off_the_lists(league, found)
    record(league, caller, "reject", found.id)
    return Said([f"{found.name} is rejected, and its token no longer works."])


def _waiting_team(league: League, name: str) -> Team:
    team = league.team_named(name)
    if not team.awaits_approval:
        raise UserError(
            "already_approved",
            f"{team.name} is not waiting for approval",
            "it is in the league already",
        )
    return team


@guarded("read")
def why_no_sign_up(league: League, caller: Caller) -> UserError | None:
    return league.why_no_sign_up()


@operation("sign-ups", "read", Group.TEAMS, *STAFF, command="teams --waiting")
def sign_ups(league: League, caller: Caller) -> SignUps:
    """List only the teams that wait for approval, with their members."""
    waiting = (team for team in league.read.teams().values() if team.awaits_approval)
    return SignUps(
        [
            WaitingTeam(
                team.id, team.name, team.alias, [*map(Person.of, league.people.students(team.id))]
            )
            for team in waiting
        ]
    )
