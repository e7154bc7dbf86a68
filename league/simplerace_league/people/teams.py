"""Teams, their tokens, and the decisions about them."""

from simplerace_league.contest import entries
from simplerace_league.operations import command, record
from simplerace_league.people import enrolment, names
from simplerace_league.people.callers import STAFF, Caller, NotAllowed
from simplerace_league.people.mentions import gives_away
from simplerace_league.people.names import TeamName
from simplerace_league.records import Team
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError

ALIASES_A_DAY = 3  # that a team may give itself


def find_or_add_team(
    league: League, name: str, *, surely_new: bool, is_builtin: bool = False
) -> tuple[Team, bool]:
    """Returns the team, and whether it is new.

    Once there are students, an unknown name is more likely a typo, unless it is for a built-in bot.
    """
    name, teams = names.clean_name(name), league.read.team_names()
    if known := names.by_name(teams).get(name.casefold()):
        return league.team_with_id(known.id), False
    if not surely_new and (students := league.people.students()):
        meant = enrolment.suggested_team(name, teams, students)
        if meant or not is_builtin:
            advice = f"write {meant}" if meant else "`league teams` lists the teams"
            raise UserError("tbd", f"{name} is not on the roster", f"{advice}, or add --new-team")
    names.check_unique([*teams, TeamName(-1, name, name)])
    return league.team_with_id(league.write.add_team(name, name)), True


@command(*STAFF)
def issue_token(
    league: League, caller: Caller, name: str, *, new_team: bool = False
) -> tuple[Team, bool, str]:
    """Returns the team, whether it is new, and its token. Its earlier token stops working."""
    team, is_new = find_or_add_team(league, name, surely_new=new_team)
    if is_new or team.is_benchmark:
        caller.require("organiser")
    record(league, caller, "token", team.id)
    return team, is_new, league.people.issue("token", caller, team=team.id)


@command("organiser")
def issue_stage_token(league: League, caller: Caller) -> str:
    record(league, caller, "stage")
    return league.people.issue("stage", caller)


@command("organiser")
def revoke_token(league: League, caller: Caller, name: str) -> Team:
    """End the team's token, and the sign-in links of its students."""
    team = league.team_named(name)
    league.people.end_team_token(team.id)
    for student in league.people.students(team.id):
        league.people.end_token_of(student.number)
    record(league, caller, "revoke_token", team.id)
    return league.team_with_id(team.id)


def team_of_caller(league: League, caller: Caller, name: str | None) -> Team:
    """Find the team. A team names none, and so can learn nothing of the others."""
    if name is None:
        return league.team_with_id(caller.team or 0)
    caller.require("organiser")
    return league.team_named(name)


@command("organiser", "team")
def set_alias(league: League, caller: Caller, name: str | None, alias: str) -> Team:
    """Once an organiser has set it, the team cannot."""
    team, alias = team_of_caller(league, caller, name), names.clean_name(alias)
    if caller.role == "team":
        _check_own_alias(league, caller, team, alias)
    names.check_unique([*league.read.team_names(), TeamName(team.id, team.name, alias)])
    league.write.update_team(team.id, "alias", alias)
    record(league, caller, "alias", team.id, new_name=alias)
    return league.team_with_id(team.id)


def _check_own_alias(league: League, caller: Caller, team: Team, alias: str) -> None:
    if reason := entries.why_excluded(team):
        raise NotAllowed("tbd", reason)
    if not league.status().is_open_at(league.now()):
        raise NotAllowed(
            "tbd", "the league has closed", "ask the organiser to change your public name"
        )
    changes = [each for each in league.read.history(team.id) if each.action == "alias"]
    if any(each.role != "team" for each in changes):
        raise NotAllowed("tbd", "the organiser has set your public name", "ask them to change it")
    if sum(each.time > league.now() - 24 * 3600 for each in changes) >= ALIASES_A_DAY:
        raise NotAllowed(
            "tbd",
            f"a team may change its public name {ALIASES_A_DAY} times in 24 hours",
            "try tomorrow",
        )
    # All whom it named as members and nobody else, or the answer would tell who is in the league.
    left_out = [each for each in league.people.left_out_members() if each.team == team.id]
    if gives_away(alias, [*league.people.students(team.id), *left_out]):
        raise UserError(
            "tbd", "everyone can see that name, so leave out members' names, IDs and emails"
        )


@command("organiser")
def disqualify(league: League, caller: Caller, name: str, reason: str) -> Team:
    team = league.team_named(name)
    league.write.update_team(team.id, "disqualified", reason)
    record(league, caller, "disqualify", team.id, reason=reason)
    return league.team_with_id(team.id)


@command("organiser")
def reinstate(league: League, caller: Caller, name: str, reason: str) -> Team:
    team = league.team_named(name)
    league.write.update_team(team.id, "disqualified", None)
    record(league, caller, "reinstate", team.id, reason=reason)
    return league.team_with_id(team.id)
