"""Teams, their tokens, and the organiser's decisions about them."""

from simplerace_errors import UserError
from simplerace_league.commands.history import command, record
from simplerace_league.commands.marks import require_reason
from simplerace_league.competition.records import Decision, Team
from simplerace_league.competition.times import show_time
from simplerace_league.people import names, roster
from simplerace_league.people.callers import STAFF, Caller, new_token, token_hash
from simplerace_league.people.names import TeamName
from simplerace_league.store.folder import League
from simplerace_league.store.writing import TeamColumn


def find_or_add_team(
    league: League, name: str, *, surely_new: bool, is_builtin: bool = False
) -> tuple[Team, bool]:
    """Returns the team, and whether it is new.

    Once there are students, an unknown name is more likely a typo, unless it is for a built-in bot.
    """
    name, teams = names.clean_name(name), league.read.team_names()
    if known := names.by_name(teams).get(name.casefold()):
        return league.team_with_id(known.id), False
    if not surely_new and (students := league.read.students()):
        meant = roster.team_meant(name, teams, students)
        if meant or not is_builtin:
            advice = f"write {meant}" if meant else "`league teams` lists the teams"
            raise UserError(f"{name} is not on the roster; {advice}, or add --new-team")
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
    token = new_token()
    league.write.update_team(team.id, "token_hash", token_hash(token))
    record(league, caller, "issue_token", "token issued", team.id)
    return team, is_new, token


@command("organiser")
def issue_stage_token(league: League, caller: Caller) -> str:
    token = new_token()
    league.write.set_metadata("stage_token_hash", token_hash(token))
    record(league, caller, "issue_stage_token", "token for the stage issued")
    return token


@command("organiser")
def revoke_token(league: League, caller: Caller, name: str) -> Team:
    return _decide(league, caller, name, "token_hash", None, "revoke_token", "token revoked")


@command("organiser")
def set_alias(league: League, caller: Caller, name: str, alias: str) -> Team:
    team, alias = league.team_named(name), names.clean_name(alias)
    names.check_unique([*league.read.team_names(), TeamName(team.id, team.name, alias)])
    return _decide(league, caller, name, "alias", alias, "set_alias", f"alias set to {alias}")


@command(*STAFF)
def extend(
    league: League,
    caller: Caller,
    name: str,
    until: float,
    milestone: str | None = None,
    reason: str = "",
) -> Team:
    """Move the team's deadline for one milestone, or else for the competition."""
    team, shown = league.team_named(name), show_time(until, league.settings.zone)
    what = f"deadline extended to {shown}" + f": {reason}" * bool(reason)
    if milestone is None:
        league.write.let_compete(team.id, until)
        return _decide(league, caller, name, "extension", until, "extend", what)
    found = league.status().milestone_named(milestone)
    require_reason(reason)
    if until < found.due:
        due = show_time(found.due, league.settings.zone)
        raise UserError(f"{found.name} is due at {due}; an extension cannot end before that")
    decision = Decision("extension", found.key, until, league.now(), reason)
    league.write.add_decision(decision, team=team.id)
    record(league, caller, "extend", f"{found.name}: {what}", team.id)
    return league.team_with_id(team.id)


@command("organiser")
def choose_version(
    league: League,
    caller: Caller,
    name: str,
    version: int | None,
    milestone: str | None = None,
    reason: str = "",
) -> Team:
    """From now on, or for one milestone whenever it was received. With None, the latest counts."""
    team = league.team_named(name)
    entry = next((each for each in team.versions if each.version == version), None)
    if version is not None and not entry:
        raise UserError(f"{team.name} has {len(team.versions)} versions, and no version {version}")
    if entry and entry.failed:
        raise UserError(f"version {version} did not start; `league rejudge` tries it again")
    what = "the latest version counts" if version is None else f"version {version} chosen"
    what += f": {reason}" * bool(reason)
    entry_id, key = entry.id if entry else None, ""
    if milestone is None:
        if entry and entry.marks_only:
            raise UserError(f"version {version} came after the deadline; give an extension first")
        league.write.update_team(team.id, "chosen", entry_id)
    else:
        found = league.status().milestone_named(milestone)
        require_reason(reason)
        if entry and entry.kind == "connected":
            raise UserError(f"version {version} was a connected bot, which no milestone can play")
        key, what = found.key, f"{found.name}: {what}"
    league.write.add_decision(Decision("choice", key, entry_id, league.now(), reason), team=team.id)
    record(league, caller, "choose_version", what, team.id)
    return league.team_with_id(team.id)


@command("organiser")
def disqualify(league: League, caller: Caller, name: str, reason: str) -> Team:
    what = f"disqualified: {reason}"
    return _decide(league, caller, name, "disqualified", reason, "disqualify", what)


@command("organiser")
def reinstate(league: League, caller: Caller, name: str, reason: str) -> Team:
    return _decide(league, caller, name, "disqualified", None, "reinstate", f"reinstated: {reason}")


def _decide(
    league: League,
    caller: Caller,
    team_name: str,
    column: TeamColumn,
    value: object,
    command_name: str,
    what: str,
) -> Team:
    team = league.team_named(team_name)
    league.write.update_team(team.id, column, value)
    record(league, caller, command_name, what, team.id)
    return league.team_with_id(team.id)
