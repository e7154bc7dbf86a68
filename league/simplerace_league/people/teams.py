"""Teams, their tokens, and the decisions about them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from simplerace_league.contest import entries
from simplerace_league.operations import (
    CHANGES,
    SHOWN_ONCE,
    Confirm,
    Deliver,
    Group,
    Help,
    NameOfTeam,
    Reason,
    Said,
    Token,
    ask_first,
    ignore,
    operation,
    record,
)
from simplerace_league.people import enrolment, names
from simplerace_league.people.callers import STAFF, Caller, NotAllowed
from simplerace_league.people.mentions import gives_away
from simplerace_league.people.names import TeamName
from simplerace_league.people.students import Student, label_of
from simplerace_league.records import Team
from simplerace_league.spreadsheet import csv_text
from simplerace_league.store.folder import League
from simplerace_league.times import Moment
from simplerace_protocol.errors import Advice, UserError

ALIASES_A_DAY = 3  # that a team may give itself


NewTeam = Annotated[bool, Help("Create the team even though it is not on the class list.")]
Alias = Annotated[str, Help("The name that the public sees.", "ALIAS")]


@dataclass
class Person:
    student_id: str
    name: str
    email: str

    @classmethod
    def of(cls, student: Student) -> "Person":
        return cls(student.student_id, student.name, student.email)


@dataclass
class TeamSummary:
    id: int
    name: str
    alias: str
    students: list[Person]
    has_token: bool
    has_chosen_version: bool
    extension: Moment | None
    disqualified: str | None
    versions: int
    counts: int | None
    update_problem: str | None
    is_benchmark: bool
    awaits_approval: bool
    rank: int | None
    score: float | None
    ci95: float | None


@dataclass
class TeamList:
    teams: list[TeamSummary]


@dataclass
class NewAlias(Said):
    alias: str


@operation("teams", "read", Group.TEAMS, *STAFF)
def list_teams(league: League, caller: Caller) -> TeamList:
    """List the teams, and which version of each counts."""
    tables, students = league.tables(), defaultdict(list)
    for student in league.people.students():
        students[student.team].append(Person.of(student))
    placings = tables.qualifying(final=bool(tables.status.closed))
    rows = {each.entry.team: each.row for each in placings}

    def summary(team: Team) -> TeamSummary:
        entry, row = team.counting_version(), rows.get(team.id)
        return TeamSummary(
            id=team.id,
            name=team.name,
            alias=team.alias,
            students=students[team.id],
            has_token=team.has_token,
            has_chosen_version=bool(team.chosen),
            extension=team.extension,
            disqualified=team.disqualified,
            versions=len(team.versions),
            counts=entry.version if entry else None,
            update_problem=entries.update_problem(team),
            is_benchmark=team.is_benchmark,
            awaits_approval=team.awaits_approval,
            rank=row.rank if row else None,
            score=row.score if row else None,
            ci95=row.ci95 if row else None,
        )

    return TeamList([summary(team) for team in tables.teams.values()])


def find_or_add_team(
    league: League, name: str, *, surely_new: bool, is_builtin: bool = False, operation: str = ""
) -> tuple[Team, bool]:
    """Find or add the team, and say whether it is new.

    Once there are students, an unknown name is more likely a typo, unless it is for a built-in bot.
    The refusal then advises `operation`.
    """
    name, teams = names.clean_name(name), league.read.team_names()
    if known := names.by_name(teams).get(name.casefold()):
        return league.team_with_id(known.id), False
    if not surely_new and (students := league.people.students()):
        meant = enrolment.suggested_team(name, teams, students)
        if meant or not is_builtin:
            raise UserError(
                "no_such_team",
                f"{name} is not on the class list",
                f"{f'write {meant}' if meant else 'check the name'}, or add it as a new team",
                field="team",
                operation=operation,
            )
    names.check_unique([*teams, TeamName(-1, name, name)])
    return league.team_with_id(league.write.add_team(name, name)), True


def tokens_csv(tokens: Mapping[str, str]) -> str:
    return csv_text(["team", "token"], tokens.items())


@operation("token", "change", Group.TEAMS, *STAFF)
def issue_token(
    league: League,
    caller: Caller,
    team: NameOfTeam,
    *,
    new_team: NewTeam = False,
    confirm: Confirm = False,
    deliver: Deliver = ignore,
) -> Token:
    """Give a team a new token.

    The token is shown only once, and the team's earlier token stops working.
    """
    found, is_new = find_or_add_team(league, team, surely_new=new_team, operation="token.new_team")
    if is_new or found.is_benchmark:
        caller.require("organiser")
    if new_team and not is_new:
        will = "It gets a token."
        if found.has_token:
            will = "It gets a new token, and the one that it has stops working."
        ask_first(confirm, f"The team {found.name} exists already.", will, routine=True)
    record(league, caller, "token", found.id)
    token = league.people.issue("token", caller, team=found.id)
    deliver(tokens_csv({found.name: token}))
    whose = f"the new team {found.name}" if is_new else found.name
    return Token([f"This is the token of {whose}.", SHOWN_ONCE], token)


@operation("revoke-token", "change", Group.TEAMS, "organiser", command="token --revoke")
def revoke_token(
    league: League, caller: Caller, team: NameOfTeam, *, confirm: Confirm = False
) -> Said:
    """End the team's token and its students' sign-in links, and give it no new one."""
    found = league.team_named(team)
    students, said = league.people.students(found.id), []
    with_tokens = league.people.with_tokens()
    if linked := [label_of(each) for each in students if each.number in with_tokens]:
        said.append(f"The sign-in links of these students end too: {'; '.join(linked)}.")
    ask_first(confirm, *said, routine=True)
    league.people.end_team_token(found.id)
    for student in students:
        league.people.end_token_of(student.number)
    record(league, caller, "revoke_token", found.id)
    return Said([f"{found.name} has no token now.", *said])


@operation("alias", "change", Group.TEAMS, "organiser")
def set_alias(league: League, caller: Caller, team: NameOfTeam, alias: Alias) -> NewAlias:
    """Set the name under which the public sees a team.

    The team can then no longer change it.
    """
    return _set_alias(league, caller, league.team_named(team), names.clean_name(alias))


@operation("own-alias", "change", Group.OWN_TEAM, "team", path="/api/team/alias", limit=CHANGES)
def set_own_alias(league: League, caller: Caller, alias: Alias) -> NewAlias:
    """Change your team's public name."""
    team, alias = league.team_of(caller), names.clean_name(alias)
    _check_own_alias(league, caller, team, alias)
    return _set_alias(league, caller, team, alias)


def _set_alias(league: League, caller: Caller, team: Team, alias: str) -> NewAlias:
    names.check_unique([*league.read.team_names(), TeamName(team.id, team.name, alias)])
    league.write.update_team(team.id, "alias", alias)
    record(league, caller, "alias", team.id, new_name=alias)
    return NewAlias([f"The public sees {team.name} as {alias}."], alias)


def _check_own_alias(league: League, caller: Caller, team: Team, alias: str) -> None:
    if reason := entries.why_excluded(team):
        raise reason
    if not league.status().is_open_at(league.now()):
        raise NotAllowed(
            "closed", "the league has closed", "ask the organiser to change your public name"
        )
    changes = [each for each in league.read.history(team.id) if each.action == "alias"]
    if any(each.role != "team" for each in changes):
        raise NotAllowed(
            "alias_fixed", "the organiser has set your public name", "ask them to change it"
        )
    if sum(each.time > league.now() - 24 * 3600 for each in changes) >= ALIASES_A_DAY:
        raise NotAllowed(
            "too_many",
            f"a team may change its public name {ALIASES_A_DAY} times in 24 hours",
            "try tomorrow",
        )
    # All whom it named as members and nobody else, or the answer would tell who is in the league.
    left_out = [each for each in league.people.left_out_members() if each.team == team.id]
    if gives_away(alias, [*league.people.students(team.id), *left_out]):
        raise UserError(
            "name_is_private",
            "everyone can see that name, so leave out members' names, IDs and emails",
            field="alias",
        )


@operation("disqualify", "change", Group.TEAMS, "organiser")
def disqualify(
    league: League,
    caller: Caller,
    team: NameOfTeam,
    *,
    reason: Reason,
    undo: Annotated[bool, Help("Put a disqualified team back into the ranking.")] = False,
) -> Said:
    """Take a team out of the ranking.

    Its results are kept.
    """
    found = league.team_named(team)
    league.write.update_team(found.id, "disqualified", None if undo else reason)
    record(league, caller, "reinstate" if undo else "disqualify", found.id, reason=reason)
    said = [f"{found.name} is {'reinstated' if undo else 'disqualified'}."]
    if league.status().closed:
        said.append(Advice("The finals may have trials to play again.", "run"))
    return Said(said)
