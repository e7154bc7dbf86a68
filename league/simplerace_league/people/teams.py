"""Teams, their tokens, and the decisions about them."""

from simplerace_errors import UserError
from simplerace_league.contest import entries
from simplerace_league.course.decisions import require_reason
from simplerace_league.operations import command, record
from simplerace_league.people import enrolment, names
from simplerace_league.people.callers import STAFF, Caller, NotAllowed, new_token, token_hash
from simplerace_league.people.names import TeamName
from simplerace_league.people.students import is_named_in
from simplerace_league.records import Decision, Team
from simplerace_league.store.folder import League
from simplerace_league.store.writing import TeamColumn
from simplerace_league.times import show_time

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
    if not surely_new and (students := league.read.students()):
        meant = enrolment.suggested_team(name, teams, students)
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
    record(league, caller, "issue_token", "token issued", team.id)
    return team, is_new, give_new_token(league, team.id)


def give_new_token(league: League, team_id: int) -> str:
    token = new_token()
    league.write.update_team(team_id, "token_hash", token_hash(token))
    return token


@command("organiser")
def issue_stage_token(league: League, caller: Caller) -> str:
    token = new_token()
    league.write.set_metadata("stage_token_hash", token_hash(token))
    record(league, caller, "issue_stage_token", "token for the stage issued")
    return token


@command("organiser")
def revoke_token(league: League, caller: Caller, name: str) -> Team:
    """The sign-in links of its students end too."""
    league.write.remove_student_tokens(league.team_named(name).id)
    return _update_and_record(
        league, caller, name, "token_hash", None, "revoke_token", "token revoked"
    )


def _team_for(league: League, caller: Caller, name: str | None) -> Team:
    """A team names no team, and so can learn nothing of the others."""
    if name is None:
        return league.team_with_id(caller.team or 0)
    caller.require("organiser")
    return league.team_named(name)


@command("organiser", "team")
def set_alias(league: League, caller: Caller, name: str | None, alias: str) -> Team:
    """Once an organiser has set it, the team cannot."""
    team, alias = _team_for(league, caller, name), names.clean_name(alias)
    if caller.role == "team":
        _check_own_alias(league, caller, team, alias)
    names.check_unique([*league.read.team_names(), TeamName(team.id, team.name, alias)])
    return _update_and_record(
        league, caller, team.name, "alias", alias, "set_alias", f"alias set to {alias}"
    )


def _check_own_alias(league: League, caller: Caller, team: Team, alias: str) -> None:
    if reason := entries.why_excluded(team):
        raise NotAllowed(reason)
    if not league.status().is_open_at(league.now()):
        raise NotAllowed("the league has closed; ask the organiser to change your public name")
    changes = [each for each in league.read.history(team.id) if each.command == "set_alias"]
    if any(each.who != caller.name for each in changes):
        raise NotAllowed("the organiser has set your public name; ask them to change it")
    if sum(each.time > league.now() - 24 * 3600 for each in changes) >= ALIASES_A_DAY:
        raise NotAllowed(
            f"a team may change its public name {ALIASES_A_DAY} times in 24 hours; try tomorrow"
        )
    # Only its own members, or a refusal would tell who else is in the league.
    if is_named_in(alias, league.read.students(team.id)):
        raise UserError("everyone can see that name, so leave out members' names, IDs and emails")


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
        return _update_and_record(league, caller, name, "extension", until, "extend", what)
    found = league.status().milestone_named(milestone)
    require_reason(reason)
    if until < found.due:
        due = show_time(found.due, league.settings.zone)
        raise UserError(f"{found.name} is due at {due}; an extension cannot end before that")
    decision = Decision("extension", found.key, until, league.now(), reason)
    league.write.add_decision(decision, team=team.id)
    record(league, caller, "extend", f"{found.name}: {what}", team.id)
    return league.team_with_id(team.id)


@command("organiser", "team")
def choose_version(
    league: League,
    caller: Caller,
    name: str | None,
    version: int | None,
    milestone: str | None = None,
    reason: str = "",
) -> Team:
    """From now on, or for one milestone whenever it was received. With None, the latest counts.

    A team's own pick is only from now on, and lasts until a later version starts.
    """
    team = _team_for(league, caller, name)
    if milestone is not None:
        caller.require("organiser")
    is_own = caller.role == "team"
    if is_own and (refusal := entries.why_no_pick(league.status(), team, league.now())):
        raise NotAllowed(refusal)
    entry = None if version is None else team.version(version)
    if entry and entry.failed:
        remedy = "pick another" if is_own else "`league rejudge` tries it again"
        raise UserError(f"version {version} did not start; {remedy}")
    what = "the latest version counts" if version is None else f"version {version} chosen"
    what += f": {reason}" * bool(reason)
    entry_id, key = entry.id if entry else None, ""
    if milestone is None:
        if entry and entry.marks_only:
            raise UserError(f"version {version} came after the deadline; give an extension first")
        if not is_own:
            league.write.update_team(team.id, "chosen", entry_id)
        if not is_own and team.decision("pick", ""):
            league.write.add_decision(Decision("pick", "", None, league.now(), ""), team=team.id)
    else:
        found = league.status().milestone_named(milestone)
        require_reason(reason)
        if entry and entry.kind == "connected":
            raise UserError(f"version {version} was a connected bot, which no milestone can play")
        key, what = found.key, f"{found.name}: {what}"
    decision = Decision("pick" if is_own else "choice", key, entry_id, league.now(), reason)
    league.write.add_decision(decision, team=team.id)
    record(league, caller, "choose_version", what, team.id)
    return league.team_with_id(team.id)


@command("organiser")
def disqualify(league: League, caller: Caller, name: str, reason: str) -> Team:
    what = f"disqualified: {reason}"
    return _update_and_record(league, caller, name, "disqualified", reason, "disqualify", what)


@command("organiser")
def reinstate(league: League, caller: Caller, name: str, reason: str) -> Team:
    return _update_and_record(
        league, caller, name, "disqualified", None, "reinstate", f"reinstated: {reason}"
    )


def _update_and_record(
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
